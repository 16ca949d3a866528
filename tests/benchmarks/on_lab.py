"""A cluster of 30 lab hosts: installed, given one job across all its nodes, and rerun against a ping."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lab.lab import MAX_HOSTS, Lab

from tests.benchmarks.measuring import against, measure, program, row, table

NODES = [f"n{number:02}" for number in range(1, MAX_HOSTS)]
FORKS = "10"
ROUNDS = 3


def costs(lab, folder, *argv):
    """Seconds of wall time, of the control node's CPU, and of the hosts'."""
    before = lab.cpu_seconds
    cost = measure(folder, *argv, "-i", lab.inventory, "--forks", FORKS)
    return cost.wall, cost.cpu, lab.cpu_seconds - before


def tasks_of_a_node(folder):
    recap = (folder / "output").read_text().partition("PLAY RECAP")[2]
    counts = next(line for line in recap.splitlines() if line.startswith(NODES[-1]))
    return sum(map(int, re.findall(r"\b(?:ok|failed|skipped|unreachable|rescued|ignored)=(\d+)", counts)))


def summary_lines(lab, folder, *argv):
    callback = "slurmwright.cluster.summary"
    measure(folder, *argv, "-i", lab.inventory, "--forks", FORKS, ANSIBLE_STDOUT_CALLBACK=callback)
    output = (folder / "output").read_text()
    print(output, file=sys.stderr)
    return len(output.splitlines())


def away_for_a_new_key(lab, folder, *install):
    """Under a job on all nodes, which must live through it."""

    def on_controller(command):
        return subprocess.run(
            [*lab.ssh("ctl", "-n"), command], capture_output=True, text=True, check=True
        ).stdout

    on_controller(f"runuser -l alice -c 'sbatch -N{len(NODES)} -o /dev/null --wrap \"sleep 999\"'")
    wall = costs(lab, folder, *install, "-e", "slurm_munge_key_id=2")[0]
    assert on_controller("squeue -h -o %T").strip() == "RUNNING"
    shown = on_controller(
        "systemctl show slurmctld -p ActiveExitTimestampMonotonic -p ActiveEnterTimestampMonotonic"
    )
    left, back = (int(re.search(rf"{each}\w+=(\d+)", shown)[1]) for each in ("Exit", "Enter"))
    return f"{(back - left) / 1e6:.1f} s of a run of {wall:.0f} s"


def bench(lab, folder):
    def shown(name, cost, tasks):
        row(name, *(f"{seconds:.1f} s" for seconds in cost), tasks)

    install = (program("ansible-playbook"), "slurmwright.cluster.install")
    table(
        f"{MAX_HOSTS} lab hosts, {FORKS} forks",
        "Run",
        "Wall",
        "Control node's CPU",
        "Hosts' CPU",
        "Tasks a node",
    )
    shown("First `install`", costs(lab, folder, *install), tasks_of_a_node(folder))

    job = f"runuser -l alice -c 'srun --nodes={len(NODES)} --immediate=120 hostname'"
    ran_on = subprocess.run([*lab.ssh("ctl", "-n"), job], capture_output=True, text=True, check=True).stdout
    assert sorted(ran_on.split()) == NODES, ran_on

    # In turns, so that other work on the machine weighs on both.
    pings, reruns, alone = [], [], []
    for _ in range(ROUNDS):
        alone.append(costs(lab, folder, *install, "--limit", "ctl"))
        pings.append(costs(lab, folder, program("ansible"), "all", "-m", "ping"))
        reruns.append(costs(lab, folder, *install))
        assert "Nothing to do." in (folder / "output").read_text()
    ping, rerun, fixed = ([min(column) for column in zip(*each)] for each in (pings, reruns, alone))
    shown("`ansible -m ping`", ping, 1)
    shown("`install`, no change", rerun, tasks_of_a_node(folder))
    shown("The same, for the controller alone", fixed, 0)
    change = '{"slurm_partitions": {"batch": {"MaxTime": "4:00:00"}}}'
    changed = costs(lab, folder, *install, "-e", change)
    shown("`install`, one key changed", changed, tasks_of_a_node(folder))
    again = ("-e", change.replace("4:00", "5:00"))
    lines = [summary_lines(lab, folder, *install, *again) for _ in ("changed", "unchanged")]
    print(f"\nOne job ran on all {len(NODES)} nodes.")
    print(f"Times the ping's wall time: {against(rerun[0] / ping[0], 1.4)} with no change,", end=" ")
    print(f"and {against(changed[0] / ping[0], 4)} with one key changed.")
    print(f"A new key kept slurmctld away for {away_for_a_new_key(lab, folder, *install, *again)}.")
    print(f"`summary` prints {lines[0]} lines for one key (at most 25), and {lines[1]} for no change (10).")


def main():
    lab = Lab("bench")
    described = {
        "slurm_controller": {"hosts": {"ctl": None}},
        "slurm_compute": {"hosts": dict.fromkeys(NODES)},
    }
    lab.down()
    try:
        lab.up("trixie", described)
        with tempfile.TemporaryDirectory(prefix="slurmwright-bench-") as scratch:
            bench(lab, Path(scratch))
    finally:
        lab.down()


if __name__ == "__main__":
    main()
