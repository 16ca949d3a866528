"""What users get when they log in to a host, and who is logged in for this run."""

from __future__ import annotations

import os
import pwd
import re
from contextlib import suppress
from pathlib import Path

from .commands import run

_SYSTEM_PROFILE = "set -a; . /etc/environment; set +a; . /etc/profile"
_SHOW = 'echo; echo "TMPDIR=${TMPDIR-}"'


def login_tmpdir(user: str | None) -> str | None:
    """TMPDIR in that user's login shell.

    Without a user, no one's own files are run: `nobody` reads the system's profile, with the name and the
    home folder of an ordinary account.
    """
    if user:
        argv = ["runuser", "--login", user, "--command", _SHOW.replace("{TMPDIR-}", "TMPDIR")]
    else:
        people = (each for each in _local_accounts() if 1000 <= each[1] < 60000)
        name, _, home = next(people, ("someone", 0, "/home/someone"))
        settings = (f"HOME={home}", f"USER={name}", f"LOGNAME={name}", f"PATH={os.defpath}")
        argv = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "-i", *settings]
        argv += ["bash", "-c", f"{_SYSTEM_PROFILE}; {_SHOW}"]
    found = re.findall(r"^TMPDIR=(/.*)$", run(argv, timeout=20).stdout, re.MULTILINE)
    return found[-1] if found else None


def _local_accounts() -> list[tuple[str, int, str]]:
    """Listing a directory service's accounts could take minutes."""
    rows = (line.split(":") for line in Path("/etc/passwd").read_text(errors="replace").splitlines())
    return [(row[0], int(row[2]), row[5]) for row in rows if len(row) == 7 and row[2].isdigit()]


def connecting_accounts() -> list[str]:
    """Whoever came in over SSH before becoming root."""
    names = {os.environ.get("SUDO_USER", "")}
    with suppress(OSError, KeyError, ValueError, OverflowError):
        names.add(pwd.getpwuid(int(Path("/proc/self/loginuid").read_text())).pw_name)
    return sorted(names - {"", "root"})
