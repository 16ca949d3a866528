"""Runs that fail, or are killed, at each of their steps in turn."""

from typing import NamedTuple

import pytest

from tests.workflows.checks import RESTORED, VERIFIED, assert_sound, in_force, locked, outcome, rules
from tests.workflows.site import Killed, Site, kill, once_at
from tests.workflows.standin import Job

READING = ("survey", "read_deployment", "try_files")
UNSEEN = ("take_lock", *READING, "prepare", "stage", "hold")
TIDYING = ("release", "settle")


class Change(NamedTuple):
    hosts: str
    earlier: list[dict]
    """The settings of the runs before it."""
    run: dict
    new: dict
    fails: str = "before"
    """Whether a step fails before or after it has done its work."""


CHANGES = {
    "first-install": Change("ctl n1", [], {"conf": {"KillWait": 9}}, {"KillWait": 9}),
    "reconfigure": Change(
        "ctl n1 login", [{"KillWait": 8}], {"conf": {"KillWait": 9}}, {"KillWait": 9}, "after"
    ),
    "stop-first": Change(
        "ctl ctl2 n1",
        [{"SlurmctldPort": 7000}],
        {"conf": {"SlurmctldPort": 7001}, "slurm_munge_key_id": "2"},
        {"SlurmctldPort": 7001},
    ),
    "rollback": Change("ctl n1", [{"KillWait": 8}, {"KillWait": 9}], {"mode": "rollback"}, {"KillWait": 8}),
}


@pytest.fixture(scope="module", params=CHANGES)
def prepared(request, tmp_path_factory):
    """The change, a function that gives the site as it is before it, and the steps that it takes."""
    change, folder = CHANGES[request.param], tmp_path_factory.mktemp("site")
    site = Site(folder, alpha=change.hosts)
    for conf in change.earlier:
        assert outcome(site.run(conf=conf)) == VERIFIED
    if "KillWait" in change.new and change.earlier:
        site.clusters["alpha"].jobs["1"] = Job("n1")
    again = site.keep(tmp_path_factory.mktemp("aside") / "site")
    report = site.run(**change.run)
    assert (outcome(report), report.findings) == (VERIFIED, [])
    assert_done(site, change)
    return change, again, site.steps


def assert_done(site, change):
    assert_sound(site, change.new)
    assert all(job.state == "RUNNING" for job in site.clusters["alpha"].jobs.values())
    assert site.clusters["alpha"].takeovers == []


def assert_the_next_run_finishes(site, change):
    assert site.run(**change.run).findings == []
    assert_done(site, change)


def test_the_next_run_finishes_one_that_was_killed(prepared):
    change, again, steps = prepared
    # A step that only reads leaves the hosts as they were at the point before it.
    for point in (point for (earlier, _), point in zip(steps, steps[1:]) if earlier not in READING):
        print(*point)
        site = again()

        with pytest.raises(Killed):
            site.run(**change.run, before=once_at(*point, kill))

        assert_the_next_run_finishes(site, change)


def test_a_step_that_fails_leaves_the_cluster_sound(prepared):
    change, again, steps = prepared
    for step, host in steps:
        print(step, host)
        site = again()
        was = in_force(site)

        report = site.run(**change.run, **{change.fails: once_at(step, host, lambda: "the disk is full")})

        if step == "release_lock":
            assert (outcome(report), rules(report), locked(site)) == (
                VERIFIED,
                [],
                [host] * (change.fails == "before"),
            )
            continue
        (finding,) = report.findings
        assert (finding.rule, finding.host) == ("host-failed", host)
        assert "the disk is full" in finding.message
        # A lock that the run does not know of stays, and is stale as soon as the playbook has ended.
        unknown_lock = (step, change.fails) == ("take_lock", "after")
        assert locked(site) == [host] * unknown_lock
        assert VERIFIED not in outcome(report)
        if step in UNSEEN:
            assert in_force(site) == was
        elif step not in TIDYING and change.earlier:
            assert outcome(report) == RESTORED
        if step in TIDYING or unknown_lock or not change.earlier:
            assert_the_next_run_finishes(site, change)
        else:
            assert_sound(site, change.earlier[-1])
