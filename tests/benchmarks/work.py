"""Pieces of work that the benchmark runs in processes of their own, by name."""

import json
import resource
import sys
from pathlib import Path

from tests.benchmarks import site


def write(style, size):
    """Apart from the benchmark's own process, since a child's peak memory starts at its parent's."""
    members = site.nodes(int(size))
    if style == "config":
        files = site.config(members)
        site.write(Path("old"), files)
        changed = (
            files["slurm.conf"].replace("Features=zen3", "Features=zen3,ib").replace("4:00:00", "6:00:00")
        )
        site.write(Path("new"), {**files, "slurm.conf": changed})
    else:
        Path("path").write_text(str(site.INVENTORIES[style](Path.cwd(), members)))


def filters():
    """All six, as Ansible calls them, from the files to data and back."""
    from ansible_collections.slurmwright.cluster.plugins.filter import slurm_conf, topology

    named = {**slurm_conf.FilterModule().filters(), **topology.FilterModule().filters()}
    data = named["from_slurm_conf"](Path("old/slurm.conf").read_text())
    named["to_slurm_conf"](data)
    named["to_topology_conf"](named["from_topology_conf"](Path("old/topology.conf").read_text()))
    for partition in data["partitions"].values():
        named["hostlist_fold"](named["hostlist_expand"](partition["Nodes"]))


def conduct(size):
    from tests.benchmarks.rehearsal import Rehearsal

    rehearsal = Rehearsal(site.nodes(int(size)))
    runs = {
        "first `install`": lambda: rehearsal.play().all_findings,
        "`install`, no change": lambda: rehearsal.play().all_findings,
        "`install`, one key changed": lambda: rehearsal.play(slurm_conf={"KillWait": 45}).all_findings,
        "`preflight`": lambda: rehearsal.play("preflight").all_findings,
        "`doctor`": rehearsal.doctor,
    }
    for name, run in runs.items():
        findings = run()
        assert not findings, findings
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(json.dumps([name, rehearsal.seconds, peak, len(rehearsal.orders), rehearsal.sent]))


def start_slurmctld():
    from lab.judge import Judge

    with Judge("trixie") as judge:
        verdicts = [judge({path.name: path.read_text() for path in Path("old").iterdir()}) for _ in range(3)]
    assert all(verdict.outcome == "starts" for verdict in verdicts), verdicts[0].log
    print(min(verdict.cpu_seconds for verdict in verdicts))


if __name__ == "__main__":
    {each.__name__: each for each in (write, filters, conduct, start_slurmctld)}[sys.argv[1]](*sys.argv[2:])
