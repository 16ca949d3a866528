import re
import time

from lab.cluster import wait_until
from lab.examples import module_examples

COURSE = {"Nodes": "ctl", "StartTime": "2030-01-07T09:00", "Duration": "8:00:00", "Users": ["alice"]}
NOW = {"NodeCnt": 1, "StartTime": "now", "Duration": "1:00:00", "Users": ["alice"]}


def shown(cluster):
    lines = cluster.run("ctl", "scontrol --oneliner show reservations").splitlines()
    return {match[1]: line for line in lines if (match := re.match(r"ReservationName=(\S+)", line))}


def task(declared, *actions):
    """It fails unless it does just this."""
    done = "result.changes | map('split') | map('first') | list"
    return {
        "slurmwright.cluster.reservations": {"reservations": declared},
        "register": "result",
        "failed_when": f"result is failed or {done} != {list(actions)}",
    }


def test_install_makes_them_and_drift_and_an_approved_plan_know_them(cluster, play, tmp_path):
    cluster.run(
        "ctl",
        "scontrol create reservation=theirs starttime=2031-01-01 duration=60 nodes=ctl users=root",
    )
    past = {**COURSE, "StartTime": "2020-01-07T09:00"}
    declared = {"slurm_reservations": {"course": COURSE, "past": past}}
    plan, theirs = str(tmp_path / "plan.json"), shown(cluster)

    result = play("preflight", "--diff", **declared, slurm_plan_file=plan)
    assert "+  Nodes=ctl" in result.output
    assert "adds reservation course" in (tmp_path / "plan.md").read_text()
    other = {"course": {**COURSE, "Users": ["root"]}}
    result = play("install", slurm_reservations=other, slurm_approved_plan=plan, fails=True)
    assert "Users=root" in result.found["plan-not-approved"]
    assert shown(cluster) == theirs

    play("install", **declared, slurm_approved_plan=plan)
    assert shown(cluster).keys() == {"course", "theirs"}
    assert "StartTime=2030-01-07T09:00:00 EndTime=2030-01-07T17:00:00" in shown(cluster)["course"]
    assert not play("install", **declared).changed

    cluster.run("ctl", "scontrol update reservation=course users=root")
    assert "Users root -> alice" in play("drift", **declared, fails=True).found["drift-reservation"]
    assert shown(cluster)["theirs"] == theirs["theirs"]
    cluster.run("ctl", "scontrol delete reservation=theirs; scontrol delete reservation=course")


def test_each_kind_is_made_changed_and_then_left_alone(cluster):
    when = {"StartTime": "2030-02-04T09:00", "Duration": "60"}
    kinds = {
        "weekly": {**COURSE, "StartTime": "2020-01-06T02:00", "Duration": 30, "Flags": ["weekly", "overlap"]},
        "cores": {**when, "CoreCnt": 1, "Nodes": "ctl", "Groups": ["alice"], "Flags": "OVERLAP"},
        "floating": {**NOW, "StartTime": "now+3days", "Flags": ["TIME_FLOAT", "OVERLAP"]},
        "whole": {**when, "PartitionName": "batch", "Accounts": "root", "Flags": "maint", "Comment": "a b=c"},
        "endless": {**COURSE, "StartTime": "2033-01-01", "Duration": "unlimited", "Flags": "OVERLAP"},
        "course": COURSE,
    }
    later = {**COURSE, "StartTime": "2030-01-08T10:00", "Users": "alice,root", "Flags": "MAGNETIC"}
    gone = {name: {"state": "absent"} for name in (*kinds, "maintenance")}
    tasks = [
        {**task(kinds, *["adds"] * 6), "check_mode": True},
        task(kinds, *["adds"] * 6),
        task(kinds),
        task({"course": later}, "changes"),
        task({"course": later}),
        task({"course": {**COURSE, "Flags": "OVERLAP"}}, "changes"),
        task({"course": {**COURSE, "Users": ["-alice"]}}, "replaces"),
        task({"course": {**COURSE, "Users": ["-alice"]}}),
        *module_examples(lambda name: name == "reservations"),
        task(gone, *["deletes"] * 6),
    ]

    cluster.play_tasks("ctl", tasks)

    assert shown(cluster) == {}


def test_one_in_use_stays_and_one_that_has_ended_is_not_made_again(cluster):
    brief = {"brief": {**NOW, "Duration": 1}}
    cluster.play_tasks("ctl", [task(brief, "adds"), task(brief)])
    end = time.time() + 60
    job = cluster.run("ctl", "sbatch --parsable -H -t 1 --reservation brief --wrap true", "alice")

    result = cluster.play_tasks("ctl", [task({"brief": {"state": "absent"}})], fails=True)
    assert f"stays as it is for now, because of job {job}" in result.output

    cluster.run("ctl", f"scancel {job}")
    wait_until(lambda: time.time() > end, 90)
    cluster.attempt("ctl", "scontrol delete reservation=brief")
    cluster.play_tasks("ctl", [task(brief)])
    assert shown(cluster) == {}
