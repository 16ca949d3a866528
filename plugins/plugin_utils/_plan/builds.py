"""Slurm from a tarball: checked on the control node, built on one host of each platform, and kept here."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from pathlib import Path

from ...module_utils._deploy.building import FORMAT, Archive
from ...module_utils._findings import Finding, Rule, not_none
from ...module_utils._host.shell import HostError
from ...module_utils._host.sizes import digest_of
from ...module_utils._steps.preparation import Build, Delivery
from .._describe.cluster import CONTROLLER, LOGIN, Host
from .._describe.origin import Source, source_of
from .._run.run import Run
from .packaging import platform_of

SOURCE_UNUSABLE = Rule(
    "source-unusable",
    "error",
    "Slurm's source tarball cannot be read, or does not have the given checksum.",
    "It is checked on the control node, before any host is changed. This rule cannot be ignored.",
)
OTHER_BUILD = Rule(
    "prefix-holds-other-build",
    "error",
    "slurm_prefix holds another Slurm than the one that the tarball and its options describe.",
    "Running daemons and jobs load plugins from there, so it is never overwritten. Ignoring this rule keeps "
    "the Slurm that is there.",
)


class Builds:
    def __init__(self, run: Run) -> None:
        self._run, self._source = run, source_of(run.cluster)
        self._cache = Path(run["slurm_build_cache"]).expanduser().absolute()
        described = self._source and [self._source.digest, self._source.options]
        self._identity = _short(described)

    def awaits(self, host: Host) -> bool:
        """Whether the host is yet to get the build."""
        record = host.survey.build
        if not self._source or (record and record.source != self._identity):
            return False
        return not record.complete if record else not host.installed["version"]

    def check(self, host: Host) -> Iterator[Finding]:
        own = host.survey.build and host.survey.build.source == self._identity
        if self._source and not self.awaits(host) and not own:
            message = f"The Slurm in {self._run.cluster.prefix} is not from this tarball with these options."
            fix = "Give the new build a slurm_prefix of its own, or remove the slurm_source variables."
            yield OTHER_BUILD.finding(message, fix)

    def builders(self) -> list[Host]:
        """A host for each build that is needed and not kept. A compiler is best on a login host."""
        hosts = (self._run.cluster.hosts[name] for name in self._run.reached)
        chosen: dict[Path, Host] = {}
        for host in sorted(
            filter(self.awaits, hosts),
            key=lambda each: (LOGIN not in each.groups, CONTROLLER not in each.groups),
        ):
            chosen.setdefault(self._archive(host), host)
        return [host for archive, host in chosen.items() if not _kept(archive)]

    def check_tarball(self) -> list[Finding]:
        """Downloads it if need be."""
        if not self._source or not self.builders():
            return []
        from ansible.module_utils.urls import open_url  # `explain` imports this file, and has no Ansible.

        source, shown = self._source, re.sub(r"(?<=://)[^/]*@|\?.*", "", self._source.tarball)
        place = self._tarball(source)
        try:
            if _is_url(source) and not (
                place.exists() and digest_of(place, source.algorithm) == source.digest
            ):
                self._cache.mkdir(parents=True, exist_ok=True)
                with open_url(source.tarball, timeout=60) as stream, place.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
            actual = digest_of(place, source.algorithm)
        except (OSError, ValueError, HTTPException) as error:
            reason = getattr(error, "reason", None) or getattr(error, "strerror", None) or "no usable address"
            message = f"slurm_source_tarball: {shown} cannot be read: {reason}."
            return [SOURCE_UNUSABLE.finding(message, "Name a file or a URL that the control node can read.")]
        if actual != source.digest:
            message = f"slurm_source_checksum: {shown} has the checksum {source.algorithm}:{actual}."
            fix = "Get the tarball again, and compare with the checksum that its publisher gives."
            return [SOURCE_UNUSABLE.finding(message, fix)]
        try:
            self._cache.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"slurm_build_cache: {self._cache} cannot be made: {error.strerror}."
            return [SOURCE_UNUSABLE.finding(message, "Name a folder that you may write to.")]
        return []

    def steps(self) -> dict[str, Build]:
        found = {}
        for host in self.builders():
            source = not_none(self._source)
            platform, own = platform_of(host), host.variables["slurm_build_packages"]
            usual = platform.to_build(host.survey.platform) if platform else []
            found[host.name] = Build(
                tarball=str(self._tarball(source)),
                archive=str(self._archive(host)),
                packages=usual if own is None else list(map(str, own)),
                manager=platform.manager if platform else None,
                options=source.options,
                jobs=host.variables["slurm_build_jobs"],
            )
        return found

    def keep(self, built: Mapping[str, Archive]) -> None:
        """The archives have been fetched. One counts once its record lies beside it."""
        for name, archive in built.items():
            _record(self._archive(self._run.cluster.hosts[name])).write_bytes(FORMAT.dump(archive._asdict()))

    def delivery(self, host: Host) -> Delivery | None:
        if not self.awaits(host):
            return None
        return Delivery(
            str(self._archive(host)), _kept(self._archive(host)) or Archive("", ()), self._identity
        )

    def _tarball(self, source: Source) -> Path:
        if _is_url(source):
            return self._cache / f"source-{source.digest[:16]}"
        return Path(source.tarball).expanduser().absolute()

    def _archive(self, host: Host) -> Path:
        recipe = _short([self._identity, host.variables["slurm_build_packages"]])
        return self._cache / f"slurm-{host.survey.platform}-{recipe}.tar.gz"


def _short(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]


def _is_url(source: Source) -> bool:
    return source.tarball.lower().startswith(("https://", "http://"))


def _record(archive: Path) -> Path:
    return archive.with_name(f"{archive.name}.json")


def _kept(archive: Path) -> Archive | None:
    try:
        return Archive(**FORMAT.read(_record(archive))) if archive.exists() else None
    except HostError:
        return None
