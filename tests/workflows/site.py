"""Clusters on which the real workflows and the real steps run, without root and each host in a folder.

Played in their place are the hardware, the accounts, the clock, and what needs a namespace or a real daemon:
the trial start, the rehearsal and the canary's scripts.
"""

import copy
import os
import pwd
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._canary import canary, submission
from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy import daemons, found
from ansible_collections.slurmwright.cluster.plugins.module_utils._host import (
    commands,
    installation,
    processes,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.installed import installed_facts
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import rehearsal
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.outcome import Outcome
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps import (
    restoring,
    serving,
    survey,
    trying,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Failure
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import Session
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.catalog import Play, workflow
from tests import inventories, playing
from tests.benchmarks import site as benchmark
from tests.benchmarks.rehearsal import Hosts, name_of
from tests.workflows.standin import Machine, Refusal, Slurm

_HARDWARE = Hosts(benchmark.nodes(1)).facts(benchmark.CONTROLLER)
_DISK = {"responds": True, "exists": True, "mount_point": "/", "fstype": "ext4", "networked": False}
_SHARED = {**_DISK, "mount_point": "/shared", "fstype": "nfs4", "networked": True}
_WRITING = ("os.chmod", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.utime")
_confined_to = []


def _confine(event, arguments):
    """The tests may be run by root, so a step that names a path outside its host's must not get there."""
    if _confined_to and (event in _WRITING or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))):
        path = str(arguments[0])
        assert not path.startswith("/") or path.startswith(_confined_to[0]) or "__pycache__" in path, path


sys.addaudithook(_confine)


class Killed(BaseException):
    """The playbook ends here, and nothing is tidied up."""


def kill():
    raise Killed


def once_at(step, host, action):
    """For `before` and `after`."""
    ahead = [action]
    return lambda *point: ahead.pop()() if ahead and point == (step, host) else None


class Site:
    def __init__(self, folder, **clusters):
        """Each cluster is its hosts' names. These begin with ctl, n or login."""
        self.folder, self.machines, self.owners, self.steps = folder, {}, {}, []
        self.clusters = {name: Slurm() for name in clusters}
        self.roles = {}
        """By host, its group, where that is not the one that its name says. None leaves it out."""
        self.also_in = {}
        """By group, further hosts."""
        self.within = None
        """The hosts that --limit leaves."""
        self.own_states = False
        """Whether each host has a StateSaveLocation of its own."""
        (folder / "tmp").mkdir()
        for cluster, names in clusters.items():
            for name in names.split():
                self.wipe(name, cluster)

    def wipe(self, name, cluster="alpha"):
        """Make it a bare host."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        machine = self.machines[name] = Machine(name, self.folder / name, self.clusters[cluster])
        machine.slurm.machines[name] = machine
        for path in ("/run/systemd/system", "/etc"):
            machine.place(path).mkdir(parents=True)
        machine.place("/etc/os-release").write_text("ID=debian\nVERSION_ID=13\n")

    def keep(self, aside):
        """Returns a function that gives the site again as it is now."""
        kept, owners = copy.deepcopy(self), {}

        def put_aside(source, destination):
            owners[destination] = self.owners.get(os.stat(source).st_ino, 0)
            shutil.copy2(source, destination)

        shutil.copytree(self.folder, aside, copy_function=put_aside)

        def again():
            site = copy.deepcopy(kept)

            def put_back(source, destination):
                site.owners[os.stat(shutil.copy2(source, destination)).st_ino] = owners[source]

            shutil.rmtree(self.folder)
            shutil.copytree(aside, self.folder, copy_function=put_back)
            return site

        return again

    def run(self, mode="install", *, before=None, after=None, check=False, conf=None, **variables):
        """Returns the report, and leaves each step that was sent in `steps`, with its host.

        `before` and `after` are called with a step's name and host. Text that they return is its failure.
        """
        self.steps, self._before, self._after = [], before, after
        prefixes = {"slurm_controller": "ctl", "slurm_compute": "n", "slurm_login": "login"}
        groups = {
            group: [
                name
                for name in self.machines
                if self.roles.get(name, name.startswith(start) and group) == group
            ]
            for group, start in prefixes.items()
        }
        groups.update({group: [*groups.get(group, ()), *more] for group, more in self.also_in.items()})
        own = {
            host: {"slurm_cluster_name": name, "slurm_conf": {**self._paths(name), **(conf or {})}}
            for name, slurm in self.clusters.items()
            for host in slurm.machines
        }
        source, hosts = (
            inventories.Variables(own, {"slurm_timeout": 3, **variables}),
            frozenset(self.within or self.machines),
        )
        # No process has the number 0, so a run that is killed counts as dead.
        play = Play(groups, source, hosts, hosts, len(hosts), "linear", check, 0, tuple, print)
        with _without_waiting():
            self.session = Session(workflow(mode, play), next(iter(self.machines)))
            report, self.notes = playing.play(self.session, self.machines, self._take, self._provide)
        del self.session
        return report

    def _paths(self, cluster):
        shared = self.folder / cluster
        return {
            "StateSaveLocation": f"{shared}/state",
            "SlurmdSpoolDir": f"{shared}/spool/%n",
            "SlurmctldLogFile": f"{shared}/log/slurmctld.log",
            "SlurmdLogFile": f"{shared}/log/%n.log",
        }

    def _provide(self, host, task):
        machine = self.machines[host]
        machine.packages.update(task.arguments["packages"])
        machine.accounts.update({each["name"]: each["uid"] for each in task.arguments["accounts"]})
        return {"changed": True}

    def _take(self, host, step, context):
        self.steps.append((name_of(step), host))
        if self._before and (cause := self._before(name_of(step), host)):
            return Answer(failure=Failure(cause))
        with self._on(self.machines[host]):
            answer = serving.answer(step, context)
        assert "has a fault" not in str(answer.failure), (step, host, answer.failure)
        if self._after and (cause := self._after(name_of(step), host)):
            answer.failure = Failure(cause)
        return answer

    @contextmanager
    def _on(self, machine):
        with pytest.MonkeyPatch.context() as patch:
            replacements = (*_programs(machine), *_accounts(machine, self.owners), *self._hardware(machine))
            for owner, name, value in (*replacements, *self.also_played(machine)):
                patch.setattr(owner, name, value)
            patch.setitem(daemons.PROBES, "slurmd", lambda: "slurmd" in machine.running)
            patch.setitem(daemons.PROBES, "sackd", lambda: "sackd" in machine.running)
            patch.setattr(installation.current, "root", machine.root)
            patch.setattr(tempfile, "tempdir", str(self.folder / "tmp"))
            places = [machine.root / "state", self.folder / "alpha/state"]
            self._mount(*places)
            _confined_to.append(str(self.folder))
            try:
                yield
            finally:
                _confined_to.clear()
                self._mount(*reversed(places))

    def _mount(self, source, destination):
        if self.own_states and source.exists():
            source.rename(destination)

    def also_played(self, machine):
        return ()

    def _hardware(self, machine):
        def facts(*arguments):
            measured = inventories.facts(
                machine.name, f"10.0.0.{list(self.machines).index(machine.name) + 1}"
            )
            installed = {**_HARDWARE["slurm_installed"], **installed_facts(root=machine.root)}
            return {**_HARDWARE, **measured, "slurm_installed": installed}

        def storage(paths):
            return {path: _SHARED if path.endswith("/state") else _DISK for path in paths}

        yield survey, "node_facts", facts
        yield survey, "login_tmpdir", lambda user: None
        for module in (survey, found):
            yield module, "storage_facts", storage
        yield os, "fsync", lambda descriptor: None


def _programs(machine):
    def execute(argv, env):
        try:
            return 0, machine.execute(argv, env.get("SLURM_CONF")), ""
        except Refusal as refusal:
            return 1, "", str(refusal)

    def run(argv, env, **options):
        return subprocess.CompletedProcess(argv, *execute(argv, env))

    def run_as(user, argv, env, seconds):
        status, *said = execute(argv, env)
        return commands.Result(status, stderr="".join(said))

    def which(name, path):
        return f"/usr/bin/{name}" if machine.has(name) else None

    def hang_up(pid, signal):
        machine.start(next(name for name, daemon in machine.running.items() if daemon.pid == pid))

    def running():
        return {
            name: processes.Process(0, [], program=f"/usr/bin/{name}")
            for name in machine.running.keys() - {"munge"}
        }

    def rehearse(script, folder, client):
        return Outcome(fingerprint=rehearsal.fingerprint(client.look()) if client else "")

    yield subprocess, "run", run
    yield shutil, "which", which
    yield os, "kill", hang_up
    yield processes, "daemons", running
    yield processes, "jobs", lambda: dict(machine.steps)
    yield canary, "run_as", run_as
    yield canary, "try_scripts", lambda programs, *rest: dict.fromkeys(programs, "")
    yield submission, "run_as", run_as
    yield trying, "trial_start", lambda files, **options: SimpleNamespace(findings=[])
    yield trying, "rehearse", rehearse
    yield restoring, "listens", lambda place: machine.slurm.acting is not None
    yield rehearsal, "rehearse", rehearse


def _accounts(machine, owners):
    """The process seems to be root. `owners` holds, by inode, to whom it has given files."""
    real_stat, names = Path.stat, {uid: name for name, uid in machine.accounts.items()}

    def entry(name):
        return pwd.struct_passwd((name, "x", machine.accounts[name], machine.accounts[name], "", "/", ""))

    def chown(file, uid, gid, **options):
        owners[os.stat(file).st_ino] = uid

    def owned(path, **options):
        status = list(real := real_stat(path, **options))
        status[stat.ST_UID] = owners.get(real.st_ino, 0)
        return os.stat_result(status, {"st_mtime": real.st_mtime})

    yield pwd, "getpwnam", entry
    yield pwd, "getpwuid", lambda uid: entry(names[uid])
    yield os, "geteuid", lambda: 0
    yield os, "chown", chown
    yield os, "fchown", chown
    yield Path, "stat", owned
    for name in ("seteuid", "setegid", "setgroups", "setresuid", "setresgid"):
        yield os, name, lambda *ids: None


@contextmanager
def _without_waiting():
    slept, monotonic = [], time.monotonic
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "sleep", slept.append)
        patch.setattr(time, "monotonic", lambda: monotonic() + sum(slept))
        yield
