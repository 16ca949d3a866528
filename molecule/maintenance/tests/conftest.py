import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from lab.cluster import wait_until

NODES = ("n1", "n2", "n3", "n4", "n5")


class Site:
    def __init__(self, cluster):
        self.cluster, self.shared = cluster, cluster.lab.shared

    def run(self, command, user="root"):
        return self.cluster.run("ctl", command, user)

    def submit(self, options, script):
        return self.run(f"sbatch --parsable --no-requeue -o /dev/null {options} --wrap '{script}'", "alice")

    def out_of_service(self):
        """Reasons by node."""
        lines = self.run("sinfo --noheader --Node --states=drain,down --format '%N %E'").splitlines()
        return {node: reason for node, reason in (line.split(" ", 1) for line in lines) if node in NODES}

    def lines(self, name):
        return (self.shared / name).read_text().split() if (self.shared / name).exists() else []

    @contextmanager
    def busy(self):
        """Keeps more jobs in the queue than can run. Gives their IDs, and how many nodes were out."""
        jobs, out, over = [], [], threading.Event()

        def keep():
            while not over.wait(1):
                out.append(len(self.out_of_service()))
                queued = len(self.run("squeue --noheader --format %i").split())
                work = "sleep 12; echo $SLURM_JOB_ID >>/shared/ended"
                jobs.extend(self.submit("--exclusive -t 2", work) for _ in range(len(NODES) + 2 - queued))

        with ThreadPoolExecutor(1) as pool:
            keeping = pool.submit(keep)
            try:
                wait_until(lambda: len(self.run("squeue --noheader -t R --format %N").split()) == len(NODES))
                yield jobs, out
            finally:
                time.sleep(1)
                over.set()
            keeping.result()
        wait_until(lambda: not self.run("squeue --noheader"), seconds=120)


@pytest.fixture(scope="session")
def site(cluster):
    return Site(cluster)
