"""Upgrading with apt and dpkg."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from .._deploy import holds
from .._host import packages
from .._host.platforms import PROTECTED, SLURM_PACKAGES
from .._host.shell import HostError, attempt, run
from .offer import NO_RESTARTS, SQL_SERVER, Offer, choose

_LISTS, _INFO = Path("/var/lib/apt/lists"), Path("/var/lib/dpkg/info")
_NOT_CONTROL = (".list", ".md5sums")
_UNATTENDED = {
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    "NEEDRESTART_SUSPEND": "1",
    **NO_RESTARTS,
}
_DPKG = ("dpkg", "--force-confold")
_NO_SOURCES = (f"-oDir::Etc::SourceList={os.devnull}", f"-oDir::Etc::SourceParts={os.devnull}")
_HOUR = 3600


class Apt:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._options: list[str] = []

    def refresh(self, *, dry: bool) -> None:
        """A dry run updates lists of its own, which begin as links to the host's."""
        if dry:
            (lists := self._scratch / "lists").mkdir()
            for each in _LISTS.glob("*_*"):
                (lists / each.name).symlink_to(each)
            self._options = [f"-oDir::State::Lists={lists}", f"-oDir::Cache={self._scratch}"]
        packages.update_lists(*self._options)

    def offer(self, to: str, also: Collection[str]) -> Offer:
        present = packages.installed("apt", also)
        slurm, version = packages.of_slurm(present) if to else {}, ""
        wanted: list[str] = []
        if slurm:
            listed = run(["apt-cache", *self._options, "madison", *slurm], timeout=120)
            version, wanted = choose(to, slurm, re.findall(r"^ *(\S+) \| +(\S+) \|.*Packages$", listed, re.M))
        wanted += {*also, *(name for name in present if "munge" in name)} - holds.held("apt")
        if not wanted:
            return Offer(packages.slurm_version(version))
        # A pin, since apt would otherwise take the newest of each package that these need.
        pins = self._scratch / "preferences"
        pins.write_text(f"Package: /./\nPin: version {version}\nPin-Priority: 1001\n\n" if version else "")
        with suppress(FileNotFoundError), pins.open("ab") as stream:
            stream.write(Path("/etc/apt/preferences").read_bytes())
        options = (
            "--simulate",
            "--ignore-hold",
            "--no-install-recommends",
            f"-oDir::Etc::Preferences={pins}",
        )
        done = attempt(["apt-get", *self._options, *options, "install", "--", *wanted], timeout=300)
        if done.status:
            unmet = re.findall(r"^ +(\S+ : .*)", done.stdout, re.M) or done.stderr.splitlines()[-1:]
            raise HostError(f"apt cannot install Slurm {to}: {'; '.join(unmet[:3])}")
        actions = packages.actions_in(done.stdout)
        if harm := [str(each) for each in actions if _harms(each)]:
            raise HostError(f"apt would also {'; '.join(harm[:4])}")
        ours = (each for each in actions if each.name in present or packages.slurm_version(each.old))
        return Offer(
            packages.slurm_version(version),
            {each.name: each.new for each in actions if each.verb == "Inst"},
            [each.name for each in ours if each.old],
        )

    def download(self, offer: Offer, folder: Path) -> None:
        names = (f"{name}={version}" for name, version in offer.packages.items())
        run(["env", f"--chdir={folder}", "apt-get", *self._options, "download", *names], timeout=_HOUR)

    def save_installed(self, names: Collection[str], folder: Path) -> None:
        """They are packed again from the host's files, since repositories drop old versions."""
        for name in names:
            with tempfile.TemporaryDirectory(dir=self._scratch) as tree:
                _copy_package(name, Path(tree))
                run(["dpkg-deb", "--build", "--nocheck", "-Znone", tree, f"{folder}/{name}.deb"], timeout=600)

    def unpack(self, folder: Path, tree: Path) -> None:
        for each in folder.glob("*.deb"):
            run(["dpkg-deb", "--extract", str(each), str(tree)], timeout=600)

    def files_of(self, names: Collection[str]) -> list[str]:
        return _listed(*names)

    def await_turn(self) -> None:
        attempt(["apt-get", *_NO_SOURCES, "-oDPkg::Lock::Timeout=300", "check"], timeout=600)

    def install(self, files: Sequence[Path], *, removing: bool = True) -> None:
        if attempt(["dpkg", "--audit"]).stdout:  # Packages are laid out, or a run was cut off.
            attempt([*_DPKG, "--configure", "--pending"], env=_UNATTENDED, timeout=_HOUR)
        options = (
            *("--yes", "--allow-downgrades", "--allow-change-held-packages", "--ignore-hold", "--mark-auto"),
            *("--no-install-recommends", "-oDpkg::Options::=--force-confold", *_NO_SOURCES),
            *["--no-remove"] * (not removing),
        )
        run(["apt-get", "install", *options, *map(str, files)], env=_UNATTENDED, timeout=_HOUR)

    def lay_out(self, files: Sequence[Path]) -> None:
        argv = [*_DPKG, "--unpack", "--no-triggers", "--auto-deconfigure", *map(str, files)]
        if attempt(argv, env=_UNATTENDED, timeout=_HOUR).status:  # Some order or removal takes apt.
            self.install(files)


def _harms(action: packages.Action) -> bool:
    """A library of Slurm's may go. The SQL server is upgraded only while slurmdbd is stopped."""
    if action.verb == "Remv":
        return action.name in SLURM_PACKAGES or not PROTECTED.match(action.name) or "slurm" not in action.name
    return bool(action.old and SQL_SERVER.match(action.name))


def _listed(*names: str) -> list[str]:
    return [line for line in run(["dpkg-query", "--listfiles", *names]).splitlines() if line.startswith("/")]


def _copy_package(name: str, tree: Path) -> None:
    tree.chmod(0o755)
    paths = _listed(name)
    parents = set(map(os.path.dirname, paths))
    for path in filter(os.path.lexists, paths):
        copy = tree / path.lstrip("/")
        if path in parents or (os.path.isdir(path) and not os.path.islink(path)):
            copy.mkdir(parents=True, exist_ok=True)
        else:
            shutil.copy2(path, copy, follow_symlinks=False)
    (control := tree / "DEBIAN").mkdir()
    status = run(["dpkg-query", "--status", name])
    (control / "control").write_text(re.sub(r"^(Status|Conf[\w-]+):.*\n( .*\n)*", "", status, flags=re.M))
    qualified = run(["dpkg-query", "--show", "--showformat=${binary:Package}", name])
    for each in _INFO.glob(f"{qualified}.*"):
        if each.stem == qualified and each.suffix not in _NOT_CONTROL:
            shutil.copy2(each, control / each.suffix[1:])
