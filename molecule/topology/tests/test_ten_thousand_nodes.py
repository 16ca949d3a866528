"""The real slurmctld on what `render` writes for the benchmark's site."""

import os

from lab.judge import Judge

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import expand
from tests.benchmarks import site
from tests.inventories import rendered


def rows(output):
    return [dict(pair.split("=", 1) for pair in line.split() if "=" in pair) for line in output.splitlines()]


def test_slurmctld_shows_the_inventorys_nodes_addresses_partitions_and_topology():
    members = site.nodes(10_000)
    groups = {name: [node.name for node in own] for name, own in site.by_hardware(members).items()}
    commands = [f"scontrol --oneliner show {what}" for what in ("nodes", "partitions")]

    with Judge(os.environ["SUITE"]) as judge:
        bundle, findings = rendered(
            {node.name: site.host_variables(node) for node in members},
            {**groups, "slurm_controller": [site.CONTROLLER]},
            version=judge.release,
            **site.cluster_variables(members),
        )
        assert not findings
        verdict = judge(bundle.config, [*commands, "scontrol show topology"])

    assert verdict.outcome == "starts", verdict.log
    nodes, partitions, switches = map(rows, verdict.outputs)
    keys = ("NodeName", "NodeAddr", "CPUTot", "Sockets", "RealMemory", "AvailableFeatures")
    assert sorted(tuple(row[key] for key in keys) for row in nodes) == [
        (n.name, n.address, str(n.cpus), str(n.hardware.sockets), str(n.memory), n.hardware.feature)
        for n in members
    ]
    assert {row["PartitionName"]: set(expand(row["Nodes"])) for row in partitions} == {
        name: {node for group in given["groups"] for node in groups[group]}
        for name, given in site.PARTITIONS.items()
    }
    below = {row["SwitchName"]: set(expand(row.get("Switches") or row["Nodes"])) for row in switches}
    leaves = site.grouped(members, lambda node: node.leaf)
    assert below == {
        **{leaf: {node.name for node in own} for leaf, own in leaves.items()},
        **{name: set(children) for name, children in site.switches(members).items()},
    }
