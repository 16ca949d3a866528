"""Letting the real slurmctld show what a change would do, in the sandbox and on a copy of the live state.

Whatever goes wrong on the new files is tried on the old ones too, and counts only if it goes right there.
So neither the sandbox's own shortcomings nor what was wrong before are laid to the change.
"""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from .._accounting import usage
from .._config import values
from .._host.shell import HostError
from .._host.sizes import free_memory
from .._slurm import configured
from .._slurm.live import Client, Job, Live
from .._slurm.saved_state import SavedState
from .._trial import daemon
from .._trial.software import Software
from . import heterogeneous, losses, replay, requests, typed
from .outcome import Outcome, Stranded
from .stage import NotStarted, People, Stage, Unavailable

_UNFIT = re.compile(r"(?i)memory|node configuration")
"""Objections to a plain job that are no policy of the site's."""
Observed = tuple[Live, configured.Values, dict[str, dict[str, str]]]
_LEAST_MEMORY, _MEMORY_PER_BYTE = 256 * 2**20, 20


@dataclass(frozen=True)
class Script:
    """What is to be rehearsed."""

    old: Mapping[str, str]
    """The files that slurmctld has loaded. There are none for a cluster that has never run."""
    new: Mapping[str, str]
    absent: Collection[str] = ()
    coming: Collection[str] = ()
    """The paths of programs and keys that are yet to be installed."""
    qos_flags: Mapping[str, Collection[str]] = field(default_factory=dict)
    usage: bool = False
    """Whether a budget is at stake, so that its use must be read."""
    software: Software | None = None
    """The Slurm that is to read the new files, if it is not the installed one."""


def rehearse(script: Script, conf_dir: str, client: Client | None) -> Outcome:
    """`client` reaches the live controller, if one answers. It is only asked, and never told anything."""
    new = Stage(script.new, conf_dir, script.absent, script.coming)
    old = Stage(script.old, conf_dir, (), script.coming) if script.old else new
    new.software = script.software
    outcome = Outcome(unsavable=SavedState.of(old.conf).trouble() if client else "")
    so_before = losses.never_woken(old.conf) if script.old else set()
    outcome.never_woken = sorted(losses.never_woken(new.conf) - so_before)
    try:
        if client and script.usage:
            outcome.usage = usage.parse(client.scontrol("show", "assoc_mgr", "flags=assoc,qos"))
        _Rehearsal(script, old, new, client, outcome).run()
    except NotStarted as error:
        outcome.skipped = f"slurmctld did not start on the present files and state. It logged: {error}"
    except (Unavailable, HostError) as error:
        outcome.skipped = str(error)
    except OSError as error:
        outcome.skipped = f"{error.filename or 'the saved state'} cannot be read: {error.strerror}"
    return outcome


def fingerprint(live: Live) -> str:
    """Equal for two moments between which nothing has happened that a rehearsal would have to see."""
    parts = (
        sorted((job.id, job.waiting, job.partitions, job.time_limit) for job in live.jobs),
        sorted(each._replace(left=0, ahead=0) for each in live.reservations.values()),
        [{**own, "State": name} for name, own in live.partitions.items()],
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass
class _Rehearsal:
    script: Script
    old: Stage
    new: Stage
    client: Client | None
    outcome: Outcome
    state: Mapping[str, bytes | None] = field(default_factory=dict)

    def run(self) -> None:
        if not self.script.old:
            self._note_refused(self._refused(self.new, requests.plain(self.new.conf), ()))
            return
        live, values_now, fields = self._observe()
        try:
            after, seen, log, details = self.new.ask(partial(_after, self.new), self.state)
        except NotStarted as error:
            self.old.ask(Client.controllers_up, self.state, as_saved=True)
            self.outcome.fatal = str(error)
            return
        if losses.suspected(live, after):
            losses.note(self.outcome, live, self.saved, after, log)
        as_typed = typed.completed(self.old.ask(configured.read, {}), self.old)
        typed.expect_gres(seen, self.old.conf, self.new.conf, live)
        typed.note(self.outcome, values_now, as_typed, typed.completed(seen, self.new))
        features = {
            name
            for subject, own in seen.items()
            if subject.startswith(configured.NODE)
            for name in values.items(own.get("Features", ""))
        }
        asked = {job: {**fields[job], **own} for job, own in details.items() if job in fields}
        self._replay(live, after, asked, features)

    def _observe(self) -> Observed:
        """The cluster as it is or, if no controller answers, as it was saved."""
        saved = SavedState.of(self.old.conf)
        if self.client:
            live, values_now, fields = _present(self.client)
            saved.await_save(time.time())
        self.state = saved.copy()
        _require_memory(sum(len(each or b"") for each in self.state.values()))
        if not self.client:
            names = _everyone(self.state)
            self._invite(names, *names)
            live, values_now, fields = self.old.ask(_present, self.state, as_saved=True)
            self.outcome.saved = live
        reserved = live.reservations.values()
        self._invite(
            [*(job.user for job in live.jobs), *(name for each in reserved for name in _names(each.users))],
            *(each.groups for each in reserved),
            *(each.get("AllowGroups", "") for each in live.partitions.values()),
        )
        self.outcome.fingerprint = fingerprint(live)
        return live, values_now, fields

    def _invite(self, users: Collection[str], *lists_of_groups: str) -> None:
        lines = (line for stage in (self.old, self.new) for line in stage.conf.partition_lines)
        lists = (*lists_of_groups, *(line.get("AllowGroups") for line in lines))
        groups = {name for each in lists for name in _names(each)} - {"ALL"}
        self.old.people = self.new.people = People.named(users, groups)

    @cached_property
    def saved(self) -> Live:
        return self.outcome.saved or self.old.ask(partial(Client.look, ended=True), self.state, as_saved=True)

    def _replay(
        self, live: Live, after: Live, fields: Mapping[str, Mapping[str, str]], features: Collection[str]
    ) -> None:
        """`features` are those of the new files."""
        waiting = [job for job in live.jobs if job.waiting and job.id in fields]
        self.outcome.open_ended = [job.id for job in waiting if "TimeLimit" not in fields[job.id]]
        jobs = {job.id: job for job in waiting if job.id not in self.outcome.lost}
        personal = {name for side in (live, after) for name in _personal(side)}

        def requests_of(ids: Collection[str], side: Live) -> list[requests.Request]:
            cluster = Live(side.nodes, [], live.settings, _with_defaults(side, live), side.reservations)
            found: list[requests.Request] = []
            for job in map(jobs.__getitem__, ids):
                own, waived = fields[job.id], self.script.qos_flags.get(job.qos, ())
                if side is after and "|" in own["Feature"]:
                    own = {**own, "Feature": requests.without_unknown(own["Feature"], features)}
                found += requests.of_job(job, own, cluster, personal, waived)
            return found

        dynamic = any("DYNAMIC" in node.state for node in live.nodes.values())
        kept = ("resv_state", *(["node_state"] if dynamic else []))
        refused = self._refused(self.new, [*requests_of(jobs, after), *requests.plain(self.new.conf)], kept)
        plain = [each for each in requests.plain(self.old.conf) if each.job in refused]
        asked = [*requests_of(refused.keys() & jobs.keys(), live), *plain]
        before = self._refused(self.old, asked, ("resv_state", "node_state", "part_state"))
        self._note_refused({job: each for job, each in refused.items() if job not in before})
        whole: dict[str, list[Job]] = {}
        for job in (job for job in jobs.values() if fields[job.id]["HetJobID"] not in ("", "0")):
            whole.setdefault(fields[job.id]["HetJobID"], []).append(job)
        self._note_heterogeneous(whole.values(), live, after)

    def _note_heterogeneous(self, whole: Collection[list[Job]], live: Live, after: Live) -> None:
        for parts in whole:
            if heterogeneous.crowded(parts, after) and not heterogeneous.crowded(parts, live):
                why = Stranded("Its components need more nodes of their own", parts[0].partitions, 0, "")
                self.outcome.stranded = {**{job.id: why for job in parts}, **self.outcome.stranded}
        if contested := heterogeneous.contested(whole, after):
            before = (heterogeneous.contested(contested, side) for side in (live, self.saved))
            known = {job.id for each in before for parts in each for job in parts}
            self.outcome.contested = [job.id for parts in contested for job in parts if job.id not in known]

    def _note_refused(self, refused: Mapping[str, Stranded]) -> None:
        for job, each in refused.items():
            if not job.startswith(requests.PLAIN):
                self.outcome.stranded[job] = each
            elif _UNFIT.search(each.objection):
                self.outcome.unusable[each.partition] = each.objection

    def _refused(
        self, stage: Stage, asked: list[requests.Request], kept: Collection[str]
    ) -> dict[str, Stranded]:
        """The jobs that could start in none of their partitions, with what the first says."""
        if not asked:
            return {}
        state = {name: self.state[name] for name in kept if name in self.state}
        answers = stage.ask(
            partial(replay.objections, asked), state, replay.STRICT, as_saved=stage is self.old
        )
        accepted = {request.job for request, objection in zip(asked, answers) if not objection}
        return {
            request.job: Stranded.of(request, objection)
            for request, objection in reversed(list(zip(asked, answers)))
            if request.job not in accepted
        }


def _present(client: Client) -> Observed:
    live = client.look()
    rows = client.queue(requests.FIELDS) if any(job.waiting for job in live.jobs) else ()
    return live, configured.read(client), {row["JobID"]: row for row in rows}


def _after(stage: Stage, client: Client) -> tuple[Live, configured.Values, str, Mapping[str, object]]:
    live, seen = client.look(ended=True), configured.read(client)
    log = stage.readable("\n".join(losses.telling_lines(daemon.log())))
    return live, seen, log, requests.details(client) if any(job.waiting for job in live.jobs) else {}


def _with_defaults(side: Live, live: Live) -> dict[str, dict[str, str]]:
    """A side's members for each partition, with the default memory that today's jobs were given."""
    return {
        name: {**live.partitions.get(name, {}), "Nodes": own["Nodes"]}
        for name, own in side.partitions.items()
    }


def _personal(side: Live) -> Iterator[str]:
    for name, own in side.partitions.items():
        listed = (own.get(key, "ALL") for key in ("AllowGroups", "AllowAccounts", "DenyAccounts"))
        if any(each != "ALL" for each in listed) or own.get("RootOnly") == "YES":
            yield name


def _names(listed: str) -> list[str]:
    return [name.lstrip("-") for name in values.items(listed)]


def _everyone(state: Mapping[str, bytes | None]) -> list[str]:
    """All that could be a name in the reservations. Slurm drops one whose users it cannot look up."""
    return [each.decode() for each in re.findall(rb"[A-Za-z_][\w.@-]+", state.get("resv_state") or b"")]


def _require_memory(state_bytes: int) -> None:
    needed = _LEAST_MEMORY + _MEMORY_PER_BYTE * state_bytes
    with suppress(OSError):
        if free_memory() < needed:
            raise Unavailable(f"it needs {needed >> 20} MiB of memory, which the live controller might miss")
