"""Trying and rehearsing new files on the real slurmctld, and finding out which other daemons answer."""

from __future__ import annotations

import socket
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from .._deploy.clients import answering_client
from .._deploy.daemons import calls
from .._findings import Finding, errors, without
from .._host import network
from .._host.installation import current as here
from .._rehearsal.outcome import Outcome
from .._rehearsal.rehearsal import Script, rehearse
from .._store.store import Store
from .._trial.trial import trial_start
from .step import Context, Step

Place = tuple[str, int]


@dataclass
class Tried:
    findings: list[Finding] = field(default_factory=list)
    rehearsal: Outcome | None = None
    alive: Sequence[str] = ()
    peers: Mapping[str, str] = field(default_factory=dict)
    """How each answered."""
    connected: Sequence[str] = ()
    """The peers to which slurmctld holds a connection."""


@dataclass(frozen=True)
class TryFiles(Step[Tried]):
    title, doing = "Try the new files on the real slurmctld", "trying the new files"
    module, reads_only = "_controller_step", True

    files: Mapping[str, str] | None
    """Without files there is no trial start."""
    absent: Sequence[str]
    expected: Sequence[str]
    renaming: bool
    script: Script | None
    answers: bool
    """Whether a controller did when the run read the queue."""
    ignored: Collection[str]
    nodes: Mapping[str, Place]
    """Where the slurmd of hosts that the run leaves out would listen."""
    peers: Mapping[str, Place]

    def run(self, context: Context) -> Tried:
        reply = Tried()
        if self.files:
            reply.findings = trial_start(
                self.files,
                conf_dir=here.config_dir,
                absent=self.absent,
                expected=self.expected,
                renaming=self.renaming,
                installing=True,
            ).findings
        if self.script and not errors(without(reply.findings, self.ignored)):
            client = answering_client(Store()) if self.answers else None
            reply.rehearsal = rehearse(self.script, here.config_dir, client)
        with ThreadPoolExecutor(128) as pool:
            listening = pool.map(listens, self.nodes.values())
        reply.alive = [name for name, alive in zip(self.nodes, listening) if alive]
        reply.peers = {name: _way_to(*place) for name, place in self.peers.items()}
        reply.connected = [name for name, (_, port) in self.peers.items() if calls("slurmctld", port)]
        return reply


def _way_to(name: str, port: int) -> str:
    address = network.literal(name) or network.resolve([name], socket.AF_UNSPEC).get(name)
    return network.knock([(address, port)])[address, port] if address else "the name does not resolve"


def listens(place: Place) -> bool:
    try:
        socket.create_connection(place, timeout=2).close()
    except OSError:
        return False
    return True
