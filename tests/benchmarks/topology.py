"""Topologies that are harder to check than the site's plain tree."""

PER_LEAF = 20


def slurm_conf(nodes):
    lines = ["ClusterName=a", "SlurmctldHost=ctl", "TopologyPlugin=topology/tree"]
    return "\n".join(
        [*lines, f"NodeName=r[1-{nodes // PER_LEAF}]n[1-{PER_LEAF}]", "PartitionName=all Nodes=ALL"]
    )


def fat_tree(nodes):
    leaves = nodes // PER_LEAF
    lines = [f"SwitchName=leaf{n} Nodes=r{n}n[1-{PER_LEAF}]" for n in range(1, leaves + 1)]
    pods = range(leaves // 20)
    lines += [
        f"SwitchName=pod{p}s{n} Switches=leaf[{20 * p + 1}-{20 * p + 20}]" for p in pods for n in range(4)
    ]
    lines += [f"SwitchName=core{n} Switches={','.join(f'pod{p}s{n}' for p in pods)}" for n in range(4)]
    return {"slurm.conf": slurm_conf(nodes), "topology.conf": "\n".join(lines)}


def chain(depth):
    lines = [f"SwitchName=s0 Nodes=r1n[1-{PER_LEAF}]"]
    lines += [f"SwitchName=s{n} Switches=s{n - 1}" for n in range(1, depth)]
    return {"slurm.conf": slurm_conf(PER_LEAF), "topology.conf": "\n".join(lines)}


SHAPES = {"A fat tree of {:,} nodes": (fat_tree, 10_000), "A chain of {:,} switches": (chain, 2_000)}
