"""How sshd admits people to this host."""

from __future__ import annotations

import re
from pathlib import Path

from .sessions import connecting_accounts
from .surroundings import Pam

SSHD = "/etc/pam.d/sshd"
MARK = "# slurmwright:"
_BLOCK = re.compile(rf"^{MARK} begin\n.*?^{MARK} end\n", re.MULTILINE | re.DOTALL)
_PAM_INCLUDE = re.compile(r"(?:include|substack)[ \t]+(\S+)")
_PAM_MODULE = ("lib*/security/pam_slurm_adopt.so", "lib/*/security/pam_slurm_adopt.so")


def read_pam() -> Pam:
    has_module = any(any(Path("/").glob(each)) for each in _PAM_MODULE)
    return Pam(pam_files(Path("/etc/pam.d")), connecting_accounts(), has_module)


def without_ours(sshd: str) -> str:
    return _BLOCK.sub("", sshd).replace(f"{MARK} was ", "")


def pam_files(folder: Path) -> dict[str, str]:
    """sshd's, and those that it includes. Comments count, since an earlier run keeps includes in them."""
    found: dict[str, str] = {}
    ahead = ["sshd"]
    while ahead:
        name = ahead.pop()
        if name not in found and (folder / name).is_file():
            found[name] = (folder / name).read_text(errors="replace")
            ahead += _PAM_INCLUDE.findall(found[name])
    return found
