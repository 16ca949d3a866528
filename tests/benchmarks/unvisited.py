"""`slurm_visit: needed` on many real slurmd in one lab host, and on far more nodes that are powered down."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from lab.lab import Lab

from tests.benchmarks.__main__ import FLOOR
from tests.benchmarks.measuring import against, least, measure, program, row, table

HOSTS = {"slurm_controller": {"hosts": {"ctl": None}}, "slurm_login": {"hosts": {"many": None}}}
CONF = {
    "SlurmdSpoolDir": "/run/many/%n",
    "SlurmdPidFile": "/run/many/%n.pid",
    "SlurmdLogFile": "/run/many/%n.log",
    "ResumeProgram": "/bin/true",
    "SuspendProgram": "/bin/true",
    "SuspendTime": 86400,
}
COUNTING = '#!/bin/sh\necho >>"$(dirname "$0")/connections"\nexec ssh "$@"\n'
AWAIT_RELOAD = """
started() { scontrol show nodes | grep -o 'SlurmdStartTime=.*'; }
before=$(started | sort | tail -n 1); sleep 1; began=$(date +%s.%N)
scontrol reconfigure
# A controller that is too busy to answer lists no node.
all_anew() { awk -v was="$before" '$0 <= was || /None/ { late = 1 } END { exit late || !NR }'; }
until started | all_anew; do sleep 0.5; done
awk "BEGIN { print $(date +%s.%N) - $began }"
"""


class Site:
    """Its nodes are never visited, as if they had booted from an image."""

    def __init__(self, lab, folder, size, state):
        self.lab, self.folder, self.changes = lab, folder, 0
        self.names = [f"n{number:05}" for number in range(size)]
        address = lab.hosts["many"].address
        node = {"CPUs": 1, "RealMemory": 100, "NodeAddr": address, "Port": "{{ own_port }}", "State": state}
        lines = [f"{name} own_port={20000 + index}" for index, name in enumerate(self.names)]
        (folder / "group_vars").mkdir(exist_ok=True)
        (folder / "group_vars/slurm_compute.json").write_text(json.dumps({"slurm_node": node}))
        (folder / "nodes.ini").write_text("\n".join(["[slurm_compute]", *lines, ""]))
        (folder / "ssh").write_text(COUNTING)
        (folder / "ssh").chmod(0o755)
        (folder / "floor.yml").write_text(FLOOR)
        self.conf = {**lab.complete(HOSTS)["all"]["vars"]["slurm_conf"], **CONF}
        self.install("--limit", "ctl,many")

    def play(self, *arguments):
        inventories = ("-i", self.lab.inventory, "-i", "nodes.ini")
        ssh = str(self.folder / "ssh")
        return measure(
            self.folder, program("ansible-playbook"), *inventories, *arguments, ANSIBLE_SSH_EXECUTABLE=ssh
        )

    def install(self, *arguments):
        self.changes += 1
        variables = {
            "slurm_configless": True,
            "slurm_visit": "needed",
            "slurm_timeout": 600,
            "slurm_packages": ["slurmd"],
            "slurm_conf": {**self.conf, "KillWait": 30 + self.changes},
        }
        (self.folder / "connections").write_text("")
        cost = self.play("slurmwright.cluster.install", "-e", json.dumps(variables), *arguments)
        output = (self.folder / "output").read_text()
        assert arguments or ("Done and verified" in output and "hosts-behind" not in output), output[-3000:]
        return cost, len((self.folder / "connections").read_text())

    def on(self, host, script):
        argv = [*self.lab.ssh(host), "sh"]
        return subprocess.run(argv, input=script, capture_output=True, text=True, check=True).stdout

    def start_nodes(self):
        server = self.lab.hosts["ctl"].address
        start = f"xargs -P 4 -I NODE slurmd -N NODE --conf-server {server}"
        listed = "\n".join(self.names)
        script = (
            f"systemctl stop sackd slurmd; mkdir -p /run/many; cat >/run/many/names <<END\n{listed}\nEND\n"
        )
        unit = "systemd-run --unit many -p Type=oneshot -p RemainAfterExit=yes -p TasksMax=infinity"
        self.on("many", f"{script}{unit} sh -c '{start} </run/many/names'")
        while len(self.on("ctl", "sinfo -hN -t idle -r").splitlines()) < len(self.names):
            time.sleep(2)


def real_nodes(site, options):
    site.start_nodes()
    bare, ours, floors = [], [], []
    for _ in range(options.repeat):
        bare.append(float(site.on("ctl", AWAIT_RELOAD)))
        floors.append(site.play("floor.yml"))
        cost, connections = site.install()
        ours.append(cost)
    baseline, wall = min(bare) + least(floors).wall, least(ours).wall
    seconds = (f"{each:.1f} s" for each in (min(bare), least(floors).wall, wall))
    row(f"{len(site.names):,}", *seconds, against(wall / baseline, 1.5), connections)


def sleeping_nodes(site, options):
    floor = least(site.play("floor.yml") for _ in range(options.repeat))
    cost = least(site.install()[0] for _ in range(options.repeat))
    row(f"{len(site.names):,}", floor, cost, against(cost.cpu / floor.cpu, 3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=int, nargs="*", default=[20, 2000])
    parser.add_argument("--asleep", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--repeat", type=int, default=2)
    options, lab = parser.parse_args(), Lab(os.environ.get("LAB", "bench-unvisited"))
    parts = (
        (
            real_nodes,
            options.real,
            None,
            ("A bare reconfigure", "The floor play", "`install`", "Ratio", "SSH"),
        ),
        (sleeping_nodes, options.asleep, "CLOUD", ("The floor play", "`install`", "Ratio of CPU")),
    )
    for part, sizes, state, columns in parts:
        table(f"One key changed, on {part.__name__.replace('_', ' ')}", "Nodes", *columns)
        for size in sizes:
            lab.down()
            try:
                lab.up("trixie", HOSTS)
                with tempfile.TemporaryDirectory(prefix="slurmwright-bench-") as scratch:
                    part(Site(lab, Path(scratch), size, state), options)
            finally:
                lab.down()


if __name__ == "__main__":
    main()
