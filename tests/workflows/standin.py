"""A stand-in for systemd, munge and Slurm 24.11, as far as the steps of a change talk to them.

A daemon knows only the files that it read when it last started or reloaded. The scenarios judge whether
real daemons behave so.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import expand

VERSION = "24.11.5"
SLURM_CONF, KEY = "/etc/slurm/slurm.conf", "/etc/munge/munge.key"
PROGRAMS = {
    "slurm-client": "scontrol sbatch srun",
    "munge": "munged",
    "slurmctld": "slurmctld",
    "slurmd": "slurmd",
}
_PIDS = count(2**22 + 1)  # Linux gives no process such a number.


class Refusal(Exception):
    """What a command says as it exits with 1."""


@cache
def parse(text):
    return slurm_conf.read({"slurm.conf": text})


@dataclass
class Daemon:
    pid: int
    loaded: str | bytes


@dataclass
class Job:
    node: str
    partition: str = "batch"
    state: str = "RUNNING"


@dataclass
class Slurm:
    """What the controllers of one cluster share."""

    machines: dict = field(default_factory=dict)
    jobs: dict = field(default_factory=dict)
    drains: dict = field(default_factory=dict)
    partitions: dict = field(default_factory=dict)
    reservations: set = field(default_factory=set)
    takeovers: list = field(default_factory=list)
    """The backups that were left in charge by a stop."""
    deadly: str = "no such text"
    """slurmctld kills every job as it loads a slurm.conf with this in it."""

    @property
    def acting(self):
        return next((each for each in self.machines.values() if "slurmctld" in each.running), None)

    def load(self, machine):
        text = machine.running["slurmctld"].loaded
        conf = parse(text)
        for name in ("clustername", "job_state"):
            Path(conf.get("StateSaveLocation"), name).write_text(conf.get("ClusterName"))
        self.partitions = {name: each.get("State", "UP") for name, each in conf.partitions.items()}
        for job in self.jobs.values():
            if self.deadly in text or job.node not in conf.nodes or job.partition not in conf.partitions:
                job.state = "NODE_FAIL"

    def hears(self, name):
        node = self.machines.get(name)
        if not node or "slurmd" not in node.running:
            return False
        own, ours = parse(node.running["slurmd"].loaded), parse(self.acting.running["slurmctld"].loaded)
        return node.reaches(self.acting, own) and own.get("SlurmdPort") == ours.get("SlurmdPort")

    def show_node(self, name):
        busy = any(job.node == name and job.state == "RUNNING" for job in self.jobs.values())
        state = ["MIXED" if busy else "IDLE", *["DRAIN"] * (name in self.drains)]
        state += ["NOT_RESPONDING"] * (not self.hears(name))
        reason = f"   Reason={self.drains[name]} [root@2026-01-01T00:00:00]\n" if name in self.drains else ""
        return f"NodeName={name} \n   State={'+'.join(state)}\n   SlurmdStartTime=2026-01-01\n{reason}"


@dataclass(eq=False)
class Machine:
    """Each program is the method of its name."""

    name: str
    root: Path
    slurm: Slurm
    packages: set = field(default_factory=set)
    accounts: dict = field(default_factory=lambda: {"root": 0})
    running: dict = field(default_factory=dict)
    enabled: set = field(default_factory=set)
    refuses: str = "no such text"
    """Its Slurm daemons die of a slurm.conf with this in it."""

    def place(self, path):
        return Path(path) if Path(path).is_relative_to(self.root) else self.root / path.lstrip("/")

    def has(self, program):
        return any(program in PROGRAMS[each].split() for each in self.packages)

    def execute(self, argv, conf_path):
        program = Path(argv[0]).name.replace("-", "_")
        if argv[1:] == ["-V"]:
            return f"slurm {VERSION}\n"
        self._conf_path = conf_path or SLURM_CONF
        return getattr(self, program)(*argv[1:]) or ""

    def start(self, name):
        place = self.place(KEY if name == "munge" else SLURM_CONF)
        self.running.pop(name, None)
        if not place.exists() or (name != "munge" and self.refuses in place.read_text()):
            return
        self.running[name] = Daemon(next(_PIDS), place.read_bytes() if name == "munge" else place.read_text())
        if name == "slurmctld" and self.slurm.acting is self:
            self.slurm.load(self)

    def stop(self, name):
        in_charge = name == "slurmctld" and self.slurm.acting is self
        self.running.pop(name, None)
        if in_charge and self.slurm.acting:
            self.slurm.takeovers.append(self.slurm.acting.name)

    def reaches(self, controller, conf):
        if not all(name in each.running for each, name in ((self, "munge"), (controller, "munge"))):
            return False
        return (
            "slurmctld" in controller.running
            and self.running["munge"].loaded == controller.running["munge"].loaded
            and conf.get("SlurmctldPort")
            == parse(controller.running["slurmctld"].loaded).get("SlurmctldPort")
        )

    def systemctl(self, verb, *arguments):
        names = [each.removesuffix(".service") for each in arguments if not each.startswith("-")]
        if verb == "show":
            return "\n".join(map(self._show_unit, names))
        assert verb in ("enable", "disable", "stop", "restart", "daemon-reload", "reset-failed"), verb
        for name in names:
            if verb in ("enable", "disable"):
                (self.enabled.add if verb == "enable" else self.enabled.discard)(name)
            if verb == "stop" or "--now" in arguments:
                self.stop(name)
            if verb == "restart":
                self.start(name)
                if name not in self.running:
                    raise Refusal(f"Job for {name}.service failed")
        return ""

    def _show_unit(self, name):
        daemon = self.running.get(name)
        return (
            f"ActiveState={'active' if daemon else 'inactive'}\nMainPID={daemon.pid if daemon else 0}\n"
            f"UnitFileState={'enabled' if name in self.enabled else 'disabled'}\n"
            f"FragmentPath={f'/lib/systemd/system/{name}.service' * (name in self.packages)}\n"
        )

    def dpkg_query(self, *arguments):
        return "".join(f"installed {name} {VERSION}-4\n" for name in self.packages)

    def apt_cache(self, *arguments):
        return f"  Candidate: {VERSION}-4\n"

    def journalctl(self, *arguments):
        return ""

    sh = bash = journalctl  # They are asked only to parse a script.

    def munge(self, *arguments):
        if "munge" not in self.running:
            raise Refusal("Failed to access the socket")
        return "MUNGE:credential"

    unmunge = munge

    def _controller(self):
        conf, acting = parse(self.place(self._conf_path).read_text()), self.slurm.acting
        if not acting or not self.reaches(acting, conf):
            raise Refusal("Unable to contact slurm controller (connect failure)")
        return acting

    def sbatch(self, *arguments):
        self._controller()

    def srun(self, *arguments):
        if "slurmd" not in self.running:
            raise Refusal("srun: error: Task launch failed: Communication failure")
        return f"{arguments[-1]}\n"

    def squeue(self, *options):
        self._controller()
        (form,) = (each.removeprefix("--Format=") for each in options if each.startswith("--Format="))
        rows = (
            {
                "JobID": id_,
                "UserName": "alice",
                "State": job.state,
                "Partition": job.partition,
                "NodeList": job.node,
            }
            for id_, job in self.slurm.jobs.items()
            if job.state == "RUNNING" or "--states=all" in options
        )
        fields = [each.split(":") for each in form.split(",")]
        return "".join("".join(row.get(name, "") + end for name, end in fields) + "\n" for row in rows)

    def scontrol(self, *arguments):
        slurm, words = self.slurm, [each for each in arguments if not each.startswith("--")]
        if words == ["ping"]:
            conf = parse(self.place(self._conf_path).read_text())
            up = {each.name: self.reaches(slurm.machines[each.name], conf) for each in conf.controllers}
            return "".join(f"Slurmctld(any) at {name} is {'UP' if up[name] else 'DOWN'}\n" for name in up)
        acting = self._controller()
        text = acting.running["slurmctld"].loaded
        conf, given = parse(text), dict(each.split("=", 1) for each in words if "=" in each)
        if words[0] == "show":
            return self._show(words[1], conf, text == self.place(self._conf_path).read_text())
        if words == ["reconfigure"]:
            self._reconfigure(acting)
        elif "ReservationName" in given:
            (slurm.reservations.add if words[0] == "create" else slurm.reservations.remove)(
                given["ReservationName"]
            )
        elif "PartitionName" in given:
            slurm.partitions[given["PartitionName"]] = given["State"]
        else:
            for name in expand(given["NodeName"]):
                slurm.drains.pop(name, None)
                slurm.drains.update({name: given["Reason"]} if given["State"] == "DRAIN" else {})
        return ""

    def _reconfigure(self, acting):
        if acting.refuses in acting.place(SLURM_CONF).read_text():
            raise Refusal("slurm_reconfigure error: Invalid argument")
        told = [each for name, each in self.slurm.machines.items() if self.slurm.hears(name)]
        acting.start("slurmctld")
        for node in told:
            node.start("slurmd")

    def _show(self, what, conf, same_file):
        slurm = self.slurm
        if what == "config":
            keys = ("ClusterName", "SlurmUser", "SlurmctldPort", "StateSaveLocation", "SlurmdSpoolDir")
            values = {key: conf.get(key) for key in keys} | {
                "HASH_VAL": "Match" if same_file else "Different"
            }
            return "".join(f"{key} = {value}\n" for key, value in values.items())
        if what == "partitions":
            return "".join(
                f"PartitionName={name} State={each} TotalNodes=2\n" for name, each in slurm.partitions.items()
            )
        if what == "reservations":
            return "".join(f"ReservationName={name} StartTime=0 EndTime=0\n" for name in slurm.reservations)
        assert re.fullmatch("nodes?", what), what
        return "".join(map(slurm.show_node, conf.nodes))
