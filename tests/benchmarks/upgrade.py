"""For how long an uninterrupted upgrade from 24.11 to 26.05 keeps a user from submitting jobs."""

import re
import tempfile
from itertools import pairwise
from pathlib import Path

from lab import inventory, upgrades
from lab.cluster import Cluster, wait_until
from lab.lab import Lab

from tests.benchmarks.measuring import ROOT, row, table

HOSTS = ("ctl", "spare", "db", "login", "n1", "n2", "n3")
LONG_JOB = """#!/bin/sh
srun sh -c 'until test -e /shared/go; do sleep 1; done' && srun hostname
"""
# It ends once the first nodes are upgraded, before this host's own sbatch is replaced.
SUBMITTING = """until test -e /shared/enough; do
    job=$(sbatch --parsable --hold --mem=10 --wrap=true) && echo "$job $(date +%s.%N)"
    sleep 0.5
done >accepted 2>refused
"""


def bench(cluster, folder):
    def ask(command):
        return cluster.run("login", command, user="alice")

    def recorded(jobs):
        """By number, since a span of time leaves out held jobs."""
        return ask(f"sacct -nPX -j {','.join(jobs)} -o State").split()

    cluster.play("install")
    upgrades.offer(cluster, "forky", HOSTS)
    (cluster.lab.shared / "long").write_text(LONG_JOB)
    (cluster.lab.shared / "submitting").write_text(SUBMITTING)
    options = ("--wait --wrap=true", "--nodes=3 --exclusive /shared/long", "--nodes=2 --wrap='srun true'")
    jobs = [ask(f"sbatch --parsable --mem=10 {each}") for each in options]
    wait_until(lambda: ask(f"squeue -h -j {jobs[1]} -o %T") == "RUNNING")

    run = cluster.start("upgrade", variables={"slurm_upgrade_to": "26.05", "slurm_backup_dir": str(folder)})
    run.wait_for("TASK [Fetch the new packages")
    ask("setsid --fork sh /shared/submitting >/dev/null 2>&1")
    run.wait_for("upgraded n1")
    (cluster.lab.shared / "enough").touch()
    result = run.wait()

    assert not result.rc, result.output
    accepted = dict(map(str.split, ask("cat accepted").splitlines()))
    gap = max(later - earlier for earlier, later in pairwise(map(float, accepted.values())))
    table(f"An upgrade during which {len(accepted)} jobs were accepted", "Figure", "Seconds")
    row("The longest time between two accepted jobs", f"{gap:.0f}")
    row("Without a controller, by the report", re.search(r"submitted for (\d+) s", result.output)[1])
    row("A slurmd's longest absence, by the report", re.search(r"more than (\d+) s", result.output)[1])

    assert accepted.keys() <= set(ask("squeue -h -o %i").split())
    (cluster.lab.shared / "go").touch()
    wait_until(lambda: recorded(jobs) == ["COMPLETED"] * len(jobs), 120)
    wait_until(lambda: recorded(accepted) == ["PENDING"] * len(accepted))


def main():
    lab, described = Lab("bench-upgrade"), inventory.read(ROOT / "molecule/upgrade/inventory.yml")
    lab.down()
    try:
        lab.up("trixie", described)
        with tempfile.TemporaryDirectory(prefix="slurmwright-bench-") as scratch:
            bench(Cluster(lab, described, Path(scratch)), Path(scratch))
    finally:
        lab.down()


if __name__ == "__main__":
    main()
