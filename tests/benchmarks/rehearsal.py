"""The control node's side of `install`, `preflight` and `doctor`, with hosts that are only played.

The real conductor and mailbox run as the actions run them. What hosts would answer is made up here.
"""

import json
import os
import time
from collections import Counter
from contextlib import contextmanager
from functools import cache

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.mailbox import Mailbox

from ansible_collections.slurmwright.cluster.plugins.action import _examine
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import fold_sorted
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import (
    MUNGE_KEY,
    File,
    fingerprints,
)
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._collector import seldom_collecting
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor import examination
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor.picture import Picture
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows import conductor
from tests import inventories
from tests.benchmarks import site

VERSION = f"{site.VERSION}.5"
SLURM_CONF = "/etc/slurm/slurm.conf"
_ACCOUNTS = {"slurm": {"uid": 64030, "gid": 64030}, "munge": {"uid": 64031, "gid": 64031}}
_PROGRAMS = {name: f"/usr/sbin/{name}" for name in ("slurmctld", "slurmd", "scontrol", "munged")}
_PLUGINS = ["cgroup_v1", "cgroup_v2", "job_container_tmpfs", "job_submit_lua", "mpi_pmi2", "mpi_pmix"]
_DISK = {"responds": True, "exists": True, "mount_point": "/", "fstype": "ext4", "networked": False}


class Generation:
    """What a host keeps of one `stage`."""

    def __init__(self, order):
        self.files = {path: File.unpack(packed) for path, packed in order["files"].items()}
        self.fingerprints, self.meta = fingerprints(self.files), order["meta"]
        self.key = order["files"][MUNGE_KEY]["content"]

    @property
    def config(self):
        return {
            name: self.files[f"/etc/slurm/{name}"].content.decode() for name in self.meta["bundle"]["config"]
        }


class Hosts:
    """Sound hosts that have Slurm's packages. Each method answers the step of its name."""

    def __init__(self, members):
        self.nodes = {node.name: node for node in members}
        self.address = {site.CONTROLLER: site.CONTROLLER_ADDRESS, **{n.name: n.address for n in members}}
        self.staged, self.current, self.history = {}, {}, []
        self._generations = {}
        self.node_list = cache(lambda: fold_sorted(self.nodes))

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

    def lock(self, host, order):
        return {"rival": None}

    def survey(self, host, order):
        current = self.current.get(host)
        services = current.meta["services"] if current else []
        found = {
            "storage": dict.fromkeys(order["paths"], _DISK),
            "login_tmpdir": None,
            "packages": dict.fromkeys(("slurmd", "slurm-client", "munge"), f"{VERSION}-4"),
            "platform": "debian-13-x86_64",
            "compiled_config_dir": None,
            "build": None,
            "found": {"units": {}, "daemons": {}, "key_instead": None, "shared": False, "essences": None},
        }
        status = {
            "files": current.fingerprints if current else {},
            "edited": [],
            "identity": current.meta["identity"] if current else "",
            "settled": True,
            "running": services,
            "enabled": services,
            "fetched": {},
        }
        return {"facts": self.facts(host), "survey": found, "status": status}

    def read(self, host, order):
        current, numbers = self.current.get(host), list(range(1, len(self.history) + 1))
        kept = {
            number: {
                "origin": "install",
                "record": each.meta["bundle"],
                "config": each.config,
                "key": each.key,
            }
            for number, each in list(zip(numbers, self.history))[-2:]
        }
        settings = {"ClusterName": "bench", "MinJobAge": "300 sec", "PreemptType": "(null)"}
        return {
            "config": current.config if current else {},
            "key": current.key if current else "",
            "edited": [],
            "state": {"current": len(numbers) or None, "history": numbers, "settled": True, "journal": {}},
            "generations": kept,
            "serial": len(numbers),
            "digest": current.files[SLURM_CONF].digest if current else "",
            "version": VERSION,
            "accounts": _ACCOUNTS,
            "running": bool(current),
            "live": {**self.verify(host, order), "settings": settings} if current else None,
        }

    def examine(self, host, order):
        return {"findings": [], "tried": True, "alive": [], "connected": []}

    def stage(self, host, order):
        if not order["dry"]:
            identity = order["meta"]["identity"]
            if identity not in self._generations:
                self._generations[identity] = Generation(order)
            self.staged[host] = self._generations[identity]
        return {"findings": []}

    def hold(self, host, order):
        return {"unshared": [], **(self.verify(host, order) if order["acting"] else {})}

    def switch(self, host, order):
        self.current[host] = self.staged[host]
        return {}

    def start(self, host, order):
        return {"reconfigured": True}

    def verify(self, host, order):
        """Each node runs a job."""
        return {
            "nodes": [(name, "MIXED", True, "", "") for name in self.nodes],
            "jobs": [
                (str(id_), "alice", "RUNNING", "batch", name, "") for id_, name in enumerate(self.nodes)
            ],
        }

    def settle(self, host, order):
        if host == site.CONTROLLER and self.current.get(host) is self.staged[host]:
            self.history.append(self.current[host])
        return {"generation": len(self.history)}

    def stop(self, host, order):
        return {}

    reload = release = unlock = stop

    def look(self, host, order):
        daemon, port = ("slurmd", 6818) if host in self.nodes else ("slurmctld", 6817)
        summary = {"path": SLURM_CONF, "fetched": False, "text": "t", "meaning": "m", "changed": 10}
        reply = {
            "hostname": host,
            "measured": self.facts(host),
            "resolver": "alike",
            "started": {daemon: 100},
            "named": None,
            "listening": [22, port],
            "ephemeral": [32768, 60999],
            "configs": {reader: {**summary, "nodes": self.node_list()} for reader in (daemon, "clients")},
            "munge_socket": None,
            "credential": host,
            "munge_problem": "",
            "key": "alike",
            "verified": 0,
            "logs": {},
            "findings": [],
            "clock": [1000.2, 1000.4],
            "sent": 1000,
            "received": 1001,
        }
        if host in self.nodes:
            return reply
        nodes = [
            {
                "status": {"name": name, "state": "MIXED", "registered": True},
                "address": self.address[name],
                "hostname": name,
                "port": 6818,
                "version": VERSION,
                "partitions": ["batch"],
            }
            for name in self.nodes
        ]
        live = {"version": VERSION, "file_is_loaded": True, "partitions": {"batch": "UP"}, "nodes": nodes}
        return {**reply, "files": self.current[host].config, "reconfigured": 50, "live": live}

    def probe(self, host, order):
        return {
            "resolved": {name: self.address.get(name) for name in order["names"]},
            "ports": ["open"] * len(order["ports"]),
            "accepts": dict.fromkeys(order["credentials"], True),
            "accounts": {name: _ACCOUNTS[name] for name in order["accounts"]},
            "aliases": [],
            "launch": None,
        }


class Rehearsal:
    """Plays one playbook after another on the same hosts. The counts are those of the latest."""

    def __init__(self, folder, members, hosts=Hosts):
        self.folder, self.members, self.hosts = folder, members, hosts(members)
        self.mailbox = Mailbox(str(folder))

    def _begin(self, variables):
        self.seconds = Counter()
        """The conductor's CPU time, by the step that it follows."""
        self.orders = {}
        """By step, the last compute host's order."""
        self.stored = 0
        """The most bytes that the mailbox held."""
        self.news = []
        groups = {group: [node.name for node in own] for group, own in site.by_hardware(self.members).items()}
        (cluster,), findings = inventories.read(
            {node.name: {"slurm_switch": node.leaf} for node in self.members},
            {**groups, "slurm_controller": [site.CONTROLLER]},
            **{**site.cluster_variables(self.members), **variables},
        )
        assert not findings
        self.mailbox.reset()
        return cluster

    @contextmanager
    def _timed(self, step):
        start = time.process_time()
        with seldom_collecting():
            yield
        self.seconds[step] += time.process_time() - start

    def _visit(self, step):
        for host in self.mailbox.hosts(step):
            order = self.mailbox.order(step, host)
            if host in self.hosts.nodes:
                self.orders[step] = order
            self.mailbox.answer(step, host, getattr(self.hosts, step)(host, order))
        files = (os.lstat(os.path.join(at, name)) for at, _, names in os.walk(self.folder) for name in names)
        self.stored = max(self.stored, sum({each.st_ino: each.st_size for each in files}.values()))

    @property
    def sent(self):
        """The bytes of all orders to one compute host."""
        return sum(len(json.dumps(order)) for order in self.orders.values())

    def play(self, mode="install", **variables):
        """Returns the run as it is reported."""
        cluster = self._begin(variables)
        with self._timed("begin"):
            runs = conductor.begin(self.mailbox, [cluster], cluster.hosts, mode, mode == "preflight", 0)
            self.mailbox.save(runs)
        while step := runs[0].awaiting:
            self._visit(step)
            del runs
            with self._timed(step):
                runs = self.mailbox.load()
                conductor.advance(self.mailbox, runs, step)
                self.news += runs[0].news
                runs[0].news, runs[0].diff = [], []
                self.mailbox.save(runs)
        if mode == "preflight" and runs[0].target:
            runs[0].findings += self._examine(_examine._planned(runs[0]))
        return runs[0]

    def doctor(self):
        """Returns the findings."""
        cluster = self._begin({})
        return self._examine(Picture(cluster, frozenset(cluster.hosts)))

    def _examine(self, picture):
        desk = _examine._Desk(self.mailbox, Mailbox(str(self.folder), "notes"))
        with self._timed("begin"):
            _examine._begin(desk, [picture])
        self._visit("look")
        with self._timed("look"):
            _examine._after_look(desk)
        self._visit("probe")
        with self._timed("probe"):
            (_, (picture,)), replies = desk.notes.load(), desk.collect("probe")
            examination.after_probe(picture, replies)
            return examination.judge(picture)
