"""What `install` does about nodes that it never visits."""

import pytest

from tests.workflows.checks import VERIFIED, outcome, rules
from tests.workflows.site import Site
from tests.workflows.standin import Job

IMAGED = {"slurm_image_nodes": {"w1": {"CPUs": 1, "RealMemory": 500}}}


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, alpha="ctl n1")
    assert outcome(site.run(**IMAGED)) == VERIFIED
    return site


def test_a_script_that_slurm_cannot_send_is_refused(site):
    """The stand-in's SlurmdSpoolDir has %n in it."""
    assert rules(site.run(**IMAGED, slurm_epilogs={"a": "#!/bin/sh\n"})) == ["script-misses-nodes"]
    assert outcome(site.run(**IMAGED, conf={"KillWait": 9})) == VERIFIED


def test_a_new_key_is_refused_while_one_has_a_job(site):
    site.clusters["alpha"].jobs["1"] = Job("w1")

    assert rules(site.run(**IMAGED, slurm_munge_key_id="2")) == ["key-misses-nodes"]
