"""topology.conf or topology.yaml, and the plugin that reads it."""

from __future__ import annotations

from ...module_utils._topology.describe import topology_files
from .model import HEADER, Model
from .variable import Variable

VARIABLES = (
    Variable(
        "slurm_switch",
        "host",
        "raw",
        None,
        "The node's leaf switch. With slurm_topologies it may be a mapping by topology name.",
    ),
    Variable(
        "slurm_switches",
        "cluster",
        "dict",
        {},
        "Each switch's child switches: a list, or the keys Switches, Nodes and LinkSpeed.",
    ),
    Variable(
        "slurm_block",
        "host",
        "raw",
        None,
        "The node's block, from Slurm 23.11. With slurm_topologies it may be a mapping by topology name.",
    ),
    Variable(
        "slurm_blocks",
        "cluster",
        "dict",
        {},
        "The blocks in physical order, each null or with further Nodes. By default, those that slurm_block "
        "names, in natural order.",
    ),
    Variable(
        "slurm_block_sizes",
        "cluster",
        "raw",
        None,
        "BlockSizes: a list of the base size in nodes, and larger sizes that are the base times a power of "
        "two.",
    ),
    Variable(
        "slurm_topologies",
        "cluster",
        "dict",
        {},
        "Named topologies, from Slurm 25.05, each with a type of tree, block, ring or flat. A partition "
        "chooses one with its key Topology.",
    ),
)


def contribute(model: Model) -> None:
    cluster = model.cluster
    hosts = {node: cluster.hosts[host].variables for host, node in model.bundle.node_of.items()}
    files, settings = topology_files(cluster.variables, hosts, model.release)
    model.bundle.config.update({name: HEADER + text for name, text in files.items()})
    for key, value in settings.items():
        model.need(key, value, "The topology")
