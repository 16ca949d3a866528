"""How long large topologies take to check: `python -m tests.benchmarks.topology`."""

import time

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config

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


def seconds(files):
    start = time.process_time()
    assert not errors(check_config(files, "24.11"))
    return time.process_time() - start


if __name__ == "__main__":
    for build, size, unit in ((fat_tree, 10_000, "nodes"), (chain, 2_000, "switches")):
        small, large = (min(seconds(build(each)) for _ in range(3)) for each in (size, 10 * size))
        print(f"{build.__name__}: {size:,} {unit} in {small:.2f} s of CPU; tenfold: {large / small:.1f}x")
