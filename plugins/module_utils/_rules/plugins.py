"""slurm.conf's choice of plugins, against the parameters and the other plugins that each needs."""

from __future__ import annotations

from collections.abc import Iterator

from .._config import values
from .._findings import Finding
from .context import Context
from .settings import ACCOUNTING_FIX, IGNORED_SETTING, NEEDS_ACCOUNTING, conflict, missing

WEIGHTS = [f"PriorityWeight{what}" for what in ("Age", "Assoc", "Fairshare", "JobSize", "Partition", "QOS")]
_UNITS = {f"cr_{unit}{memory}" for unit in ("cpu", "core", "socket") for memory in ("", "_memory")}


def check_plugins(context: Context) -> Iterator[Finding]:
    yield from _selection(context)
    yield from _preemption(context)
    yield from _prolog(context)
    yield from _tasks(context)
    yield from _priority(context)
    yield from _labels(context)
    yield from _plugin_needs(context)


def _selection(context: Context) -> Iterator[Finding]:
    if not context.trusts("SelectType"):
        return
    select, key = context.select_type, "SelectTypeParameters"
    dynamic = context.pair("MaxNodeCount") and (
        context.release >= (23, 2) or context.number("MaxNodeCount", 0)
    )
    if dynamic and "cons_tres" not in select:
        yield conflict(context, "MaxNodeCount", f"MaxNodeCount is set with {select}", "Use select/cons_tres.")
    tree = context.conf.get("TopologyPlugin") == "topology/tree"
    if tree and select == "select/linear" and context.release >= (23, 11):
        effect = None if context.release >= (24, 5) else "log an error, and from 24.05 not start"
        yield conflict(
            context, "SelectType", "select/linear has topology/tree", "Use select/cons_tres.", effect
        )
    if not context.trusts(key) or not context.pair(key):
        return
    given = [item.lower() for item in values.items(context.conf.get(key))]
    units = [word for word in given if word in _UNITS]
    if len(units) + given.count("cr_memory") > 1:
        fix = "Keep one, such as CR_Core_Memory for cores and memory."
        yield conflict(context, key, f"{key} names more than one kind of resource", fix)
    elif units and units[0].startswith("cr_cpu") and "cr_one_task_per_core" in given:
        yield conflict(context, key, "CR_ONE_TASK_PER_CORE is combined with CR_CPU", "Use CR_Core instead.")
    elif units and select.endswith("linear"):
        fix = "Set SelectType=select/cons_tres to share nodes between jobs."
        yield conflict(context, key, "select/linear hands out whole nodes, not CPUs, cores or sockets", fix)
    elif not units and "cons_" in select and (given or context.release >= (24, 5)):
        fix = "Add one, such as CR_Core_Memory."
        yield conflict(context, key, f"{select} is given no CR_CPU, CR_Core or CR_Socket", fix)


def preempt_mode_conflict(text: str) -> str | None:
    """Why a PreemptMode of known words is refused."""
    words = [item.lower() for item in values.items(text)]
    if sum(word not in ("gang", "within", "priority") for word in words) > 1:
        return "PreemptMode names more than one of OFF, CANCEL, REQUEUE and SUSPEND"
    if "gang" in words and ("within" in words or "priority" in words):
        return "PreemptMode combines GANG with WITHIN or PRIORITY"
    return None


def _preemption(context: Context) -> Iterator[Finding]:
    if not context.trusts("PreemptMode", "PreemptType"):
        return
    modes = set(context.conf.options("PreemptMode")) - {"off", "cluster"}
    plugin = context.conf.get("PreemptType", "preempt/none")
    if what := preempt_mode_conflict(context.conf.get("PreemptMode")):
        yield conflict(context, "PreemptMode", what, "Keep one of them.")
    elif modes in ({"suspend"}, {"on"}):
        yield conflict(context, "PreemptMode", "SUSPEND lacks GANG to resume jobs", "Write SUSPEND,GANG.")
    elif plugin.endswith("none") and modes - {"gang"}:
        fix = "Set PreemptType to preempt/partition_prio or preempt/qos."
        yield conflict(context, "PreemptMode", "PreemptMode is set without a PreemptType", fix)
    elif not plugin.endswith("none") and not modes - {"gang", "within", "priority"}:
        fix = "Set PreemptMode to CANCEL, REQUEUE or SUSPEND,GANG."
        yield conflict(context, "PreemptType", f"{plugin} has no PreemptMode to apply", fix)


def _prolog(context: Context) -> Iterator[Finding]:
    if not context.trusts("PrologFlags"):
        return
    flags = set(context.conf.options("PrologFlags"))
    contain = flags & {"contain", "x11", "runinjob"}
    if contain and "nohold" in flags:
        yield conflict(context, "PrologFlags", "NoHold is combined with Contain or X11", "Remove NoHold.")
    elif "x11" in flags and context.conf.get("ProctrackType") == "proctrack/linuxproc":
        yield conflict(
            context, "PrologFlags", "X11 is combined with proctrack/linuxproc", "Use proctrack/cgroup."
        )
    if contain:
        return
    key = "NamespaceType" if context.pair("NamespaceType") else "JobContainerType"
    if context.plugin(key) if context.release >= (25, 11) else "tmpfs" in context.plugin(key):
        yield missing(
            context, key, f"{key} is set without PrologFlags=Contain", "Add Contain to PrologFlags."
        )
    if context.release >= (24, 5) and context.mentions("SlurmctldParameters", "enable_stepmgr"):
        what = "enable_stepmgr is set without PrologFlags=Contain"
        yield missing(context, "SlurmctldParameters", what, "Add Contain to PrologFlags.")


def _tasks(context: Context) -> Iterator[Finding]:
    key = "TaskPluginParam"
    if context.trusts(key) and (context.pair("TaskPlugin") or context.trusts("TaskPlugin")):
        given = [item.lower() for item in values.items(context.conf.get(key))]
        binds = [word.removeprefix("autobind=") for word in given if word.startswith("autobind=")]
        units = ("none", "sockets", "cores", "threads")
        if sum(word in units for word in given) > 1 or len(binds) > 1 or not set(binds) <= set(units):
            fix = "Name one of None, Sockets, Cores and Threads, and likewise after Autobind=."
            yield conflict(context, key, f"{key} does not name one unit to bind to", fix)
        elif {"oomkillstep", "slurmdspecoverride"} & set(given) and not context.loads("TaskPlugin", "cgroup"):
            yield missing(context, key, f"This {key} lacks task/cgroup", "Add task/cgroup to TaskPlugin.")
        elif "slurmdspecoverride" in given and "cons_tres" not in context.select_type:
            yield missing(context, key, "SlurmdSpecOverride lacks cons_tres", "Use select/cons_tres.")
    uses_cgroups = context.mentions("TaskPlugin", "cgroup") or context.mentions("ProctrackType", "cgroup")
    if (
        uses_cgroups
        and context.conf.get("SlurmdUser", "root") not in ("root", "0")
        and context.trusts("SlurmdUser")
    ):
        what = "The cgroup plugins need slurmd to run as root"
        yield conflict(context, "SlurmdUser", what, "Remove SlurmdUser.", "fail to start jobs")


def _priority(context: Context) -> Iterator[Finding]:
    key = "PriorityDecayHalfLife"
    never_reset = context.trusts(key, "PriorityUsageResetPeriod") and not context.pair(
        "PriorityUsageResetPeriod"
    )
    if never_reset and values.seconds(context.conf.get(key, "1")) == 0:
        yield missing(context, key, "Usage neither decays nor is reset", "Set PriorityUsageResetPeriod.")
    weights = [name for name in WEIGHTS if context.number(name, 0)]
    if sum(context.number(name, 0) for name in weights) >= 2**32:
        what = "The priority weights add up to more than 32 bits hold"
        yield conflict(context, weights[0], what, "Scale them down.", "let priorities overflow")
    if not context.multifactor:
        if weights and context.trusts("PriorityType"):
            message = "Slurm would ignore the priority weights, since PriorityType is priority/basic."
            fix = "Set PriorityType=priority/multifactor."
            yield context.report(IGNORED_SETTING, weights[0], message, fix)
    elif context.lacks_accounting:
        for name in sorted({*WEIGHTS[:3], "PriorityWeightQOS"}.intersection(weights)):
            message = f"Slurm would ignore {name} without slurmdbd."
            yield context.report(NEEDS_ACCOUNTING, name, message, ACCOUNTING_FIX)


def _labels(context: Context) -> Iterator[Finding]:
    if not context.trusts("MCSPlugin", "MCSParameters"):
        return
    if context.pair("MCSParameters") and not context.pair("MCSPlugin"):
        yield missing(context, "MCSParameters", "MCSParameters is set without MCSPlugin", "Set MCSPlugin.")
    elif context.pair("MCSParameters") and context.mentions("MCSPlugin", "none"):
        message = "Slurm would ignore MCSParameters, since MCSPlugin is mcs/none."
        yield context.report(IGNORED_SETTING, "MCSParameters", message, "Remove one of the two.")
    elif context.conf.get("MCSPlugin") == "mcs/group" and not context.pair("MCSParameters"):
        yield missing(context, "MCSPlugin", "mcs/group is given no groups", "List them in MCSParameters.")
    elif context.conf.get("MCSPlugin") == "mcs/group" and ":" not in context.conf.get("MCSParameters"):
        fix = "List them after a colon, as in enforced:a|b."
        yield conflict(context, "MCSParameters", "mcs/group is given no groups", fix, "label no job")


def _plugin_needs(context: Context) -> Iterator[Finding]:
    topology = context.conf.get("TopologyPlugin")
    if topology == "topology/3d_torus" and context.trusts("TopologyPlugin"):
        what = "topology/3d_torus needs a build for three-dimensional node names"
        yield conflict(context, "TopologyPlugin", what, "Use topology/tree.")
    file = {"topology/hypercube": "topology.conf", "topology/torus3d": "topology.yaml"}.get(topology)
    if file and context.trusts("TopologyPlugin") and context.absent(file):
        yield missing(context, "TopologyPlugin", f"There is no {file}", "Add it, or remove this line.")
    routes = context.release < (23, 11) and context.conf.get("RoutePlugin") == "route/topology"
    if routes and topology != "topology/tree" and context.trusts("TopologyPlugin"):
        yield missing(
            context, "RoutePlugin", "route/topology has no tree", "Set TopologyPlugin=topology/tree."
        )
    if len(values.items(context.conf.get("BurstBufferType"))) > 1:
        what = "There is more than one burst buffer plugin"
        yield conflict(context, "BurstBufferType", what, "Keep one of them.")
    if context.loads("CertmgrType", "script") and context.trusts("CertmgrType", "CertmgrParameters"):
        scripts = ["sign_csr", "generate_csr", "get_node_token"]
        scripts += ["get_node_cert_key"] if context.release >= (26, 5) else []
        given = context.conf.options("CertmgrParameters")
        if lacking := [f"{name}_script" for name in scripts if f"{name}_script" not in given]:
            what = f"certmgr/script has no {', '.join(lacking)}"
            yield missing(context, "CertmgrType", what, "Name each in CertmgrParameters.")
    plugin = context.conf.get("JobCompType")
    if (
        plugin in ("jobcomp/script", "jobcomp/filetxt")
        and not context.pair("JobCompLoc")
        and context.trusts("JobCompLoc")
    ):
        if plugin == "jobcomp/script" and context.release >= (23, 2):
            yield missing(context, "JobCompType", "jobcomp/script has no script", "Name it in JobCompLoc.")
        elif context.conf.get("SlurmUser", "root") != "root":
            effect = "use /var/log/slurm_jobcomp.log, and exit unless SlurmUser may write it"
            yield conflict(context, "JobCompType", f"{plugin} has no JobCompLoc", "Set JobCompLoc.", effect)
