"""topology.conf or topology.yaml, and the plugin that reads it."""

from __future__ import annotations

from .._topology.describe import topology_files
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_switch", "host", "raw", None).means(
        "The node's leaf switch. With slurm_topologies it may be a mapping by topology name."
    ),
    Variable("slurm_switches", "cluster", "dict", {}).means(
        "Each switch's child switches: a list, or the keys Switches, Nodes and LinkSpeed."
    ),
    Variable("slurm_block", "host", "raw", None).means(
        "The node's block, from Slurm 23.11. With slurm_topologies it may be a mapping by topology name."
    ),
    Variable("slurm_blocks", "cluster", "dict", {}).means(
        "The blocks in physical order, each null or with further Nodes. By default, those that slurm_block "
        "names, in natural order."
    ),
    Variable("slurm_block_sizes", "cluster", "raw", None).means(
        "BlockSizes: a list of the base size in nodes, and larger sizes that are the base times a power of "
        "two."
    ),
    Variable("slurm_topologies", "cluster", "dict", {}).means(
        "Named topologies, from Slurm 25.05, each with a type of tree, block, ring or flat. A partition "
        "chooses one with its key Topology."
    ),
    Variable("slurm_discover_from", "cluster", "str", "infiniband").means(
        "Where the discover playbook looks: infiniband or lldp."
    ),
    Variable("slurm_discover_host", "cluster", "str", None).means(
        "The host that runs ibnetdiscover; by default the first node."
    ),
    Variable("slurm_discover_command", "cluster", "str", "ibnetdiscover").means(
        "That command, with any options."
    ),
    Variable("slurm_discover_file", "cluster", "str", None).means(
        "Saved output of ibnetdiscover on the control node, to be read instead."
    ),
    Variable("slurm_discover_switches", "cluster", "str", None).means(
        "A group of switches that run lldpd, to be asked for the links between switches."
    ),
    Variable("slurm_discover_adapters", "cluster", "str", None).means(
        "A shell pattern for the devices that count, such as mlx5_0 or ens*."
    ),
    Variable("slurm_discover_all_rails", "cluster", "bool", False).means(
        "List a node under each leaf that it is cabled to, not only that of its first rail."
    ),
    Variable("slurm_discover_dir", "cluster", "str", "discovered").means(
        "The folder on the control node where the discover playbook writes CLUSTER.yml."
    ),
)


def contribute(model: Model) -> None:
    cluster = model.cluster
    hosts = {node: cluster.hosts[host].variables for host, node in model.bundle.node_of.items()}
    files, settings = topology_files(cluster.variables, hosts, model.release)
    model.bundle.config.update({name: HEADER + text for name, text in files.items()})
    for key, value in settings.items():
        model.need(key, value, "The topology")
