"""What a run asks of a host about the paths, packages and logins that its inventory names."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import installation, packages
from .installed import os_family, os_release, platform_name
from .platforms import PLATFORMS
from .sessions import connecting_accounts, login_tmpdir
from .spank import container_plugins
from .storage import storage_facts

_PAM_INCLUDE = re.compile(r"(?:include|substack)[ \t]+(\S+)")
_PAM_MODULE = ("lib*/security/pam_slurm_adopt.so", "lib/*/security/pam_slurm_adopt.so")


def job_survey(request: Mapping[str, Any]) -> dict[str, Any]:
    tmpdir = login_tmpdir(request["user"]) if request["login"] else None
    release, prefix = os_release(), installation.current.prefix
    platform = PLATFORMS.get(os_family(release) or "")
    found: dict[str, Any] = {
        "storage": storage_facts([*request["paths"], *([tmpdir] if tmpdir else [])]),
        "login_tmpdir": tmpdir,
        "container_plugins": container_plugins(request["plugstack"]),
        "packages": packages.installed(platform.manager, request["packages"]) if platform else {},
        "platform": platform_name(release, os.uname().machine),
        "compiled_config_dir": installation.compiled_config_dir(Path(prefix)) if prefix else None,
    }
    if request["pam"]:
        found["pam"] = pam_files(Path("/etc/pam.d"))
        found["connecting"] = connecting_accounts()
        found["pam_module"] = any(any(Path("/").glob(each)) for each in _PAM_MODULE)
    return found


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
