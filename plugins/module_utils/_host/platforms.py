"""How the families of Linux differ, as data. docs/platforms.md says where each name is from."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from .auth import MUNGE
from .services import DAEMONS

Names = Mapping[str, tuple[str, ...]]
"""Packages by kind. A kind without any is part of another kind's package."""

PROGRAMS = {
    "client": "scontrol",
    MUNGE.service: MUNGE.program,
    **{name: name for name in DAEMONS},
    "mariadb": "mariadbd",
}
"""The program that shows a kind to be installed, however it got there."""
KINDS = (*PROGRAMS, "jwt", "pam", "sql")
BESIDE_SLURM = ("munge", "mariadb", "sql")
"""The kinds that come from packages even if Slurm is in a prefix."""
PROTECTED = re.compile(
    r"(lib(pam-)?)?(slurm|munge)|sackd|mariadb-(server|client|common)|mariadb$|mysql-server"
)
"""Packages that no install may upgrade or remove. Running daemons load their files."""


@dataclass(frozen=True)
class Platform:
    manager: str
    sets: Mapping[str, Names]
    """Slurm's own packages, by whose packaging they follow."""
    beside: Names
    mariadb_drop_ins: str
    build_packages: tuple[str, ...]
    not_offered: Names = field(default_factory=dict)
    """Those of the build packages that a major version lacks."""

    def to_build(self, platform_name: str) -> list[str]:
        lacking = self.not_offered.get(next(iter(re.findall(r"-(\d+)", platform_name)), ""), ())
        return [name for name in self.build_packages if name not in lacking]

    def names(self, package_set: str, own: Names) -> dict[str, tuple[str, ...]]:
        return {**self.beside, **self.sets[package_set], **own}

    def set_of(self, installed: Collection[str]) -> str | None:
        """The set that some of these packages are from. Two sets cannot be mixed."""
        for name, kinds in self.sets.items():
            if any(package in installed for packages in kinds.values() for package in packages):
                return name
        return None


def _rpms(suffix: str = "") -> Names:
    return {
        "client": (f"slurm{suffix}",),
        **{name: (f"slurm-{name}{suffix}",) for name in DAEMONS},
        "slurmrestd": (f"slurm{suffix}-slurmrestd",),
        "jwt": (),
        "pam": (f"slurm-pam_slurm{suffix}",),
    }


PLATFORMS = {
    "Debian": Platform(
        manager="apt",
        sets={
            "distribution": {
                "client": ("slurm-client",),
                **{name: (name,) for name in DAEMONS},
                # It depends on its MySQL plugin in the releases that package that apart.
                "slurmdbd": ("slurmdbd",),
                "jwt": ("slurm-wlm-jwt-plugin",),
                "pam": ("libpam-slurm-adopt",),
            },
            "schedmd": {
                **{name: (f"slurm-smd-{name}",) for name in ("client", *DAEMONS)},
                "jwt": (),
                "pam": ("slurm-smd-libpam-slurm-adopt",),
            },
        },
        beside={
            "munge": ("munge",),
            "mariadb": ("mariadb-server", "mariadb-client"),
            "sql": ("mariadb-client",),
        },
        mariadb_drop_ins="/etc/mysql/mariadb.conf.d",
        build_packages=(
            *("gcc", "make", "libc6-dev", "bzip2", "xz-utils", "pkgconf", "perl", "libmunge-dev"),
            *(
                "libdbus-1-dev",
                "libhwloc-dev",
                "libnuma-dev",
                "libpam0g-dev",
                "libreadline-dev",
                "liblz4-dev",
            ),
            *("liblua5.4-dev", "libjson-c-dev", "libyaml-dev", "libjwt-dev", "libhttp-parser-dev"),
            *("libmariadb-dev", "libpmix-dev", "libcurl4-openssl-dev"),
        ),
    ),
    "RedHat": Platform(
        manager="dnf",
        # EPEL's names are those of SchedMD's own spec file.
        sets={"distribution": _rpms(), "schedmd": _rpms(), "openhpc": _rpms("-ohpc")},
        beside={"munge": ("munge",), "mariadb": ("mariadb-server", "mariadb"), "sql": ("mariadb",)},
        mariadb_drop_ins="/etc/my.cnf.d",
        build_packages=(
            *("gcc", "make", "tar", "bzip2", "xz", "pkgconf", "perl-interpreter", "munge-devel"),
            *("dbus-devel", "hwloc-devel", "numactl-devel", "pam-devel", "readline-devel", "lz4-devel"),
            *("lua-devel", "json-c-devel", "libyaml-devel", "libjwt-devel", "http-parser-devel"),
            *("mariadb-devel", "pmix-devel", "libcurl-devel"),
        ),
        not_offered={"10": ("libjwt-devel", "http-parser-devel")},
    ),
}
PACKAGE_SETS = tuple(dict.fromkeys(name for each in PLATFORMS.values() for name in each.sets))
SLURM_PACKAGES = frozenset(
    package
    for platform in PLATFORMS.values()
    for kinds in platform.sets.values()
    for packages in kinds.values()
    for package in packages
)
