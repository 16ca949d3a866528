"""Nodes that no run visits: those of a cloud, dynamic ones, and those that boot from an image."""

from __future__ import annotations

from ...module_utils._config import values
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._config.writer import RenderError, Settings
from ...module_utils._findings import Rule
from .._conversion.compose import DEFAULT
from .._conversion.data import read_nodes
from .cluster import CONTROLLER
from .model import Model
from .nodes import LAYOUT, declared_layout, whole_layout
from .scripts import read_script
from .variable import Variable

DYNAMIC_SUSPENDED = Rule(
    "dynamic-nodes-suspended",
    "warning",
    "Slurm 22.05 can't spare dynamic nodes from power saving.",
    "They are in no file, so SuspendExcNodes can't name them, and SuspendExcStates came with 23.02. The "
    "suspend program is run for an idle one, and Slurm takes it for powered down.",
)
DYNAMIC_UNPLACED = Rule(
    "dynamic-nodes-outside-topology",
    "warning",
    "Dynamic nodes are allowed in a cluster with a topology, before Slurm 25.05.",
    "A node that is under no switch or block runs no job. Before 25.05 a dynamic node can't say where it "
    "belongs: the topology must name it, and takes it in only at the first reconfigure after it has joined. "
    "On 22.05 it never does.",
)

FOLDER = "cloud"
_PROGRAMS = {
    "slurm_resume_program": ("ResumeProgram", "resume"),
    "slurm_suspend_program": ("SuspendProgram", "suspend"),
    "slurm_resume_fail_program": ("ResumeFailProgram", "resume-fail"),
}
_HOW = "Its text, starting with `#!`, or a file on the control node. It is installed on the controllers."
VARIABLES = (
    Variable("slurm_cloud_nodes", "cluster", "dict", {}).means(
        "Nodes that are not in the inventory and that Slurm powers up on demand: node keys by hostlist, with "
        "at least CPUs and RealMemory. `DEFAULT` holds keys for all."
    ),
    Variable("slurm_image_nodes", "cluster", "dict", {}).means(
        "Nodes that are not in the inventory and that boot from an image of the role `node_image`, given "
        "like slurm_cloud_nodes."
    ),
    Variable("slurm_resume_program", "cluster", "str", None).means(
        f"Starts the cloud nodes of a hostlist. {_HOW}"
    ),
    Variable("slurm_suspend_program", "cluster", "str", None).means(
        f"Ends the cloud nodes of a hostlist. {_HOW}"
    ),
    Variable("slurm_resume_fail_program", "cluster", "str", None).means(
        "Runs for cloud nodes that did not come up in time. Given like slurm_resume_program."
    ),
    Variable("slurm_dynamic_nodes", "cluster", "int", 0).means(
        "How many nodes may join by themselves, with `slurmd -Z`, beside those of the inventory."
    ),
)

_POWER_DEFAULTS = {"SuspendTime": "600", "SuspendTimeout": "120"}
_WIDEST_TREE = "65533"
_ASKING = ("slurm_resume_program", "slurm_dynamic_nodes", "slurm_image_nodes")


def contribute(model: Model) -> None:
    imaged = _declared(model, "slurm_image_nodes", {})
    model.nodes.update(imaged)
    static = list(model.nodes)
    cloud = _declared(model, "slurm_cloud_nodes", {"State": "CLOUD"})
    model.nodes.update(cloud)
    _install_programs(model)
    dynamic = _allow_dynamic(model)
    if not model.opinionated and not any(map(model.cluster.variables.get, _ASKING)):
        return  # The site's own programs and images bring these nodes up.
    if cloud:
        _save_power(model, static, dynamic)
    if not (cloud or dynamic or imaged):
        return
    by_dns = "cloud_dns" in values.options(model.setting("SlurmctldParameters"))
    if model.release < (23, 11) and (cloud or dynamic):
        # Only the controller and srun learn these nodes' addresses, so no other node may have to relay.
        if dynamic or not by_dns:
            model.defaults["TreeWidth"] = _WIDEST_TREE
        if cloud and not by_dns:
            model.need("SlurmctldParameters", "cloud_reg_addrs", "slurm_cloud_nodes")
        model.need("CommunicationParameters", "NoAddrCache", "A node whose address changes")
    model.need("SlurmctldParameters", "enable_configless", "A node that configures itself")
    model.self_configuring = True


def _declared(model: Model, variable: str, state: Settings) -> dict[str, Settings]:
    declared = model.cluster.variables[variable]
    shared = {name: keys for name, keys in declared.items() if name.upper() == DEFAULT}
    defaults = read_nodes(shared, variable, lenient=model.lenient).get(DEFAULT, {})
    found: dict[str, Settings] = {}
    for expression, keys in declared.items():
        if expression in shared:
            continue
        path = f"{variable}.{expression}"
        nodes = read_nodes({expression: keys}, variable, lenient=model.lenient)
        if taken := [name for name in nodes if name in model.nodes or name in found]:
            raise RenderError(
                path, f"{fold_sorted(taken)} is defined already.", "Give each node its own name."
            )
        if not model.opinionated:
            found.update((name, {**state, **defaults, **own}) for name, own in nodes.items())
        elif nodes:
            common = _completed({**defaults, **next(iter(nodes.values()))}, path, state)
            kept = (
                {key: value for key, value in {**defaults, **own}.items() if key not in LAYOUT}
                for own in nodes.values()
            )
            found.update((name, {**own, **common}) for name, own in zip(nodes, kept))
    return found


def _completed(settings: Settings, path: str, state: Settings) -> Settings:
    """The whole layout, and the `state` that makes a cloud node."""
    if state and settings.get("State", "CLOUD").upper() != "CLOUD":
        raise RenderError(f"{path}.State", "A cloud node's state is CLOUD.", "Remove State.")
    layout = whole_layout(declared_layout(settings, path), None, path)
    if missing := [*(() if layout else ("CPUs",)), *(() if "RealMemory" in settings else ("RealMemory",))]:
        kind = "A cloud" if state else "Such a"
        message = f"{kind} node can't be measured, and this lacks {' and '.join(missing)}."
        raise RenderError(path, message, "Declare what `slurmd -C` prints on such a machine.")
    return {**layout, **state}


def _install_programs(model: Model) -> None:
    for variable, (key, name) in _PROGRAMS.items():
        if given := model.cluster.variables[variable]:
            otherwise = f"For a program that the controllers have already, set {key} in slurm_conf instead."
            path, text = (
                f"{model.cluster.config_dir}/{FOLDER}/{name}",
                read_script(variable, given, otherwise),
            )
            # It may hold the cloud's credentials, so only the account that runs it can read it.
            model.add_file(path, text, model.cluster.role(CONTROLLER), 0o700, model.slurm_user)
            model.need(key, path, variable)


def _allow_dynamic(model: Model) -> bool:
    if count := model.cluster.variables["slurm_dynamic_nodes"]:
        model.need("MaxNodeCount", str(len(model.nodes) + count), "slurm_dynamic_nodes")
        model.need("SelectType", "select/cons_tres", "slurm_dynamic_nodes")
        if model.release < (25, 5) and _has_topology(model):
            message = (
                f"With a topology, Slurm {model.release} runs no job on a dynamic node that has just joined."
            )
            fix = "Name each under a switch's Nodes, and run `scontrol reconfigure` after it joins."
            if model.release < (23, 2):
                fix = "Do without the topology or without dynamic nodes, or upgrade Slurm."
            model.faults.report(DYNAMIC_UNPLACED, message, fix)
    return values.leading_integer(model.setting("MaxNodeCount")) > len(model.nodes)


def _has_topology(model: Model) -> bool:
    hosts = (host.variables for host in model.cluster.hosts.values())
    declared = model.cluster.variables["slurm_switches"] or model.cluster.variables["slurm_blocks"]
    return bool(declared) or any(each["slurm_switch"] or each["slurm_block"] for each in hosts)


def _save_power(model: Model, static: list[str], dynamic: bool) -> None:
    for variable in ("slurm_resume_program", "slurm_suspend_program"):
        if not model.setting(key := _PROGRAMS[variable][0]):
            message = f"Cloud nodes need a {key}, and none is given."
            raise RenderError(variable, message, f"Give its text or its file here, or {key} in slurm_conf.")
    model.defaults.update(_POWER_DEFAULTS)
    if not (static and model.opinionated):  # The same key limits a server's reboot, which takes longer.
        model.defaults["ResumeTimeout"] = "600"
    # Without this, a machine that failed once would keep its name down after it is gone.
    model.need("SlurmctldParameters", "idle_on_node_suspend", "slurm_cloud_nodes")
    if model.release < (23, 2):
        model.need("PrivateData", "cloud", "slurm_cloud_nodes")  # Despite its name, this shows them in sinfo.
    if model.typed.get("SuspendExcNodes", "") is None:
        return
    if spared := ",".join(filter(None, (model.typed.get("SuspendExcNodes"), fold_sorted(static)))):
        model.typed["SuspendExcNodes"] = spared
    if dynamic and model.release >= (23, 2):
        model.need("SuspendExcStates", "DYNAMIC_NORM", "Sparing dynamic nodes")
    elif dynamic:
        message = f"Slurm {model.release} would run the suspend program for idle dynamic nodes too."
        fix = "Put them into a partition of their own, and name that in SuspendExcParts."
        if not model.setting("SuspendExcParts"):
            model.faults.report(DYNAMIC_SUSPENDED, message, fix)
