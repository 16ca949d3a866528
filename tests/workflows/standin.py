"""A stand-in for systemd, munge and Slurm 24.11, as far as the steps of a change talk to them.

A daemon knows only the files that it read when it last started or reloaded. The scenarios judge whether
real daemons behave so.
"""

import base64
import json
import re
import struct
import time
from dataclasses import astuple, dataclass, field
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
    "sackd": "sackd",
}
HEADER = struct.Struct(">I17sHQI")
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
    version: str = VERSION
    keys: tuple = ()
    """Those of auth/slurm. It signs with the first."""
    names_key: bool = False

    def accepts(self, other):
        return other.keys[0] in (self.keys if other.names_key else self.keys[:1])


@dataclass
class Job:
    node: str
    partition: str = "batch"
    state: str = "RUNNING"
    held: bool = False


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
    """slurmctld kills every job as it loads a slurm.conf with this in it, or in this version."""
    imagined: bool = False
    recovers: bool = False
    """Whether a slurmctld that starts knows only the jobs in its saved state, and not all of `jobs`."""
    next_job: int = 1
    saves: int = 0

    @property
    def acting(self):
        return next((each for each in self.machines.values() if "slurmctld" in each.running), None)

    def load(self, machine):
        text = machine.running["slurmctld"].loaded
        conf = parse(text)
        if self.recovers:
            self._recover(Path(conf.get("StateSaveLocation"), "job_state"))
        self.save(machine)
        Path(conf.get("StateSaveLocation"), "node_state").write_text(machine.version)
        self.partitions = {name: each.get("State", "UP") for name, each in conf.partitions.items()}
        # What it does to jobs where no node can hear it is gone with the state that it saves.
        self.imagined = self.deadly == machine.version
        for job in () if "MinJobAge=0" in text else self.jobs.values():
            if (
                self.imagined
                or self.deadly in text
                or job.node not in conf.nodes
                or job.partition not in conf.partitions
            ):
                job.state = "NODE_FAIL"

    def save(self, machine):
        conf = parse(machine.running["slurmctld"].loaded)
        folder, self.saves = Path(conf.get("StateSaveLocation")), max(self.saves + 1, int(time.time()))
        header = HEADER.pack(17, b"PROTOCOL_VERSION", 42 << 8, self.saves, self.next_job)
        jobs = json.dumps({name: astuple(job) for name, job in self.jobs.items()})
        (folder / "clustername").write_text(conf.get("ClusterName"))
        (folder / "job_state").write_bytes(header + jobs.encode())

    def _recover(self, place):
        content = place.read_bytes() if place.exists() else HEADER.pack(0, b"", 0, 0, 1) + b"{}"
        self.next_job = HEADER.unpack_from(content)[-1]
        self.jobs = {name: Job(*each) for name, each in json.loads(content[HEADER.size :]).items()}

    def hears(self, name):
        node = self.machines.get(name)
        if not node or "slurmd" not in node.running:
            return False
        own, ours = parse(node.running["slurmd"].loaded), parse(self.acting.running["slurmctld"].loaded)
        in_order = node.running["slurmd"].version <= self.acting.running["slurmctld"].version
        return in_order and node.reaches(self.acting, own) and own.get("SlurmdPort") == ours.get("SlurmdPort")

    def show_node(self, name):
        busy = any(job.node == name and job.state == "RUNNING" for job in self.jobs.values())
        state = ["MIXED" if busy else "IDLE", *["DRAIN"] * (name in self.drains)]
        state += ["NOT_RESPONDING"] * (not self.hears(name))
        reason = f"   Reason={self.drains[name]} [root@2026-01-01T00:00:00]\n" if name in self.drains else ""
        daemon = self.machines[name].running.get("slurmd") if name in self.machines else None
        started = daemon.pid if self.hears(name) else "None"
        address = f"   NodeAddr={name} Version={daemon.version}\n" if daemon else ""
        return (
            f"NodeName={name} \n{address}   State={'+'.join(state)}\n   SlurmdStartTime={started}\n{reason}"
        )


@dataclass(eq=False)
class Machine:
    """Each program is the method of its name."""

    name: str
    root: Path
    slurm: Slurm
    packages: set = field(default_factory=set)
    held: set = field(default_factory=set)
    accounts: dict = field(default_factory=lambda: {"root": 0})
    running: dict = field(default_factory=dict)
    enabled: set = field(default_factory=set)
    steps: dict = field(default_factory=dict)
    """By job, whether it still has a process here."""
    refuses: str = "no such text"
    """Its Slurm daemons die of a slurm.conf with this in it."""
    deaf: bool = False
    """Whether its slurmd misses a reconfigure."""
    version: str = VERSION
    broken: str = ""
    """Its Slurm daemons die in this version."""

    def place(self, path):
        return Path(path) if Path(path).is_relative_to(self.root.parent) else self.root / path.lstrip("/")

    def has(self, program):
        return any(program in PROGRAMS[each].split() for each in self.packages)

    def execute(self, argv, conf_path):
        program = Path(argv[0]).name.replace("-", "_")
        if argv[1:] == ["-V"]:
            return f"slurm {self.version}\n"
        self._conf_path = conf_path or SLURM_CONF
        return getattr(self, program)(*argv[1:]) or ""

    def start(self, name):
        if name == "slurmctld" and self.slurm.recovers and self.slurm.acting is self:
            self.slurm.save(self)
        drop_in = "".join(
            each.read_text() for each in self.root.glob(f"etc/systemd/system/{name}.service.d/*")
        )
        bound = re.findall("BindReadOnlyPaths=(.*):", drop_in)
        place = self.place(KEY if name == "munge" else bound[0] if bound else SLURM_CONF)
        self.running.pop(name, None)
        if not place.exists() or (name != "munge" and self._dies(name, place.read_text())):
            return
        loaded = place.read_bytes() if name == "munge" else place.read_text()
        keys = self._keys() if name != "munge" and "auth/slurm" in loaded else ()
        self.running[name] = Daemon(next(_PIDS), loaded, self.version, *keys)
        if name == "slurmctld" and self.slurm.acting is self:
            self.slurm.load(self)

    def _keys(self):
        if (several := self.place("/etc/slurm/slurm.jwks")).exists():
            entries = sorted(json.loads(several.read_text())["keys"], key=lambda each: "use" not in each)
            return tuple(base64.b64decode(each["k"]) for each in entries), True
        return (self.place("/etc/slurm/slurm.key").read_bytes(),), False

    def _dies(self, name, text):
        state = Path(parse(text).get("StateSaveLocation"), "node_state")
        newer = name == "slurmctld" and state.exists() and state.read_text() > self.version
        return newer or self.refuses in text or self.version == self.broken

    def _client_conf(self):
        text = self.place(self._conf_path).read_text()
        return text.replace(f"Include {SLURM_CONF}", self.place(SLURM_CONF).read_text())

    def stop(self, name):
        in_charge = name == "slurmctld" and self.slurm.acting is self
        if in_charge and self.slurm.recovers:
            self.slurm.save(self)
        self.running.pop(name, None)
        if in_charge and self.slurm.acting:
            self.slurm.takeovers.append(self.slurm.acting.name)

    def reaches(self, controller, conf):
        if not (theirs := controller.running.get("slurmctld")):
            return False
        if "auth/slurm" in conf.get("AuthType"):
            own = next((each for each in self.running.values() if each.keys), None)
            trusted = bool(own and theirs.keys) and own.accepts(theirs) and theirs.accepts(own)
        else:
            own, other = (each.running.get("munge") for each in (self, controller))
            trusted = bool(own and other) and not theirs.keys and own.loaded == other.loaded
        return trusted and conf.get("SlurmctldPort") == parse(controller.running["slurmctld"].loaded).get(
            "SlurmctldPort"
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
        if "Status-Want" in arguments[-1]:
            return "".join(f"hold {name}\n" for name in self.held)
        return "".join(f"installed {name} {self.version}-4\n" for name in self.packages)

    def apt_mark(self, verb, *names):
        (self.held.update if verb == "hold" else self.held.difference_update)(names)

    def apt_cache(self, *arguments):
        return f"  Candidate: {VERSION}-4\n"

    def journalctl(self, *arguments):
        return ""

    sh = bash = journalctl  # They are asked only to parse a script.
    sync = journalctl

    def munge(self, *arguments):
        if "munge" not in self.running:
            raise Refusal("Failed to access the socket")
        return "MUNGE:credential"

    unmunge = munge

    def _controller(self):
        conf, acting = parse(self._client_conf()), self.slurm.acting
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
        if self._controller() is self and self.slurm.recovers:
            self.slurm.save(self)
        (form,) = (each.removeprefix("--Format=") for each in options if each.startswith("--Format="))
        rows = (
            {
                "JobID": id_,
                "UserName": "alice",
                "State": "NODE_FAIL" if self.slurm.imagined else job.state,
                "Partition": job.partition,
                "NodeList": job.node,
                "PriorityLong": "0" if job.held else "1",
            }
            for id_, job in self.slurm.jobs.items()
            if job.state in ("RUNNING", "PENDING") or "--states=all" in options
        )
        fields = [each.split(":") for each in form.split(",")]
        return "".join("".join(row.get(name, "") + end for name, end in fields) + "\n" for row in rows)

    def scontrol(self, *arguments):
        slurm, words = self.slurm, [each for each in arguments if not each.startswith("--")]
        if words == ["ping"]:
            conf = parse(self._client_conf())
            up = {each.name: self.reaches(slurm.machines[each.name], conf) for each in conf.controllers}
            return "".join(f"Slurmctld(any) at {name} is {'UP' if up[name] else 'DOWN'}\n" for name in up)
        acting = self._controller()
        text = acting.running["slurmctld"].loaded
        conf, given = parse(text), dict(each.split("=", 1) for each in words if "=" in each)
        if words[:2] == ["show", "node"] and words[2:]:
            return slurm.show_node(words[2])
        if words[0] == "show":
            return self._show(words[1], conf, text == self._client_conf())
        if words == ["reconfigure"]:
            self._reconfigure(acting)
        elif words[0] in ("uhold", "requeuehold"):
            for job in map(slurm.jobs.get, words[1].split(",")):
                job.state, job.held = "PENDING" if words[0] == "requeuehold" else job.state, True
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
        told = [
            each for name, each in self.slurm.machines.items() if self.slurm.hears(name) and not each.deaf
        ]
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
