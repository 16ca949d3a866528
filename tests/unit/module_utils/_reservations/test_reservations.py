"""From declarations to a plan. The scenario `production` shows that Slurm does what it says."""

from datetime import datetime

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.writer import RenderError
from ansible_collections.slurmwright.cluster.plugins.module_utils._reservations.declaring import declare
from ansible_collections.slurmwright.cluster.plugins.module_utils._reservations.found import (
    Found,
    Made,
    parse,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._reservations.reconcile import plan
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job

START = int(datetime(2030, 1, 7, 9).timestamp())
BEFORE, DURING, AFTER = START - 86400, START + 600, START + 86400
COURSE = {"Nodes": "n[1-4]", "StartTime": "2030-01-07T09:00", "Duration": "8:00:00", "Users": ["root"]}


def existing(name="course", start=START, flags="SPEC_NODES"):
    return parse(
        f"ReservationName={name} StartTime={start} EndTime={start + 28800} Duration=08:00:00 Nodes=n[1-4] "
        f"NodeCnt=4 CoreCnt=8 Features=(null) PartitionName=(null) Flags={flags} TRES=cpu=8 Users=root "
        "Groups=(null) Accounts=(null) Licenses=(null) State=INACTIVE BurstBuffer=(null) MaxStartDelay=(null)"
    )


def told(found, now=BEFORE, **course):
    outcome = plan(declare({"course": {**COURSE, **course}}, "r"), found, now)
    return [*(str(each).replace(" reservation course", "") for each in outcome.changes)] + [
        each.rule for each in outcome.findings
    ]


@pytest.mark.parametrize(
    ("keys", "now", "said"),
    [
        ({}, BEFORE, []),
        ({}, DURING, []),
        ({"Nodes": ["n4", "n[1-3]"], "StartTime": datetime(2030, 1, 7, 9), "Duration": "480"}, BEFORE, []),
        ({"Nodes": "n[1-2]"}, DURING, ["changes: Nodes n[1-4] -> n[1-2]"]),
        ({"Duration": "60"}, DURING, ["changes: EndTime 2030-01-07T17:00:00 -> 2030-01-07T10:00:00"]),
        ({"Users": "-root"}, BEFORE, ["replaces: Users root -> -root"]),
        ({"Duration": 5}, DURING, ["reservation-outlasts"]),
        ({"state": "absent"}, BEFORE, ["deletes"]),
    ],
)
def test_only_what_differs_in_meaning_is_changed(keys, now, said):
    assert told(Found(existing()), now, **keys) == said


def test_one_that_has_ended_is_not_made_again_unless_it_repeats():
    from_now = {"course": Made(START, declare({"c": {**COURSE, "StartTime": "now"}}, "")["c"])}

    assert told(Found(), DURING)[0].startswith("adds")
    assert told(Found(), AFTER) == []
    assert told(Found(made=from_now), AFTER, StartTime="now") == []
    assert told(Found(), AFTER, Flags="weekly")[0].startswith("adds")
    assert (
        told(Found(existing(start=START + 7 * 86400, flags="WEEKLY,SPEC_NODES")), AFTER, Flags="weekly") == []
    )


def test_anothers_reservation_is_left_alone_and_its_nodes_are_not_taken():
    theirs = Found(existing("theirs"))

    assert told(theirs)[1:] == ["reservation-impossible"]
    assert told(theirs, Flags="OVERLAP")[1:] == told(theirs, Nodes="n5")[1:] == []


def test_one_that_a_job_waits_for_is_not_deleted():
    job = Job("7", "root", "PENDING", "batch", "", reservation="course")

    assert told(Found(existing(), jobs=[job]), state="absent") == ["reservation-in-use"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"Usres": "root"}, "Did you mean Users"),
        ({"StartTime": "2030-02-30"}, "not a date and time"),
        ({"EndTime": "2030-01-08"}, "one of Duration and EndTime"),
        ({"Users": None}, "for nobody"),
        ({"Users": ["root", "-bob"]}, "a minus before all or none"),
        ({"Flags": "DALY"}, "Did you mean DAILY"),
    ],
)
def test_bad_input_names_its_place_and_cause(keys, said):
    with pytest.raises(RenderError, match=f"slurm_reservations.course.*{said}"):
        declare({"course": {**COURSE, **keys}}, "slurm_reservations")
