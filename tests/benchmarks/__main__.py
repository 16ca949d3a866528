"""The benchmark behind docs/scale.md. It contacts no host, and prints its tables as Markdown."""

import argparse
import json
import math
import os
import signal
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import oversized, site, topology
from tests.benchmarks.measuring import against, least, measure, program, row, table

TARGET_SIZE = 10_000
_WORK = (sys.executable, "-m", "tests.benchmarks.work")
_COMMAND = (sys.executable, "-m", "ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main")
_VERSION = ("--slurm-version", site.VERSION)
_OFFLINE = {
    "`check`": (*_COMMAND, "check", "old", "--strict", "--ignore", "too-many-nodes", *_VERSION),
    "`diff`": (*_COMMAND, "diff", "old", "new", *_VERSION),
    "`import`": (*_COMMAND, "import", "old", *_VERSION),
    "The filters": (*_WORK, "filters"),
}
FLOOR = """\
- hosts: localhost
  gather_facts: false
  tasks:
    - ansible.builtin.copy: {content: floor, dest: ./floor}
"""
# The least that any play costs which looks at every host.
_READING = FLOOR.replace(
    "content: floor",
    """content: "{{ groups.all | map('extract', hostvars, 'group_names') | list | length }}\"""",
)
_SAMPLE = 400
_TASK = """\
- hosts: all
  serial: ["{{ sample }}", 100%]
  gather_facts: false
  tasks:
    - slurmwright.cluster._step: {name: none}
    - ansible.builtin.meta: end_play
"""


def output(folder):
    return (folder / "output").read_text().strip()


def prepared(scratch, style, size):
    folder = scratch / f"{style}-{size}"
    if not folder.exists():
        folder.mkdir()
        measure(folder, *_WORK, "write", style, size)
    return folder


def growth(small, large, limit):
    time, memory = against(large.cpu / small.cpu, limit), against(large.memory / small.memory, limit)
    return f"{time} times the CPU, {memory} the memory"


def offline(scratch, options):
    table("The command and the filters", "Work", "Nodes", "CPU, peak", "Against the size before")
    for name, argv in _OFFLINE.items():
        before = None
        for size in options.sizes:
            folder = prepared(scratch, "config", size)
            cost = least(measure(folder, *argv) for _ in range(options.repeat if size <= TARGET_SIZE else 1))
            row(name, f"{size:,}", cost, growth(before[1], cost, 1.2 * size / before[0]) if before else "")
            before = size, cost


def topologies(scratch, options):
    table("`check` on harder topologies", "Topology", "CPU, peak", "At ten times the size")
    for name, (build, size) in topology.SHAPES.items():
        costs = []
        for each in (size, 10 * size):
            folder = site.write(scratch / f"{build.__name__}-{each}", build(each))
            costs.append(
                least(measure(folder, *_COMMAND, "check", ".", *_VERSION) for _ in range(options.repeat))
            )
        row(name.format(size), costs[0], growth(*costs, limit=12))


def limits(scratch, options):
    commands = {"check": ["new"], "diff": ["old", "new"], "import": ["new"], "topology": ["new"]}
    table("Oversized input, under a cap of 1 GB", "Input", *(f"`{name}`" for name in commands))
    for number, (name, build) in enumerate(oversized.INPUTS.items()):
        folder, files, cells = scratch / f"oversized-{number}", build(), []
        site.write(folder / "old", files)
        site.write(folder / "new", {**files, "slurm.conf": f"{files['slurm.conf']}KillWait=7\n"})
        for command, paths in commands.items():
            capped = ("prlimit", f"--as={10**9}", "--cpu=20:21", *_COMMAND, command, *paths)
            cost = measure(folder, *capped, "--slurm-version", "26.05", statuses=(0, 1, 2, -signal.SIGXCPU))
            said = output(folder)
            outcome = (
                "CRASHED" if "Traceback" in said else "refused" if "limit-exceeded" in said else "answered"
            )
            cells.append(f"{outcome}, {against(cost.cpu, 5, ' s')}, {cost.memory:.0f} MB")
        row(name, *cells)


def slurmctld(scratch, options):
    if os.geteuid():
        print("\nThe comparison with the real slurmctld is left out: it needs root.")
        return
    folder = prepared(scratch, "config", TARGET_SIZE)
    measure(folder, *_WORK, "start_slurmctld")
    start = float(output(folder).splitlines()[-1])
    check = least(measure(folder, *_OFFLINE["`check`"]) for _ in range(options.repeat))
    table(f"`check` on {TARGET_SIZE:,} node lines", "slurmctld's start", "`check`", "Ratio", "Peak")
    row(
        f"{start:.2f} s",
        f"{check.cpu:.2f} s",
        against(check.cpu / start, 0.5),
        against(check.memory, 150, " MB"),
    )


def render(scratch, options):
    columns = ("Inventory", "Hosts", "Floor", "Reading each host", "`render`", "Times the reading", "Peak")
    table("The `render` playbook, in times the floor's CPU", *columns)
    cases = [(options.styles[0], size) for size in options.sizes if size != TARGET_SIZE]
    cases += [(style, TARGET_SIZE) for style in options.styles if TARGET_SIZE in options.sizes]
    for style, size in sorted(cases, key=lambda case: case[1]):
        folder = prepared(scratch, style, size)
        play = (program("ansible-playbook"), "-i", (folder / "path").read_text())
        site.write(folder, {"floor.yml": FLOOR, "reading.yml": _READING})
        floor, reading, ours = (
            measure(folder, *play, name)
            for name in ("floor.yml", "reading.yml", "slurmwright.cluster.render")
        )
        assert (folder / "rendered/bench/topology.conf").exists(), output(folder)
        times, megabytes = (1.15, 300) if size == TARGET_SIZE else (math.inf, math.inf)
        ratio, peak = against(ours.cpu / reading.cpu, times), against(ours.memory, megabytes, " MB")
        row(
            style,
            f"{size:,}",
            floor,
            *(f"{each.cpu / floor.cpu:.2f}" for each in (reading, ours)),
            ratio,
            peak,
        )


def conductor(scratch, options):
    columns = ("Run", "Hosts", "CPU", "Peak so far", "Orders to a compute host", "Their bytes")
    table("The control node's own work between steps, on played hosts", *columns)
    for size in (size for size in options.sizes if size <= TARGET_SIZE):
        folder = scratch / f"conductor-{size}"
        folder.mkdir()
        measure(folder, *_WORK, "conduct", size)
        for name, seconds, peak, orders, sent in map(json.loads, output(folder).splitlines()):
            row(name, f"{size:,}", f"{seconds:.1f} s", f"{peak:.0f} MB", orders, f"{sent:,}")


def task(scratch, options):
    """Forking a worker and giving it its variables gets dearer with the inventory."""
    table("Ansible's cost for one host's task that does nothing", "Hosts in the play", "CPU")
    for size in (size for size in options.sizes if _SAMPLE < size <= TARGET_SIZE):
        folder = prepared(scratch, options.styles[0], size)
        site.write(folder, {"task.yml": _TASK})
        play = (program("ansible-playbook"), "-i", (folder / "path").read_text(), "task.yml", "-e")
        one, many = (measure(folder, *play, f"sample={count}").cpu for count in (1, _SAMPLE + 1))
        row(f"{size:,}", f"{(many - one) / _SAMPLE * 1000:.0f} ms")


def main():
    parts = {
        part.__name__: part for part in (offline, topologies, limits, slurmctld, render, conductor, task)
    }
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 1_000, TARGET_SIZE, 100_000])
    parser.add_argument(
        "--styles",
        nargs="+",
        choices=site.INVENTORIES,
        default=list(site.INVENTORIES),
        help=f"of inventory: the first at every size, the others at {TARGET_SIZE:,}",
    )
    parser.add_argument("--repeat", type=int, default=3, help="of short runs, of which the cheapest counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="slurmwright-bench-") as scratch:
        # An installed command has its bytecode, which the first run here leaves for the others.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for name in options.parts:
            parts[name](Path(scratch), options)


if __name__ == "__main__":
    main()
