"""The control node's side of `install`, `preflight` and `doctor`, with hosts that are only played.

The real workflows run in a real session. What hosts would answer is made up here.
"""

import gc
import os
import pickle
import re
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from ansible_collections.slurmwright.cluster.plugins.module_utils import _wire
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import fold_sorted
from ansible_collections.slurmwright.cluster.plugins.module_utils._doctor.controller import (
    ControllerState,
    LiveNode,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._doctor.files import Summary
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.auth import MUNGE
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.surroundings import Surroundings
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job, Live, NodeStatus
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.controller import Started
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.diagnosis import Probed, Seen
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.holding import Held
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.reading import Deployment, Stored
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.staging import Staged
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Failure
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.survey import Measured, Status
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.trying import Tried
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.verifying import Verified
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import fingerprints
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Manifest, State
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import UNFINISHED, Session
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.doctor import doctor
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.install import (
    install_all,
    runs_of,
)
from tests import inventories, playing
from tests.benchmarks import site

VERSION = f"{site.VERSION}.5"
SLURM_CONF = "/etc/slurm/slurm.conf"
_ACCOUNTS = {"slurm": {"uid": 64030, "gid": 64030}, "munge": {"uid": 64031, "gid": 64031}}
_PROGRAMS = {name: f"/usr/sbin/{name}" for name in ("slurmctld", "slurmd", "scontrol", "munged")}
_PLUGINS = ["cgroup_v1", "cgroup_v2", "job_container_tmpfs", "job_submit_lua", "mpi_pmi2", "mpi_pmix"]
_DISK = {"responds": True, "exists": True, "mount_point": "/", "fstype": "ext4", "networked": False}


def name_of(step):
    """take_lock for a TakeLock."""
    return re.sub(r"\B([A-Z])", r"_\1", type(step).__name__).lower()


@contextmanager
def seldom_collecting():
    """As in the process of a workflow."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class Generation:
    """What a host keeps of one `Stage`."""

    def __init__(self, step):
        self.files, self.meta = step.files, step.meta
        key = step.files.get(MUNGE.key) or step.files["/etc/slurm/slurm.key"]
        self.fingerprints, self.key = fingerprints(step.files), key.content

    @property
    def config(self):
        return {
            name: self.files[f"/etc/slurm/{name}"].content.decode() for name in self.meta["bundle"]["config"]
        }


class Hosts:
    """Sound hosts that have Slurm's packages. Each step has a method, with its reply or a Failure."""

    def __init__(self, members):
        self.nodes = {node.name: node for node in members}
        self.address = {site.CONTROLLER: site.CONTROLLER_ADDRESS, **{n.name: n.address for n in members}}
        self.staged, self.current, self.history = {}, {}, []
        self._generations = {}
        self.node_list = cache(lambda: fold_sorted(self.nodes))

    def take(self, host, step, context):
        self.context = context
        reply = getattr(self, name_of(step))(host, step)
        return Answer(failure=reply) if isinstance(reply, Failure) else Answer(reply)

    def facts(self, host):
        node = self.nodes.get(host)
        kind = node.hardware if node else next(iter(self.nodes.values())).hardware
        memory = (node or kind).memory
        return {
            **inventories.facts(host, self.address[host], memory, kind.sockets, kind.cores, kind.threads),
            "slurm_tmp_disk": {"path": "/tmp", "total_mb": 900_000},
            "slurm_gpus": [],
            "slurm_cgroup": {"mode": "v2", "controllers": ["cpu", "cpuset", "io", "memory", "pids"]},
            "slurm_installed": {
                "version": VERSION,
                "available_version": None,
                "programs": _PROGRAMS,
                "accounts": _ACCOUNTS,
                "os_family": "Debian",
                "plugins": _PLUGINS,
                "pmix": True,
                "pmix_problem": None,
            },
        }

    def live(self, host):
        """Each node runs a job."""
        return Live(
            {name: NodeStatus(name, "MIXED", True) for name in self.nodes},
            [Job(str(id_), "alice", "RUNNING", "batch", name) for id_, name in enumerate(self.nodes)],
        )

    def survey(self, host, step):
        current = self.current.get(host)
        services = current.meta["services"] if current else []
        surroundings = Surroundings(
            storage=dict.fromkeys(step.paths, _DISK),
            packages=dict.fromkeys(("slurmd", "slurm-client", "munge"), f"{VERSION}-4"),
            platform="debian-13-x86_64",
        )
        files, identity = (current.fingerprints, current.meta["identity"]) if current else ({}, "")
        return Measured(
            self.facts(host), surroundings, Status(files, [], identity, True, services, services, {})
        )

    def read_deployment(self, host, step):
        current, numbers = self.current.get(host), list(range(1, len(self.history) + 1))
        kept = {
            number: Stored(
                Manifest("install", "2026-01-01T00:00:00Z", each.fingerprints, each.meta),
                each.config,
                each.key,
            )
            for number, each in list(zip(numbers, self.history))[-2:]
        }
        settings = {"ClusterName": "bench", "MinJobAge": "300 sec", "PreemptType": "(null)"}
        return Deployment(
            config=current.config if current else {},
            key=current.key if current else b"",
            state=State(current=len(numbers) or None, history=numbers),
            generations=kept,
            serial=len(numbers),
            digest=current.files[SLURM_CONF].digest if current else "",
            version=VERSION,
            accounts=_ACCOUNTS,
            running=bool(current),
            live=replace(self.live(host), settings=settings) if current else None,
        )

    def try_files(self, host, step):
        return Tried()

    def stage(self, host, step):
        if not self.context.dry:
            identity = step.meta["identity"]
            if identity not in self._generations:
                self._generations[identity] = Generation(step)
            self.staged[host] = self._generations[identity]
        return Staged([])

    def hold(self, host, step):
        return Held(live=self.live(host) if step.acting else None)

    def switch(self, host, step):
        self.current[host] = self.staged[host]

    def start_controller(self, host, step):
        return Started(reconfigured=True)

    def reload(self, host, step):
        return {}

    def verify(self, host, step):
        return Verified(self.live(host))

    def settle(self, host, step):
        if host == site.CONTROLLER and self.current.get(host) is self.staged[host]:
            self.history.append(self.current[host])
        return len(self.history)

    def take_lock(self, host, step):
        return None

    confirm_lock = still_controller = stop_controller = release = release_lock = take_lock

    def look(self, host, step):
        daemon, port = ("slurmd", 6818) if host in self.nodes else ("slurmctld", 6817)
        summary = Summary(SLURM_CONF, False, "t", "m", 10, self.node_list())
        seen = Seen(
            hostname=host,
            measured=self.facts(host),
            clock=(time.time(), time.time()),
            resolver="alike",
            started={daemon: 100},
            listening=[22, port],
            ephemeral=[32768, 60999],
            configs=dict.fromkeys((daemon, "clients"), summary),
            credential=host,
            key="alike",
        )
        if host in self.nodes:
            return seen
        nodes = [
            LiveNode(NodeStatus(name, "MIXED", True), self.address[name], name, 6818, VERSION, ["batch"])
            for name in self.nodes
        ]
        live = ControllerState(version=VERSION, nodes=nodes, partitions={"batch": "UP"})
        return replace(seen, texts=self.current[host].config, reconfigured=50, live=live)

    def probe(self, host, step):
        return Probed(
            resolved={name: self.address.get(name) for name in step.names},
            ports=["open"] * len(step.ports),
            accepts=dict.fromkeys(step.credentials, True),
            accounts={name: _ACCOUNTS[name] for name in step.accounts},
        )


class _Measured(Session):
    """It counts its own CPU time, and what it holds at the end of each step."""

    seconds = stored = 0

    def _move_on(self, turn):
        if self._started and self._taken_by in ("", turn):
            return
        self.stored = max(self.stored, len(pickle.dumps((self._round, self._answers))))
        self._timed(super()._move_on, turn)

    def answer(self, host, answer):
        self._timed(super().answer, host, answer)

    def _timed(self, work, *arguments):
        start = time.process_time()
        work(*arguments)
        self.seconds += time.process_time() - start


class Rehearsal:
    """Plays one playbook after another on the same hosts. The counts are those of the latest."""

    def __init__(self, members, hosts=Hosts):
        self.members, self.hosts = members, hosts(members)

    def cluster(self, **variables):
        groups = {group: [node.name for node in own] for group, own in site.by_hardware(self.members).items()}
        (cluster,), findings = inventories.read(
            {node.name: {"slurm_switch": node.leaf} for node in self.members},
            {**groups, "slurm_controller": [site.CONTROLLER]},
            **{**site.cluster_variables(self.members), **variables},
        )
        assert not findings
        return cluster

    def play(self, mode="install", **variables):
        """Returns the run as it is reported."""
        cluster = self.cluster(**variables)
        runs = runs_of([cluster], mode, cluster.hosts)
        self._play(install_all(runs, os.getpid()), cluster)
        return runs[0]

    def doctor(self):
        """Returns the findings."""
        cluster = self.cluster()
        self._play(doctor([cluster], cluster.hosts, False), cluster)
        return self.report.findings

    def _play(self, flow, cluster):
        self.orders = {}
        """By step, the last compute host's."""
        self._requests, session = {}, _Measured(flow, site.CONTROLLER)
        with seldom_collecting():
            self.report, _ = playing.play(session, cluster.hosts, self._take)
        assert UNFINISHED.name not in {each.rule for each in self.report.findings}, self.report.findings
        self.seconds, self.stored = session.seconds, session.stored

    def _take(self, host, step, context):
        if host in self.hosts.nodes:
            self.orders[name_of(step)], self._requests[name_of(step)] = step, [step, context]
        return self.hosts.take(host, step, context)

    @property
    def sent(self):
        """The bytes of all orders to one compute host."""
        return sum(len(_wire.dumps(request)) for request in self._requests.values())
