"""Whether each host can give jobs what the files promise: local storage, cgroups, devices and plugins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._config import document, values
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule, Severity
from .._describe.cluster import Host
from .._describe.faults import Faults
from .._run import surveying
from .._run.run import Run

SHARED_STORAGE = Rule(
    "storage-not-local",
    "warning",
    "A folder that must be a node's own is on a networked file system.",
    "Nodes that share SlurmdSpoolDir or the base of job temp delete each other's files, which is "
    "an error. Temporary files on one make Open MPI 5 warn or hang, since it keeps its sockets there.",
)
LOCAL_STATE = Rule(
    "state-on-local-storage",
    "warning",
    "A cluster with a backup controller has its state on a local file system.",
    "The backup would take over with an empty queue. `install` also proves whether the folder is shared.",
)
STORAGE_HUNG = Rule(
    "storage-not-responding",
    "warning",
    "The file system under one of Slurm's folders does not answer.",
    "A daemon or job that touches it hangs. The run waits 10 seconds for it, and then goes on.",
)
CGROUP_UNUSABLE = Rule(
    "cgroup-unusable",
    "error",
    "The configuration confines jobs with cgroups in a way that a host cannot provide.",
    "slurmd then fails to start, or every job fails on that node. Containers usually lack the controllers.",
)
FILE_MISSING = Rule(
    "host-file-missing",
    "error",
    "A device file or SPANK plugin that the inventory names is not on a host.",
    "slurmd exits over either, as srun does over a plugin. For a node that is deployed with the device "
    "already it is a warning, so that one failed GPU does not stop changes to the cluster.",
)

_CONTROLLERS = {"ConstrainCores": "cpuset", "ConstrainRAMSpace": "memory", "ConstrainSwapSpace": "memory"}
_WITHOUT_CGROUPS = (
    "set slurm_conf to {ProctrackType: proctrack/linuxproc, TaskPlugin: task/none, JobAcctGatherType: "
    "jobacct_gather/linux}, and CgroupPlugin in slurm_cgroup_conf to disabled (before 24.05: cgroup/v1)"
)


def check(run: Run) -> tuple[list[Finding], set[str]]:
    """Also returns the hosts that have lost a device."""
    faults, conf, damaged = Faults(), run.target.conf, set()
    files = {"cgroup.conf": "", **run.deployed.beside(run.target.bundle.config)}
    cgroup = document.load(files, "cgroup.conf")
    for name in run.reached:
        host = run.cluster.hosts[name]
        found = [*_storage(run, host), *_plugins(run, host)]
        if name in run.target.bundle.node_of:
            found += _cgroups(conf, cgroup, host.facts)
            if missing := _absent(host, surveying.devices_of(host)):
                known = run.deployed.config.get("gres.conf") == files.get("gres.conf")
                damaged.update([name] if known else [])
                message = f"The device {', '.join(missing)} does not exist, so slurmd would not start."
                fix = "Repair the device or its driver, or correct slurm_gres."
                found.append(FILE_MISSING.finding(message, fix, severity="warning" if known else None))
        faults.extend(found, name)
    return faults.findings(), damaged


def _absent(host: Host, paths: list[str]) -> list[str]:
    return [path for path in paths if host.survey.storage.get(path, {}).get("exists") is False]


def _plugins(run: Run, host: Host) -> Iterator[Finding]:
    lines = run.target.bundle.config.get("plugstack.conf", "").splitlines()
    for path in _absent(host, surveying.spank_plugins(run.cluster)):
        if any(line.split()[:2] == ["required", path] for line in lines):
            fix = "Install it, or give it `required: false`."
            yield FILE_MISSING.finding(f"The SPANK plugin {path} does not exist.", fix)


def _storage(run: Run, host: Host) -> Iterator[Finding]:
    storage, conf = host.survey.storage, run.target.conf
    for path, seen in storage.items():
        if not seen["responds"]:
            message = f"{seen['mount_point']} ({seen['fstype']}), which holds {path}, does not answer."
            yield STORAGE_HUNG.finding(message, "Repair or unmount it.")

    def shared(
        what: str, path: str, harm: str, fix: str, severity: Severity = "warning"
    ) -> Iterator[Finding]:
        if storage.get(path, {}).get("networked"):
            where = f"{storage[path]['fstype']} ({storage[path]['mount_point']})"
            yield SHARED_STORAGE.finding(f"{what} {path} is on {where}. {harm}", fix, severity=severity)

    mpi = "Open MPI 5 warns or hangs with its session folder there."
    if host.name in run.target.bundle.node_of:
        move, clash = "Move it to a local disk or a tmpfs.", "Nodes would overwrite each other's files."
        spool = surveying.typed_path(run.cluster, "SlurmdSpoolDir")
        # A diskless node's root, and a folder named for the node, are its own although they are remote.
        own = "%" in conf.get("SlurmdSpoolDir") or storage.get(spool, {}).get("mount_point") == "/"
        yield from shared(
            "SlurmdSpoolDir",
            spool,
            "Jobs would stall with it." if own else clash,
            move,
            "warning" if own else "error",
        )
        yield from shared("TmpFS", surveying.typed_path(run.cluster, "TmpFS") or "/tmp", mpi, move)
        base = run.target.bundle.job_tmp_base
        severity: Severity = "warning" if storage.get(base, {}).get("mount_point") == "/" else "error"
        yield from shared("The base of job temp", base, f"{clash} {mpi}", "Set slurm_job_tmp_base.", severity)
    if tmpdir := host.survey.login_tmpdir:
        harm = f"{mpi} " + (
            "Jobs get their own, but mpirun here does not."
            if run.target.bundle.job_tmp_base
            else "Jobs inherit it."
        )
        yield from shared(
            "A login shell's TMPDIR", tmpdir, harm, "Unset it in the profile, and leave slurm_job_tmp on."
        )
    state = storage.get(conf.get("StateSaveLocation"))
    if host.name in run.controllers[1:] and state and not state["networked"]:
        message = f"StateSaveLocation is on {state['fstype']}, which other controllers cannot usually see."
        yield LOCAL_STATE.finding(message, "Move it to a file system that they all mount.")


def _cgroups(conf: SlurmConf, cgroup: document.Document, facts: Mapping[str, Any]) -> Iterator[Finding]:
    used = (
        conf.get("ProctrackType", "proctrack/cgroup") + conf.get("TaskPlugin") + conf.get("JobAcctGatherType")
    )
    plugin, host = cgroup.get("CgroupPlugin", "autodetect"), facts["slurm_cgroup"]
    if "cgroup" not in used or plugin == "disabled":
        return
    version = "v2" if host["mode"] == "v2" else "v1"
    installed = facts["slurm_installed"]["plugins"]
    confining = (
        key
        for key in _CONTROLLERS
        if "cgroup" in conf.get("TaskPlugin") and values.boolean(cgroup.get(key, "no"))
    )
    if host["mode"] and plugin not in ("autodetect", f"cgroup/{version}"):
        message = f"CgroupPlugin is {plugin}, but the host's cgroups are {host['mode']}."
        yield CGROUP_UNUSABLE.finding(message, "Remove CgroupPlugin from slurm_cgroup_conf.")
    elif installed is not None and host["mode"] and f"cgroup_{version}" not in installed:
        message = (
            f"The host's cgroups are {host['mode']}, but its Slurm lacks the plugin cgroup_{version}.so."
        )
        yield CGROUP_UNUSABLE.finding(
            message, "Install a build that has it; v2 needs the dbus and BPF headers."
        )
    elif lacking := sorted({_CONTROLLERS[key] for key in confining} - set(host["controllers"])):
        message = f"Jobs are to be confined, but the host has no cgroup controller {' or '.join(lacking)}."
        fix = f"Enable it on the kernel's command line. For a container, {_WITHOUT_CGROUPS}."
        yield CGROUP_UNUSABLE.finding(message, fix)
