"""Running a command, and what it cost."""

import ctypes
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    cpu: float
    """Seconds, of the process and all that it started, unless they outlast it."""
    wall: float
    memory: float
    """The peak of the largest of those processes, in MB."""

    def __str__(self):
        return f"{self.cpu:.2f} s, {self.memory:.0f} MB"


def program(name):
    """One of Ansible's commands. ANSIBLE_BIN names another installation's."""
    return Path(os.environ.get("ANSIBLE_BIN") or Path(sys.executable).parent, name).absolute()


def measure(folder, *argv, statuses=(0,), **environment):
    """Runs it in a scratch folder, where its output is left in the file `output`."""
    env = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(ROOT),
        "ANSIBLE_HOME": str(folder / ".ansible"),
        "PYTHONPATH": os.pathsep.join((str(ROOT), str(ROOT / "molecule"))),
        **environment,
    }
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    reap_orphans()
    start = time.monotonic()
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            list(map(str, argv)), cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.monotonic() - start
    time.sleep(0.5)
    usages = [usage, *reap_orphans()]
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{(folder / 'output').read_text()[-3000:]}")
    cpu = sum(each.ru_utime + each.ru_stime for each in usages)
    return Cost(cpu, wall, max(each.ru_maxrss for each in usages) * 1024 / 1e6)


def reap_orphans():
    """What the processes that have ended since had used. A playbook does not wait for its workflow's."""
    usages = []
    with suppress(ChildProcessError):
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            usages.append(ended[2])
    return usages


def least(costs):
    """Other work on the machine only ever adds to a cost."""
    return Cost(*map(min, zip(*costs)))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def against(value, limit, unit=""):
    return f"{value:.{2 if value < 10 else 0}f}{unit}" + ("" if value <= limit else f" (OVER {limit})")
