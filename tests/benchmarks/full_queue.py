"""What a rehearsal costs with 20,000 waiting jobs, against a start of slurmctld on the same state."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from random import Random

from lab.inventory import without_confinement
from lab.lab import Lab

from tests.benchmarks.measuring import program, row, table

JOBS, USERS, NODES = 20_000, 200, 64
_NODES = {f"c[1-{NODES}]": {"CPUs": 32, "RealMemory": 128_000, "Features": ["fast"]}}
_NEVER = "#!/bin/sh\n"


def variables(most_hours=48, **conf):
    return {
        "slurm_conf": {"MaxJobCount": 2 * JOBS, **conf},
        "slurm_cloud_nodes": _NODES,
        "slurm_resume_program": _NEVER,
        "slurm_suspend_program": _NEVER,
        "slurm_partitions": {"batch": {"MaxTime": f"{most_hours}:00:00", "Nodes": "ALL"}},
    }


def submissions():
    """Nearly every job differs from every other, in its user, size, time or memory."""
    random = Random(1)
    for _ in range(JOBS):
        user = 20_000 + random.randrange(USERS)
        size = f"-N{random.choice((1, 1, 1, 2, 4, 8))} -c{random.choice((1, 2, 4, 8, 16, 32))}"
        wishes = f"-t{random.randint(1, 48 * 60)} --mem={random.randint(1, 100_000)}"
        yield f"--uid={user} --gid=100 {size} {wishes} {random.choice(('-Cfast', '-Jplain'))}\n"


def main():
    lab = Lab("queue")

    def on_controller(script):
        subprocess.run([*lab.ssh("ctl"), "sh -e"], input=script, text=True, check=True)

    def timed(action):
        start = time.monotonic()
        return action(), time.monotonic() - start

    def install(*options, **changes):
        given = variables(**without_confinement("trixie")["slurm_conf"], **changes)
        argv = [program("ansible-playbook"), "-i", lab.inventory, "slurmwright.cluster.install"]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "given.json").write_text(json.dumps(given))
            argv += ["-e", f"@{folder}/given.json", *options]
            return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout

    lab.down()
    try:
        lab.up("trixie", {"slurm_controller": {"hosts": {"ctl": None}}})
        assert "Done and verified" in install()
        on_controller(
            f"for n in $(seq 0 {USERS - 1}); do echo u$n:x:$((20000 + n)):100::/:; done >>/etc/passwd\n"
            "xargs -P4 -L1 sbatch -Q -H -D/ -o/dev/null --export=NONE --wrap=true <<END\n"
            f"{''.join(submissions())}END\nsleep 6\n"
        )
        on_controller("systemctl stop slurmctld")
        _, start = timed(lambda: on_controller("systemctl start slurmctld; sinfo >/dev/null"))
        output, unchanged = timed(lambda: install("--check"))
        assert "Nothing to do" in output, output
        table(f"{JOBS:,} waiting jobs", "Work", "Wall", "Beyond a run with no change", "Times the start")
        row("Starting slurmctld", f"{start:.1f} s", "", "1.0")
        row("`install --check`, no change", f"{unchanged:.1f} s", "", "")
        for name, changes, said in (
            ("A harmless change", {"KillWait": 31}, "KillWait 30 -> 31"),
            ("A change that strands half of them", {"most_hours": 24}, "batch would allow 1 day"),
        ):
            output, seconds = timed(lambda changes=changes: install("--check", **changes))
            assert said in output, output
            assert "rehearsal-skipped" not in output, output
            extra = seconds - unchanged
            row(name, f"{seconds:.1f} s", f"{extra:.1f} s", f"{extra / start:.1f}")
    finally:
        lab.down()


if __name__ == "__main__":
    main()
