"""What the canary adds to a change on a full cluster, against a copy of the collection that chooses none."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from lab.lab import Lab

from tests.benchmarks.measuring import ROOT, against, measure, program, row, table

NODES = ("n1", "n2", "n3")
ROUNDS = 4
CHOOSING = "return one_of_each_kind(run, run.taking_part) if run.plan.changes else []"


def without_canary(folder):
    copy = folder / "plain/ansible_collections/slurmwright/cluster"
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / name, copy / name)
    place = copy / "plugins/plugin_utils/_plan/canaries.py"
    assert CHOOSING in place.read_text()
    place.write_text(place.read_text().replace(CHOOSING, "return []"))
    return folder / "plain"


def bench(lab, folder):
    install = (program("ansible-playbook"), "-i", lab.inventory, "slurmwright.cluster.install")
    measure(folder, *install)
    fill = (
        f"runuser -l alice -c 'sbatch -N{len(NODES)} --exclusive -t 600 -o /dev/null --wrap \"sleep 9999\"'"
    )
    subprocess.run([*lab.ssh("ctl", "-n"), fill], check=True, capture_output=True)

    collections = {"With the canary": ROOT, "Without": without_canary(folder)}
    seconds = {name: [] for name in collections}
    # In turns, so that other work on the machine weighs on both.
    for hours, name in enumerate(list(collections) * ROUNDS, 20):
        change = json.dumps({"slurm_partitions": {"batch": {"MaxTime": f"{hours}:00:00"}}})
        cost = measure(folder, *install, "-e", change, ANSIBLE_COLLECTIONS_PATH=str(collections[name]))
        assert ("a canary task has run" in (folder / "output").read_text()) == (collections[name] == ROOT)
        seconds[name].append(cost.wall)
    table("One key changed on five hosts, with every CPU allocated", "Run", "Least wall time")
    for name, own in seconds.items():
        row(name, f"{min(own):.1f} s")
    canary, plain = map(min, seconds.values())
    print(f"\nThe canary adds {against(canary / plain - 1, 0.2)} of the run's time.")


def main():
    lab = Lab("bench-canary")
    groups = {"slurm_controller": ["ctl"], "slurm_login": ["login"], "slurm_compute": NODES}
    lab.down()
    try:
        lab.up("trixie", {group: {"hosts": dict.fromkeys(hosts)} for group, hosts in groups.items()})
        with tempfile.TemporaryDirectory(prefix="slurmwright-bench-") as scratch:
            bench(lab, Path(scratch))
    finally:
        lab.down()


if __name__ == "__main__":
    main()
