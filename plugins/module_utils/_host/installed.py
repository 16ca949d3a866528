"""What a host has of Slurm, or would get from its package manager."""

from __future__ import annotations

import pwd
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .commands import Runner, find_program, run

_PROGRAMS = ("slurmctld", "slurmd", "scontrol", "sackd", "munged")
_ACCOUNTS = ("slurm", "munge")
_VERSION = r"(\d{2}\.\d{2}\.\d+)"
_FAMILIES = {
    "debian": "Debian",
    "ubuntu": "Debian",
    "rhel": "RedHat",
    "fedora": "RedHat",
    "centos": "RedHat",
    "suse": "Suse",
}


def installed_facts(runner: Runner = run, root: Path = Path("/")) -> dict[str, Any]:
    programs = find_programs()
    version = installed_version(programs, runner)
    release_file = root / "etc/os-release"
    family = os_family(release_file.read_text(errors="replace") if release_file.exists() else "")
    return {
        "version": version,
        "available_version": available_version(runner) if not version and family == "Debian" else None,
        "programs": programs,
        "accounts": {name: account(name) for name in _ACCOUNTS},
        "os_family": family,
    }


def find_programs() -> dict[str, str]:
    return {name: path for name in _PROGRAMS if (path := find_program(name))}


def installed_version(programs: Mapping[str, str], runner: Runner = run) -> str | None:
    """The version, such as 24.11.5, of the first of Slurm's programs that tells it."""
    paths = [programs[name] for name in ("slurmctld", "slurmd", "scontrol") if name in programs]
    if not paths:
        return None
    # Some read slurm.conf even for -V: a broken one stops them, and without one they search DNS.
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as conf:
        conf.write("ClusterName=none\nSlurmctldHost=localhost\n")
        conf.flush()
        for path in paths:
            output = runner([path, "-V"], env={"SLURM_CONF": conf.name}).stdout
            if match := re.search(rf"^slurm\S* {_VERSION}", output, re.MULTILINE):
                return match[1]
    return None


def available_version(runner: Runner = run) -> str | None:
    """What apt would install, going by its package lists as they are."""
    output = runner(["apt-cache", "policy", "slurmd"], timeout=60).stdout
    match = re.search(rf"^\s*Candidate: (?:\d+:)?{_VERSION}", output, re.MULTILINE)
    return match[1] if match else None


def os_family(os_release: str) -> str | None:
    """The family under Ansible's name for it, else the distribution's own ID."""
    fields = dict(re.findall(r"""^(ID|ID_LIKE)=["']?([^"'\n]*)""", os_release, re.MULTILINE))
    names = f"{fields.get('ID', '')} {fields.get('ID_LIKE', '')}".split()
    return next((_FAMILIES[name] for name in names if name in _FAMILIES), fields.get("ID"))


def account(name: str) -> dict[str, int] | None:
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        return None
    return {"uid": entry.pw_uid, "gid": entry.pw_gid}
