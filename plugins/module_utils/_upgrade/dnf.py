"""Upgrading with dnf and rpm."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from .._host import packages
from .._host.shell import HostError, run
from .offer import NO_RESTARTS, Offer, choose, numbers

_DNF = ("dnf", "--assumeyes", "--disableexcludes=main", "--setopt=install_weak_deps=False")
_NOT_THE_SERVER = "--exclude=mariadb-server*,mysql-server*"
_HOUR = 3600


class Dnf:
    def refresh(self, *, dry: bool) -> None:
        """Its lists are a cache, which any command may renew."""
        run([*_DNF, "makecache", "--refresh"], timeout=600)

    def offer(self, to: str, also: Collection[str]) -> Offer:
        present = packages.installed("dnf", also)
        slurm, version, wanted = packages.of_slurm(present) if to else {}, "", {}
        if slurm:
            version, names = choose(to, slurm, _listed("--available", *slurm))
            wanted = dict.fromkeys(names, version)
        if others := [name for name in present if "munge" in name or name in also]:
            wanted.update(_listed("--upgrades", "--latest-limit=1", *others))
        replaced, offered = list(wanted), _listed("--available", *wanted) if wanted else []
        for name, each in _listed("--available", *also) if also else ():
            if name not in present and (each == version or not packages.slurm_version(each)):
                wanted[name] = max(each, wanted.get(name, ""), key=numbers)
        if gone := [f"{name}-{present[name]}" for name in replaced if (name, present[name]) not in offered]:
            raise HostError(f"there would be no way back, as its repositories no longer offer {gone[0]}")
        return Offer(packages.slurm_version(version), wanted, replaced)

    def download(self, offer: Offer, folder: Path) -> None:
        _download("install", [f"{name}-{version}" for name, version in offer.packages.items()], folder)

    def save_installed(self, names: Collection[str], folder: Path) -> None:
        _download("reinstall", names, folder)

    def unpack(self, folder: Path, tree: Path) -> None:
        for each in folder.glob("*.rpm"):
            run(["sh", "-c", 'rpm2archive - <"$0" | tar -xzC "$1"', str(each), str(tree)], timeout=600)

    def files_of(self, names: Collection[str]) -> list[str]:
        return run(["rpm", "--query", "--list", *names]).splitlines()

    def await_turn(self) -> None:
        """dnf waits by itself."""

    def install(self, files: Sequence[Path], *, removing: bool = True) -> None:
        """dnf removes nothing unasked."""
        run([*_DNF, "--disablerepo=*", "install", *map(str, files)], env=NO_RESTARTS, timeout=_HOUR)

    def lay_out(self, files: Sequence[Path]) -> None:
        self.install(files)


def _listed(*question: str) -> list[tuple[str, str]]:
    argv = [*_DNF, "--quiet", "repoquery", "--queryformat=%{name} %{version}-%{release}\n", *question]
    return re.findall(r"^(\S+) (\S+)$", run(argv, timeout=600), re.MULTILINE)


def _download(verb: str, names: Collection[str], folder: Path) -> None:
    run([*_DNF, _NOT_THE_SERVER, verb, "--downloadonly", f"--destdir={folder}", *names], timeout=_HOUR)
