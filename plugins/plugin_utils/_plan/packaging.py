"""Which kinds of package each host lacks, and what they are called there."""

from __future__ import annotations

from ...module_utils._host.platforms import BESIDE_SLURM, KINDS, PLATFORMS, PROGRAMS, Platform
from .._describe import origin, pam_adopt
from .._describe.cluster import Host
from .._run import surveying
from .._run.run import Run


def platform_of(host: Host) -> Platform | None:
    return PLATFORMS.get(host.installed["os_family"])


class Packaging:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._also = {**run.target.bundle.packages, "pam": pam_adopt.guarded(run.cluster)}
        self._usual: dict[str, str] = {}
        """By family, the set of the first host that has one."""
        for name in run.reached:
            host = run.cluster.hosts[name]
            if (platform := platform_of(host)) and (found := platform.set_of(host.survey.packages)):
                self._usual.setdefault(host.installed["os_family"], found)

    def lacking(self, host: Host) -> list[str]:
        services = self._run.target.assignments[host.name].services
        more = (kind for kind, hosts in self._also.items() if host.name in hosts)
        kinds = dict.fromkeys(("client", *services, *more))
        if self._run.plan.guessed:  # Not every release has it.
            kinds.pop("sackd", None)
        return [kind for kind in kinds if kind in KINDS and not _has(host, kind)]

    def lacking_in_prefix(self, host: Host) -> list[str]:
        return [kind for kind in self.lacking(host) if self._run.cluster.prefix and kind not in BESIDE_SLURM]

    def package_set(self, host: Host, platform: Platform) -> str:
        own = origin.package_set(host) or platform.set_of(host.survey.packages)
        return own or self._usual.get(host.installed["os_family"], "distribution")

    def packages(self, host: Host) -> list[str]:
        """What to install. Where the names are unknown, the kinds stand for them."""
        kinds = [kind for kind in self.lacking(host) if not self._run.cluster.prefix or kind in BESIDE_SLURM]
        platform = platform_of(host)
        if kinds and platform and (package_set := self.package_set(host, platform)) in platform.sets:
            names = platform.names(package_set, origin.own_names(host))
            # A kind without a package of its own comes with the clients, if at all.
            kinds = [package for kind in kinds for package in names[kind] or names["client"]]
        more = (name for name in surveying.packages_of(host) if name not in host.survey.packages)
        return list(dict.fromkeys([*kinds, *more]))


def _has(host: Host, kind: str) -> bool:
    facts = host.installed
    if kind == "sql":
        return not {"mariadb", "mysql"}.isdisjoint(facts["programs"])
    if kind == "mariadb" and "mariadb-server-core" in host.survey.packages:  # The program, but no unit.
        return "mariadb-server" in host.survey.packages
    if kind == "jwt":
        # Plugins that lie where we don't look are left to the trial start.
        return "scontrol" in facts["programs"] if facts["plugins"] is None else "auth_jwt" in facts["plugins"]
    if kind == "pam":
        return bool(host.survey.pam and host.survey.pam.has_module)
    return PROGRAMS[kind] in facts["programs"]
