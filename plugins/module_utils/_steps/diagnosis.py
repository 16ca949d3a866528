"""The two visits that the doctor pays each host. Both only read, and return plain data."""

from __future__ import annotations

import os
import re
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._canary.submission import lua_error, try_submission
from .._config import slurm_conf
from .._config.slurm_conf import SlurmConf
from .._deploy import loaded
from .._deploy.daemons import logs_since, mark
from .._doctor import controller, files
from .._doctor.launch import Launch, Launched, User, launch
from .._doctor.round_trip import Trip, round_trip
from .._findings import Finding
from .._host import auth, network, processes
from .._host.address import short_hostname
from .._host.commands import run
from .._host.installation import current as here
from .._host.installed import account
from .._host.logs import decisive_lines, tail
from .._host.node import node_facts, tmp_disk_facts
from .._host.programs import check_programs, controller_programs, node_programs
from .._host.shell import HostError
from .._rules.hardware import node_path
from .._rules.validation import check_devices, own_node
from .._store.store import Store
from .step import Context, Step

_SUBMISSION_SECONDS = 30
_LOG_TAIL = 2 << 20
_STOPPED = re.compile(r"^Stopped |Slurmd shutdown completing")
_RESOLVER_FILES = ("/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf")


@dataclass
class Seen:
    """What a host is, has and runs. A controller adds its files and the cluster's live state."""

    hostname: str
    measured: dict[str, Any]
    clock: tuple[float, float]
    """When it began and ended looking."""
    resolver: str = ""
    started: Mapping[str, float] = field(default_factory=dict)
    named: str | None = None
    """slurmd's -N."""
    listening: Sequence[int] = ()
    ephemeral: Sequence[int] = ()
    configs: Mapping[str, files.Summary] = field(default_factory=dict)
    munge_socket: str | None = None
    credential: str | None = None
    munge_problem: str = ""
    key: str | None = None
    slurm_key: str | None = None
    key_written: float = 0
    has_sack: bool = False
    verified: float = 0
    logs: Mapping[str, list[str] | None] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    submission: str | None = None
    lua_error: str = ""
    texts: Mapping[str, str] = field(default_factory=dict)
    reconfigured: float | None = None
    live: controller.ControllerState | None = None


@dataclass(frozen=True)
class Look(Step[Seen]):
    title, doing = "Read the host's state", "looking"
    module, reads_only, secret = "_doctor_step", True, True

    daemons: Sequence[str]
    installed: bool
    """Whether the cluster is meant to run already."""
    submit: bool

    def run(self, context: Context) -> Seen:
        began, running, of_clients = time.time(), processes.daemons(), files.clients_path()
        paths = {
            "clients": of_clients,
            **{name: files.daemons_path(p, of_clients) for name, p in running.items()},
        }
        folders = {path: folder for path in set(paths.values()) if (folder := files.read(path))}
        summaries = {path: files.summarise(folder) for path, folder in folders.items()}
        own_path = paths.get("slurmctld") or paths.get("slurmd") or of_clients
        own = dict(folders.get(own_path) or {"slurm.conf": ""})
        own.pop("slurmdbd.conf", None)
        conf = slurm_conf.read(own)

        seen = Seen(socket.gethostname(), node_facts(), (began, began), _resolver(), verified=_verified())
        seen.started = {name: process.started for name, process in running.items()}
        seen.named = running["slurmd"].option("-N") if "slurmd" in running else None
        seen.listening, seen.ephemeral = sorted(processes.listening_ports()), processes.ephemeral_ports()
        seen.configs = {reader: summaries[path] for reader, path in paths.items() if path in summaries}
        seen.munge_socket = conf.options("AuthInfo").get("socket")
        seen.credential, seen.munge_problem = auth.make_credential(seen.munge_socket)
        seen.key = auth.fingerprint(Path(auth.MUNGE.key), context.run)
        # A daemon that fetches its files has the key where it would look for a slurm.conf of its own.
        beside = [*([Path(own_path).parent] if own_path else ()), Path(here.config_dir)]
        places = (folder / name for folder in beside for name in (auth.SLURM_KEYS, auth.SLURM_KEY))
        if key := next(filter(os.path.exists, places), None):
            seen.slurm_key, seen.key_written = auth.fingerprint(key, context.run), key.stat().st_mtime
        seen.has_sack = auth.sack_listens()
        marks = mark({"slurmctld": conf.get("SlurmctldLogFile")}) if "slurmctld" in self.daemons else {}
        if self.installed:
            self._explain(seen, conf, own)
            seen.submission = (
                try_submission(_SUBMISSION_SECONDS) if self.submit and own_path in folders else None
            )
            seen.lua_error = lua_error("\n".join(logs_since(marks, "slurmctld"))) if marks else ""
        if "slurmctld" in self.daemons:
            seen.texts = own if own_path in folders else {}
            seen.reconfigured = controller.last_reconfigure(tail(conf.get("SlurmctldLogFile"), _LOG_TAIL))
            seen.live = controller.live_state(own_path) if "slurmctld" in running else None
        seen.clock = (began, time.time())
        return seen

    def _explain(self, seen: Seen, conf: SlurmConf, own: Mapping[str, str]) -> None:
        """Add what explains a daemon that is down, or a node that is drained."""
        node = conf.nodes.get(seen.named or "") or own_node(conf, seen.hostname)
        if "slurmd" in self.daemons:
            seen.findings += check_programs(node_programs(conf.document), conf.get("SlurmdUser", "root"))
        if "slurmd" in self.daemons and node:
            seen.findings += check_devices(own, node.name)
            seen.measured["slurm_tmp_disk"] = tmp_disk_facts(node_path(conf.get("TmpFS", "/tmp"), node))
        if "slurmctld" in self.daemons:
            seen.findings += check_programs(controller_programs(conf.document), conf.get("SlurmUser", "root"))
        of_node = node_path(conf.get("SlurmdLogFile"), node) if node else ""
        logs = {"slurmctld": conf.get("SlurmctldLogFile"), "slurmd": of_node}
        seen.logs = {name: _last_words(name, logs[name]) for name in self.daemons if name not in seen.started}


def _last_words(unit: str, path: str) -> list[str] | None:
    """None if it was asked to stop. It logs to the journal until it has read where its log file is."""
    journal = run(["journalctl", f"--unit={unit}", "--lines=200", "--output=cat", "--quiet"]).stdout
    own = tail(path, _LOG_TAIL)
    lines = [line for line in (journal or own).splitlines() if ": Consumed " not in line]
    if lines and _STOPPED.search(lines[-1]):
        return None
    from_journal = decisive_lines(journal)
    fatal = any(line.startswith("fatal") for line in from_journal)
    return (from_journal if fatal or not own else decisive_lines(own))[-4:]


def _verified() -> float:
    """When an install last saw to it that this host's daemons had loaded their files, if one ever did."""
    with suppress(OSError, HostError):
        store = Store()
        return loaded.recorded(store) if store.state.settled else 0
    return 0


def _resolver() -> str:
    """The same on hosts that resolve other hosts' names alike."""
    lines = []
    for path in _RESOLVER_FILES:
        with suppress(OSError):
            lines += Path(path).read_text(errors="replace").splitlines()
    own = short_hostname()
    return files.digest(line for line in lines if not (line.startswith("127.") and own in line))


@dataclass(frozen=True)
class Probed:
    resolved: Mapping[str, str | None]
    ports: Sequence[str | None]
    accepts: Mapping[str, bool | None]
    accounts: Mapping[str, Mapping[str, int] | None]
    aliases: Sequence[str] = ()
    launched: Launched | None = None
    trips: Mapping[str, Trip] = field(default_factory=dict)


@dataclass(frozen=True)
class Probe(Step[Probed]):
    """Looks at the other hosts from here."""

    title, doing = "Try names, ports and credentials", "probing"
    module, reads_only, secret = "_doctor_step", True, True

    names: Sequence[str]
    family: int
    ports: Sequence[tuple[str, int, Sequence[str]]]
    """Each name or address with its port, and the addresses that it is known to have."""
    credentials: Mapping[str, str]
    munge_socket: str | None
    accounts: Sequence[str]
    aliases: bool
    launch: Launch | None = None
    trips: tuple[User, Sequence[str]] | None = None
    """This user sends a job to each of these clusters."""

    def run(self, context: Context) -> Probed:
        resolved = network.resolve(self.names, self.family)
        # Only an address that is known to be the cluster's is contacted, never just what a name leads to.
        places = [
            (address, port)
            if (address := network.literal(lookup) or resolved.get(lookup) or "") in allowed
            else None
            for lookup, port, allowed in self.ports
        ]
        answers = network.knock(filter(None, places))
        return Probed(
            resolved=resolved,
            ports=[answers[place] if place else None for place in places],
            accepts={host: auth.accepts(each, self.munge_socket) for host, each in self.credentials.items()},
            accounts={name: account(name) for name in self.accounts},
            aliases=network.own_aliases() if self.aliases else [],
            trips={name: round_trip(self.trips[0], name) for name in self.trips[1]} if self.trips else {},
            launched=launch(self.launch) if self.launch else None,
        )
