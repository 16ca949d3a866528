import os
from pathlib import Path

import pytest
from lab import inventory
from lab.cluster import Cluster
from lab.lab import Lab


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """The running lab of the scenario under test."""
    described = inventory.read(Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"]) / "inventory.yml")
    cluster = Cluster(Lab(os.environ["LAB"]), described, tmp_path_factory.mktemp("playbooks"))
    yield cluster
    cluster.close()
