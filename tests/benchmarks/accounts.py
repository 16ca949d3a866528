"""Declared users against a command each, on the lab of the accounting scenario.

python -m tests.benchmarks.accounts /var/lib/slurmwright-lab/accounting-trixie/inventory.yml
"""

import json
import subprocess
import sys
import time

USERS, SAMPLE = 1000, 50


def seconds(module, arguments):
    argv = ["ansible", "login", "-i", sys.argv[1], "-m", module, "-a", json.dumps(arguments)]
    start = time.monotonic()
    subprocess.run(argv, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def declare(limit):
    users = {f"bench{n}": {"accounts": ["root"], "MaxJobs": limit(n)} for n in range(USERS)}
    return seconds("slurmwright.cluster.accounting_users", {"users": users})


def main():
    rows = {
        "Add them": declare(lambda n: n),
        "Nothing to change": declare(lambda n: n),
        "Change each limit": declare(lambda n: n + 1),
        "Give all one limit": declare(lambda n: 5000),
        "Delete them": seconds(
            "slurmwright.cluster.accounting_users",
            {"users": {f"bench{n}": {"state": "absent"} for n in range(USERS)}},
        ),
    }
    loop = f"for n in $(seq {SAMPLE}); do sacctmgr -i add user single$n account=root cluster=alpha; done"
    shell = "ansible.builtin.shell"
    singly = (seconds(shell, {"cmd": loop}) - seconds(shell, {"cmd": "true"})) * USERS / SAMPLE
    for name, took in rows.items():
        print(f"| {name} | {took:.0f} | {took / singly:.2f} |")
    print(f"A command each: {singly:.0f} s, from {SAMPLE} of them")


if __name__ == "__main__":
    main()
