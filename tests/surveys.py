"""A run that has measured its hosts, from literal data, for tests of what it then decides."""

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy.found import essences
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.surroundings import (
    Existing,
    RunningDaemon,
    Surroundings,
    UnitFile,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.survey import Status
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.flow import Round
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._run.deployed import Deployed
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._run.run import Run
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.asking import Stopped
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.preparing import plan
from tests.inventories import facts, read

ACCOUNT = {"uid": 900, "gid": 900}


def host(programs="", family="Debian", platform="debian-13-x86_64", packages=(), files=None, **more):
    """`programs` are installed, and the daemons among them run. `files` are hand-kept."""
    daemons = [name for name in programs.split() if name in ("slurmctld", "slurmd")]
    unit = UnitFile("", False)._replace(**more.get("unit", {}))
    daemon = RunningDaemon("/usr/sbin/daemon")._replace(**more.get("daemon", {}))
    existing = Existing(
        units=dict.fromkeys(daemons, unit),
        daemons=dict.fromkeys(daemons if more.get("runs", True) else (), daemon),
        key_instead=more.get("key_instead"),
        shared=more.get("shared", False),
        essences=essences(files or {}),
    )
    installed = {
        "version": "24.11.5" if "scontrol" in programs else None,
        "programs": {name: f"/usr/bin/{name}" for name in programs.split()},
        "accounts": dict.fromkeys(("slurm", "munge", "sched"), ACCOUNT if programs else None),
        "os_family": family,
        "plugins": None,
    }
    survey = Surroundings(
        packages=dict.fromkeys(packages, "24.11.5-1"),
        platform=platform,
        compiled_config_dir=more.get("compiled_config_dir"),
        build=more.get("build"),
        existing=existing,
    )
    running = more.get("running", ["munge", *existing.daemons])
    paths = {f"/etc/slurm/{name}": "digest:644:root" for name in files or ()}
    return (
        installed,
        survey,
        Status(paths, [], "", True, running, running, more.get("fetched", {})),
        more.get("variables", {}),
    )


def planned(hosts, deployed=None, groups=None, **variables):
    """The run, and the flow that plans it, up to its first step.

    ctl is the controller, and hosts whose name starts with n are nodes.
    """
    nodes = {name: each[3] for name, each in hosts.items() if name.startswith("n")}
    others = {name: each[3] for name, each in hosts.items() if name not in nodes}
    (cluster,), findings = read(nodes, groups, others, **{"slurm_version": "24.11", **variables})
    assert not findings
    run = Run(cluster, "install", False, "run-1", frozenset(hosts))
    run.deployed = Deployed("ctl", config=deployed or {}, key=b"k" * 32 if deployed else b"")
    for number, (name, (installed, survey, status, _)) in enumerate(hosts.items(), 1):
        cluster.hosts[name].facts = {
            **facts(name, f"10.0.0.{number}"),
            "slurm_installed": installed,
            "slurm_gpus": [],
            "slurm_cgroup": {"mode": "v2", "controllers": ["cpuset", "memory"]},
        }
        cluster.hosts[name].survey, run.status[name] = survey, status
    return run, Planning(plan(run))


class Planning:
    """`steps` are those that it waits for, by host. It has `stopped` if the run is refused."""

    def __init__(self, flow):
        self._flow, self.stopped = flow, False
        self.answer(None)

    def answer(self, answers):
        self.steps = {}
        try:
            wish = self._flow.send(answers)
            while not isinstance(wish, Round):
                wish = self._flow.send(None)
            self.steps = {name: order.step for name, order in wish.orders.items()}
        except Stopped:
            self.stopped = True
        except StopIteration:
            pass


def faults(run):
    return [(each.rule, each.host) for each in run.all_findings if each.severity == "error"]
