import pytest
from lab.cluster import wait_until


@pytest.fixture
def as_engine(cluster):
    """Run a command as a workflow engine does: no shell profile, and no setting but SLURM_CLUSTERS."""

    def run(command, on="beta"):
        environment = f"env -i HOME=/home/alice PATH=/usr/local/bin:/usr/bin:/bin SLURM_CLUSTERS={on}"
        return cluster.run("login", f"cd /home/alice && runuser -u alice -- {environment} {command}")

    return run


@pytest.fixture
def await_state(cluster):
    def wait(host, job, state):
        wait_until(lambda: cluster.run(host, f"squeue --local -h -t all -j {job} -o %T") == state, 90)

    return wait
