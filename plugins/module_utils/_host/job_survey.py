"""What a run asks of a host about the paths, packages and logins that its inventory names."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .commands import run
from .sessions import connecting_accounts, login_tmpdir
from .storage import storage_facts

_PAM_FILES = ("sshd", "common-session")


def job_survey(request: Mapping[str, Any]) -> dict[str, Any]:
    tmpdir = login_tmpdir(request["user"]) if request["login"] else None
    found: dict[str, Any] = {
        "storage": storage_facts([*request["paths"], *([tmpdir] if tmpdir else [])]),
        "login_tmpdir": tmpdir,
        "packages": [],
    }
    if request["packages"]:
        listed = run(
            ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n", *request["packages"]]
        )
        found["packages"] = [
            line.split()[1] for line in listed.stdout.splitlines() if line.startswith("installed ")
        ]
    if request["pam"]:
        places = (Path("/etc/pam.d", name) for name in _PAM_FILES)
        found["pam"] = {place.name: place.read_text(errors="replace") for place in places if place.exists()}
        found["connecting"] = connecting_accounts()
    return found
