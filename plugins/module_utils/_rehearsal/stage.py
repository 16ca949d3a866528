"""A slurmctld in the sandbox that answers questions, schedules nothing and runs nothing of the site's."""

from __future__ import annotations

import grp
import os
import pwd
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._host.commands import find_program
from .._host.logs import decisive_lines
from .._host.shell import HostError
from .._slurm.live import NO_SCHEDULING, Client
from .._trial import candidate, daemon, report, trial
from .._trial.sandbox import SandboxError, run_isolated
from .._trial.software import Software

_WORK_SECONDS = 900
_OF_CLIENTS = f"{candidate.CONF_DIR}/.clients.conf"
"""They are patient, since the sandbox gets only the processor time that the live controller leaves."""
_DROPPED = """AccountingStorageEnforce AccountingStorageExternalHost AuthAltParameters AuthAltTypes BackupAddr
    BackupController BurstBufferType CliFilterPlugins ControlAddr ControlMachine JobCompPassScript JobCompType
    JobSubmitPlugins PrEpPlugins PrioritySiteFactorPlugin SlurmctldAddr"""
_OWN = {
    "MailProg": candidate.HARMLESS_PROGRAM,
    "PlugStackConfig": os.devnull,
    "RebootProgram": candidate.HARMLESS_PROGRAM,
    "SchedulerParameters": NO_SCHEDULING,
}
ACCOUNT_KEYS = ("AllowAccounts", "DenyAccounts")
"""With a database, Slurm looks these up there."""


class Unavailable(Exception):
    """No rehearsal is possible here. Its text completes "because"."""


class NotStarted(Unavailable):
    """slurmctld has exited or hangs. Its text quotes the log."""


@dataclass(frozen=True)
class People:
    """Lines for the sandbox's /etc/passwd and /etc/group, where a directory service is out of reach."""

    users: list[str]
    groups: list[str]

    @classmethod
    def named(cls, users: Iterable[str], groups: Iterable[str]) -> People:
        entries, members = [], {}
        for name in set(users):
            with suppress(KeyError, ValueError):
                entries.append(pwd.getpwnam(name))
        for name in set(groups):
            with suppress(KeyError, ValueError):
                members[name, grp.getgrnam(name).gr_gid] = set(grp.getgrnam(name).gr_mem)
        # A directory may list no members for a group, and yet know each user's groups.
        for entry in entries if members else ():
            own = set(os.getgrouplist(entry.pw_name, entry.pw_gid))
            for (_, gid), names in members.items():
                names.update([entry.pw_name] if gid in own else [])
        for name in set().union(*members.values()) - {entry.pw_name for entry in entries}:
            with suppress(KeyError):
                entries.append(pwd.getpwnam(name))
        lines = [f"{name}:x:{gid}:{','.join(sorted(names))}\n" for (name, gid), names in members.items()]
        return cls(list(map(trial.passwd_line, entries)), lines)


class Stage:
    """One set of files, on which slurmctld can be started any number of times."""

    def __init__(
        self, files: Mapping[str, str], conf_dir: str, absent: Collection[str], coming: Collection[str]
    ) -> None:
        self._files, self._conf_dir, self._absent, self._coming = dict(files), conf_dir, absent, coming
        self.conf = trial.read_candidate(self._files, conf_dir, absent)
        self.has_database = candidate.has_database(self.conf.document)
        self.people = People([], [])
        self.software: Software | None = None

    def ask(
        self,
        question: Callable[[Client], Any],
        state: Mapping[str, bytes | None],
        instead: Mapping[str, str | None] | None = None,
        kept: Collection[str] = (),
        *,
        as_saved: bool = False,
    ) -> Any:
        """The keys of `kept` stay. With `as_saved`, saved nodes and partitions win over the files."""
        if not (program := find_program("slurmctld")):
            raise Unavailable("slurmctld is not installed")
        keeps_future = "keepnodestatefuture" in self.conf.options("ReconfigFlags")
        changed = {
            **dict.fromkeys((*_DROPPED.split(), *(ACCOUNT_KEYS if self.has_database else ()))),
            **_OWN,
            "ReconfigFlags": "KeepNodeStateFuture" if keeps_future else None,
            "SlurmctldHost": trial.primary_name(self.conf),
            **(instead or {}),
        }
        changed = {key: value for key, value in changed.items() if key not in kept}
        where = (self._conf_dir, self._absent, self._coming)
        setup = trial.set_up(program, self._files, self.conf, *where, changed, kept, installing=True)
        seconds = trial.time_to_start(self.conf) + len(state) / 100
        setup = replace(
            setup,
            files={**setup.files, _OF_CLIENTS: f"Include {daemon.SLURM_CONF}\nMessageTimeout=100\n"},
            state=state,
            users=[*setup.users, *self.people.users],
            groups=self.people.groups,
            deadline=time.monotonic() + seconds,
        )

        def work() -> dict[str, Any]:
            if self.software:
                self.software.enter()
            with suppress(HostError):
                if daemon.serve(
                    replace(setup, slurmctld=find_program("slurmctld") or program),
                    *(["-R"] if as_saved else []),
                ):
                    return {"answer": question(Client(_OF_CLIENTS))}
            return {"log": daemon.log()}

        try:
            result = run_isolated(work, seconds + _WORK_SECONDS)
        except TimeoutError:
            raise Unavailable(f"it had not ended after {seconds + _WORK_SECONDS:.0f} s") from None
        except SandboxError as error:
            raise Unavailable(f"this host allows no sandbox ({error})") from None
        if "log" in result:
            raise NotStarted(" | ".join(decisive_lines(self.readable(result["log"]))).rstrip("."))
        return result["answer"]

    def readable(self, log: str) -> str:
        return report.readable(log, self._files, self.conf.document, self._conf_dir)
