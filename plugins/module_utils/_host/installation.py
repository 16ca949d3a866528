"""Where this host's Slurm lies. A process answers one request, which says so once, at its start."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONFIG_DIR = "/etc/slurm"
"""The files lie here unless the inventory or a build in a prefix says otherwise."""
CONFIGLESS_CACHE = "/run/slurm/conf"
PROFILE = "/etc/profile.d/slurmwright.sh"
PLUGIN_FOLDERS = ("lib/*/slurm-wlm", "lib64/slurm", "lib/*/slurm", "lib/slurm")
_SLURM_PROGRAM = re.compile(r"slurm\w+|s(ackd|acct|acctmgr|alloc|batch|cancel|control|diag|info|queue|run)")
_NAMES_PREFIX = re.compile(r'^(?:ExecStart=|export PATH=")(/[^\s:]*)/s?bin[/:]', re.MULTILINE)
_UNIT_FOLDERS = ("/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system")
_DAEMONS = ("slurmctld", "slurmd", "slurmdbd", "slurmrestd", "sackd")


@dataclass
class Installation:
    prefix: str = ""
    config_dir: str = CONFIG_DIR
    user: str = "slurm"
    root: Path = Path("/")
    """Where the host's own files begin. Tests give each host a folder."""
    auth: str = "munge"
    """The inventory's slurm_auth."""

    @property
    def slurm_conf(self) -> str:
        return f"{self.config_dir}/slurm.conf"

    def place(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def adopt(self, told: Mapping[str, Any]) -> None:
        self.prefix, self.user = told.get("prefix") or "", told.get("user") or "slurm"
        self.auth = told.get("auth") or "munge"
        built_in = self.prefix and not told.get("config_dir") and compiled_config_dir(Path(self.prefix))
        self.config_dir = told.get("config_dir") or built_in or CONFIG_DIR
        if self.prefix and told.get("upgrading"):  # It is the one to come, and the host may not use it yet.
            texts = (self.place(path).read_text(errors="replace") for path in self.files_naming_prefix())
            self.prefix = next((each[-1] for each in map(_NAMES_PREFIX.findall, texts) if each), self.prefix)

    def files_naming_prefix(self) -> list[str]:
        """The units that start Slurm's daemons, with their drop-ins first, and the script that sets PATH."""
        units = [f"{folder}/{name}.service" for folder in _UNIT_FOLDERS for name in _DAEMONS]
        drop_ins = (
            f"{unit}.d/{each.name}" for unit in units for each in self.place(f"{unit}.d").glob("*.conf")
        )
        return [path for path in (*drop_ins, *units, PROFILE) if self.place(path).is_file()]

    def folders_of(self, program: str) -> list[str]:
        """Slurm's programs are looked for in a prefix alone, or a leftover package would stand in."""
        if self.prefix and _SLURM_PROGRAM.fullmatch(program):
            return [f"{self.prefix}/sbin", f"{self.prefix}/bin"]
        return []

    def environment(self) -> dict[str, str]:
        """Clients may have been built for another folder than the one that the site uses."""
        moved = (self.prefix or self.config_dir != CONFIG_DIR) and os.path.exists(self.slurm_conf)
        return {"SLURM_CONF": self.slurm_conf} if moved else {}


current = Installation()


def compiled_config_dir(prefix: Path) -> str | None:
    """No program prints it without a running cluster, but it stands in Slurm's library as text."""
    libraries = (each for folder in PLUGIN_FOLDERS for each in prefix.glob(f"{folder}/libslurmfull*.so"))
    for place in (*libraries, prefix / "bin/scontrol"):
        if place.is_file():
            for before in place.read_bytes().split(b"/slurm.conf\0")[:-1]:
                folder = os.fsdecode(before.rpartition(b"\0")[2])
                if folder.startswith("/") and not folder.endswith(CONFIGLESS_CACHE) and "%" not in folder:
                    return os.path.normpath(folder)
    return None
