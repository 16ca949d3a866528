"""What packages a host has, and how to add some without upgrading Slurm, munge or MariaDB on the way."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from .commands import Runner, run
from .installation import current as here
from .installed import os_family, os_release
from .platforms import PLATFORMS, PROTECTED, SLURM_PACKAGES
from .shell import HostError, wait_for

_LISTING = {
    "apt": ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n"],
    "dnf": ["rpm", "--query", "--all", "--queryformat", "installed %{NAME} %{VERSION}-%{RELEASE}\n"],
}
_ACTION = re.compile(r"^(Inst|Remv) ([^\s:]+)\S*(?: \[(\S+)\])?(?: \((\S+))?", re.MULTILINE)
_EXCLUDED = re.compile(
    r"package (\S+)-(?:\d+:)?([^-\s]+-[^-\s]+)\.\w+ (?:from \S+ )?is filtered out by exclude"
)
_SLURM_VERSION = re.compile(r"\d\d\.\d\d\.\d+")

UPGRADE_FIX = "Offer the installed version in a repository, or run `upgrade` first"


class UpgradeError(HostError):
    pass


class Action(NamedTuple):
    verb: str
    name: str
    old: str
    new: str

    def __str__(self) -> str:
        if self.verb == "Remv":
            return f"remove {self.name}"
        return f"take {self.name} from {self.old} to {self.new}"


class PackagePlan(NamedTuple):
    manager: str = ""
    names: Sequence[str] = ()
    """What to ask for, with a version where it must be the installed one."""
    protected: Sequence[str] = ()
    """The installed packages that must stay as they are."""
    harm: str = ""


def installed(manager: str, more: Collection[str] = (), runner: Runner = run) -> dict[str, str]:
    """Versions by name, of the protected packages and some more."""
    rows = map(str.split, runner(_LISTING[manager], timeout=120).stdout.splitlines())
    return {
        row[1]: row[2]
        for row in rows
        if row[0] == "installed" and (row[1] in more or PROTECTED.match(row[1]))
    }


def slurm_version(package_version: str) -> str:
    """Such as 24.11.5, or nothing."""
    return match[0] if (match := _SLURM_VERSION.match(package_version.rpartition(":")[2])) else ""


def of_slurm(present: Mapping[str, str]) -> dict[str, str]:
    """Those that are built from Slurm's source, and so not a site's plugins."""
    named = (name for name in present if PROTECTED.match(name) and ("slurm" in name or name == "sackd"))
    return {name: present[name] for name in named if slurm_version(present[name])}


def actions_in(simulation: str) -> list[Action]:
    return [Action(*each) for each in _ACTION.findall(simulation)]


def manager_here() -> str:
    """This host's, or nothing."""
    platform = PLATFORMS.get(os_family(os_release(here.root)) or "")
    return platform.manager if platform else ""


def required_manager() -> str:
    if not (name := manager_here()):
        raise HostError("packages are installed only on Debian, Ubuntu and Enterprise Linux")
    return name


def update_lists(*options: str) -> None:
    """Another apt may hold them for a moment."""
    argv = ["apt-get", *options, "update"]
    wait_for(lambda: "Could not get lock" not in run(argv, timeout=600).stderr, 300)


def plan(wanted: Sequence[str], *, refresh: bool) -> PackagePlan:
    own = required_manager()
    names, present = list(wanted), installed(own)
    if own == "apt" and present:
        if refresh:
            update_lists()
        names = pinned_for_apt(wanted, present)
    elif present:
        # dnf refuses to be asked for a package that is excluded.
        names = [name for name in wanted if name not in present]
        if names:
            check_with_dnf(names, present, refresh=refresh)
    return PackagePlan(own, names, sorted(present))


def check_with_dnf(
    wanted: Sequence[str], present: Mapping[str, str], runner: Runner = run, *, refresh: bool
) -> None:
    """Raise UpgradeError if dnf would need another version of a `present` package."""
    options = ["--assumeno", "--nobest", "--setopt=install_weak_deps=False", *["--cacheonly"] * (not refresh)]
    done = runner(["dnf", "install", *options, f"--exclude={','.join(present)}", *wanted], timeout=600)
    # If dnf has come as far as asking, it has found older packages that fit, and only mentions the newer.
    needed = {} if "Operation aborted" in done.stderr else dict(_EXCLUDED.findall(done.stderr))
    if harm := [str(Action("Inst", name, present[name], needed[name])) for name in needed if name in present]:
        raise UpgradeError(f"Installing {', '.join(wanted)} would {'; '.join(harm[:4])}")


def pinned_for_apt(wanted: Sequence[str], present: Mapping[str, str], runner: Runner = run) -> list[str]:
    """What to ask apt for, so that the `present` packages stay as they are. May raise UpgradeError.

    Packages of one source need each other's exact version, so a new one is taken in the version that is here.
    """
    actions = _simulate(wanted, runner)
    new = [each for each in actions or () if each.verb == "Inst" and not each.old]
    offered = (
        runner(["apt-cache", "madison", *(each.name for each in new)], timeout=120).stdout if new else ""
    )
    rows = ([cell.strip() for cell in line.split("|")] for line in offered.splitlines())
    pins = {row[0]: row[1] for row in rows if row[1:] and row[1] in present.values()}
    pins = {each.name: pins[each.name] for each in new if pins.get(each.name, each.new) != each.new}
    asked = [*(name for name in wanted if name not in pins), *(f"{name}={pins[name]}" for name in pins)]
    pinned = _simulate(asked, runner) if pins else actions
    if harm := _harm((actions or []) if pinned is None else pinned, present):
        raise UpgradeError(f"Installing {', '.join(wanted)} would {'; '.join(harm[:4])}")
    return list(wanted) if pinned is None else asked


def _simulate(wanted: Sequence[str], runner: Runner) -> list[Action] | None:
    """None if apt cannot do it at all, which the real attempt then explains."""
    options = ("--simulate", "--ignore-hold", "--no-install-recommends")
    done = runner(["apt-get", *options, "install", "--", *wanted], timeout=300)
    return None if done.status else actions_in(done.stdout)


def _harm(actions: list[Action], present: Mapping[str, str]) -> list[str]:
    slurm = {slurm_version(version) for name, version in present.items() if name in SLURM_PACKAGES}
    strangers = (each for each in actions if each.name in SLURM_PACKAGES and each.new and not each.old)
    return [str(each) for each in actions if each.name in present] or [
        f"put {each.name} {each.new} beside Slurm {min(slurm)}"
        for each in strangers
        if slurm and slurm_version(each.new) not in slurm
    ]
