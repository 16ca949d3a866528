"""What a host has of Slurm, or would get from its package manager."""

from __future__ import annotations

import pwd
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import installation
from .auth import MUNGE
from .commands import Runner, find_program, run
from .services import DAEMONS

_PROGRAMS = (*DAEMONS, "scontrol", MUNGE.program, "mariadb", "mysql")
_ACCOUNTS = ("slurm", MUNGE.account)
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
    family, prefix = os_family(os_release(root)), installation.current.prefix
    return {
        "version": version,
        "available_version": available_version(runner)
        if not (version or prefix) and family == "Debian"
        else None,
        "programs": programs,
        "accounts": {name: account(name) for name in (*_ACCOUNTS, installation.current.user)},
        "os_family": family,
    }


def find_programs() -> dict[str, str]:
    found = {name: path for name in _PROGRAMS if (path := find_program(name))}
    # Enterprise Linux keeps the server off the path, and before 10.4 MariaDB has only MySQL's name.
    servers = ("mariadbd", "/usr/libexec/mariadbd", "mysqld", "/usr/libexec/mysqld")
    server = next(filter(None, map(find_program, servers)), None)
    return {**found, "mariadbd": server} if server else found


def is_mysql(programs: Mapping[str, str], runner: Runner = run) -> bool:
    """Whether the SQL server is another than MariaDB, such as Oracle's or Percona's."""
    if not programs.get("mariadbd", "").endswith("mysqld"):
        return False
    said = runner([programs["mariadbd"], "--version"]).stdout
    return bool(said) and "mariadb" not in said.lower()


def installed_version(programs: Mapping[str, str], runner: Runner = run) -> str | None:
    """The version, such as 24.11.5, of the first of Slurm's programs that tells it."""
    paths = [programs[name] for name in ("slurmctld", "slurmd", "scontrol", "slurmdbd") if name in programs]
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


def available_version(runner: Runner = run, package: str = "slurmd") -> str | None:
    """What apt would install, going by its package lists as they are."""
    output = runner(["apt-cache", "policy", package], timeout=60).stdout
    match = re.search(rf"^\s*Candidate: (?:\d+:)?{_VERSION}", output, re.MULTILINE)
    return match[1] if match else None


def os_release(root: Path = Path("/")) -> str:
    place = root / "etc/os-release"
    return place.read_text(errors="replace") if place.exists() else ""


def platform_name(os_release: str, machine: str) -> str:
    """Alike for hosts that can run one build, such as rocky-9.4-x86_64."""
    fields = _fields(os_release)
    parts = (fields.get("ID"), fields.get("VERSION_ID") or fields.get("VERSION_CODENAME"), machine)
    return re.sub(r"[^\w.-]", "_", "-".join(filter(None, parts)))


def _fields(os_release: str) -> dict[str, str]:
    return dict(re.findall(r"""^(\w+)=["']?([^"'\n]*)""", os_release, re.MULTILINE))


def os_family(os_release: str) -> str | None:
    """The family under Ansible's name for it, else the distribution's own ID."""
    fields = _fields(os_release)
    names = f"{fields.get('ID', '')} {fields.get('ID_LIKE', '')}".split()
    return next((_FAMILIES[name] for name in names if name in _FAMILIES), fields.get("ID"))


def account(name: str) -> dict[str, int] | None:
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        return None
    return {"uid": entry.pw_uid, "gid": entry.pw_gid}
