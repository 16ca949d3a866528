"""The two visits that the doctor pays each host. Both only read, and return plain data."""

from __future__ import annotations

import os
import re
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._canary.submission import lua_error, try_submission
from .._config import slurm_conf
from .._config.slurm_conf import SlurmConf
from .._deploy.daemons import logs_since, mark
from .._doctor import controller, files, munge
from .._doctor.launch import launch
from .._doctor.round_trip import round_trips
from .._host import network, processes
from .._host.commands import run
from .._host.installed import account
from .._host.logs import decisive_lines
from .._host.node import node_facts, tmp_disk_facts
from .._host.programs import check_programs, controller_programs, node_programs
from .._host.shell import HostError
from .._rules.hardware import node_path
from .._rules.validation import check_devices, own_node
from .._store.store import Store
from .step import Context, Step

Request = Mapping[str, Any]
Reply = dict[str, Any]

_SUBMISSION_SECONDS = 30
_LOG_TAIL = 2 << 20
_STOPPED = re.compile(r"^Stopped |Slurmd shutdown completing")
_RESOLVER_FILES = ("/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf")


def look(request: Request) -> Reply:
    """What the host is, has and runs. A controller adds its files and the cluster's live state."""
    began = time.time()
    running = processes.daemons()
    of_clients = files.clients_path()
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

    named = running["slurmd"].option("-N") if "slurmd" in running else None
    munge_socket = conf.options("AuthInfo").get("socket")
    credential, munge_problem = munge.make_credential(munge_socket)
    by_slurm = conf.get("AuthType").endswith("slurm")
    key = Path(own_path or "").with_name("slurm.key") if by_slurm else Path("/etc/munge/munge.key")
    reply: Reply = {
        "hostname": socket.gethostname(),
        "measured": node_facts(),
        "resolver": _resolver(),
        "started": {name: process.started for name, process in running.items()},
        "named": named,
        "listening": sorted(processes.listening_ports()),
        "ephemeral": processes.ephemeral_ports(),
        "configs": {reader: summaries[path] for reader, path in paths.items() if path in summaries},
        "munge_socket": munge_socket,
        "credential": credential,
        "munge_problem": munge_problem,
        "key": munge.fingerprint(key, request["run"]),
        "verified": _verified(),
        "logs": {},
        "findings": [],
    }
    marks = mark({"slurmctld": conf.get("SlurmctldLogFile")}) if "slurmctld" in request["daemons"] else {}
    if request["examine"]:
        _examine(reply, request["daemons"], conf, own)
    if request["examine"] and request["submit"] and own_path in folders:
        reply["submission"] = try_submission(_SUBMISSION_SECONDS)
    if "slurmctld" in request["daemons"] and request["examine"]:
        journal, log = logs_since(marks, "slurmctld")
        reply["lua_error"] = lua_error(f"{journal}\n{log}")
    if "slurmctld" in request["daemons"]:
        reply["files"] = own if own_path in folders else None
        reply["reconfigured"] = controller.last_reconfigure(_tail(conf.get("SlurmctldLogFile")))
        reply["live"] = controller.live_state(own_path) if "slurmctld" in running else None
    return {**reply, "clock": [began, time.time()]}


def _examine(reply: Reply, expected: list[str], conf: SlurmConf, own: Mapping[str, str]) -> None:
    """Add what explains a daemon that is down, or a node that is drained."""
    node = conf.nodes.get(reply["named"]) or own_node(conf, reply["hostname"])
    findings = []
    if "slurmd" in expected:
        findings += check_programs(node_programs(conf.document), conf.get("SlurmdUser", "root"))
    if "slurmd" in expected and node:
        findings += check_devices(own, node.name)
        reply["measured"]["slurm_tmp_disk"] = tmp_disk_facts(node_path(conf.get("TmpFS", "/tmp"), node))
    if "slurmctld" in expected:
        findings += check_programs(controller_programs(conf.document), conf.get("SlurmUser", "root"))
    reply["findings"] = [finding.as_dict() for finding in findings]
    logs = {
        "slurmctld": conf.get("SlurmctldLogFile"),
        "slurmd": node_path(conf.get("SlurmdLogFile"), node) if node else "",
    }
    reply["logs"] = {name: _last_words(name, logs[name]) for name in expected if name not in reply["started"]}


def _last_words(unit: str, path: str) -> list[str] | None:
    """None if it was asked to stop. It logs to the journal until it has read where its log file is."""
    journal = run(["journalctl", f"--unit={unit}", "--lines=200", "--output=cat", "--quiet"]).stdout
    own = _tail(path)
    lines = [line for line in (journal or own).splitlines() if ": Consumed " not in line]
    if lines and _STOPPED.search(lines[-1]):
        return None
    from_journal = decisive_lines(journal)
    fatal = any(line.startswith("fatal") for line in from_journal)
    return (from_journal if fatal or not own else decisive_lines(own))[-4:]


def _tail(path: str) -> str:
    with suppress(OSError), open(path, "rb") as log:
        log.seek(max(os.path.getsize(path) - _LOG_TAIL, 0))
        return log.read().decode(errors="replace")
    return ""


def _verified() -> float:
    """When an install last saw to it that this host's daemons had loaded their files, if one ever did."""
    with suppress(OSError, HostError):
        store = Store()
        return (store.folder / "state.json").stat().st_mtime if store.state.settled else 0
    return 0


def _resolver() -> str:
    """The same on hosts that resolve other hosts' names alike."""
    lines = []
    for path in _RESOLVER_FILES:
        with suppress(OSError):
            lines += Path(path).read_text(errors="replace").splitlines()
    own = socket.gethostname().partition(".")[0]
    return files.digest(line for line in lines if not (line.startswith("127.") and own in line))


def probe(request: Request) -> Reply:
    """Look at the other hosts from here."""
    resolved = network.resolve(request["names"], request["family"])
    # Only an address that is known to be the cluster's is contacted, never just what a name leads to.
    places = [
        (address, port)
        if (address := network.literal(lookup) or resolved.get(lookup) or "") in allowed
        else None
        for lookup, port, allowed in request["ports"]
    ]
    answers = network.knock(filter(None, places))
    credentials = request["credentials"].items()
    return {
        "resolved": resolved,
        "ports": [answers[place] if place else None for place in places],
        "accepts": {host: munge.accepts(each, request["munge_socket"]) for host, each in credentials},
        "accounts": {name: account(name) for name in request["accounts"]},
        "aliases": network.own_aliases() if request["aliases"] else [],
        "round_trips": round_trips(request["round_trips"]) if request.get("round_trips") else {},
        "launch": launch(request["launch"]) if request["launch"] else None,
    }


@dataclass(frozen=True)
class Look(Step[Reply]):
    title, doing = "Read the host's state", "looking"
    module, reads_only, secret = "_doctor_step", True, True

    daemons: Sequence[str]
    examine: bool
    submit: bool

    def run(self, context: Context) -> Reply:
        return look({**vars(self), "run": context.run})


@dataclass(frozen=True)
class Probe(Step[Reply]):
    title, doing = "Try names, ports and credentials", "probing"
    module, reads_only, secret = "_doctor_step", True, True

    request: Request

    def run(self, context: Context) -> Reply:
        return probe(self.request)
