"""Changes that would cost jobs or reservations are refused, with the jobs, their owners and the cause."""

import re

import pytest
from lab.cluster import wait_until


def test_a_partition_made_at_run_time_is_not_lost(site):
    site.run("scontrol create PartitionName=urgent Nodes=n3")
    running = site.submit("-p urgent --exclusive", started=True)
    pending = site.submit("-p urgent --exclusive")

    refused = site.refusals()

    assert list(refused) == ["partition-removed"]
    assert f"jobs {running} (alice, running), {pending} (alice, pending)" in refused["partition-removed"]

    site.change({"slurm_partitions": {"urgent": {"Nodes": "n3"}}})

    assert (site.state(running), site.state(pending)) == ("RUNNING", "PENDING")


def test_a_queue_longer_than_max_job_count_is_not_cut(site):
    loop = "for each in $(seq 43); do sbatch --parsable -H -o /dev/null --wrap true; done"
    site.submitted += site.cluster.run("ctl", loop, "alice").split()

    fewer = {"slurm_conf": {"MaxJobCount": 30, "MaxArraySize": 10}}

    if str(site.cluster.release) == "22.05":  # It keeps the jobs, so there is nothing to refuse.
        site.change(fewer)
        site.change()
    else:
        refused = site.refusals(fewer)
        assert list(refused) == ["job-would-be-lost"]
        assert re.match(r"\d+ jobs of alice would be deleted.*would allow 30", refused["job-would-be-lost"])

    assert len(site.run("squeue -h -o %A").split()) == 45


def test_the_controller_does_not_move_away_from_an_salloc(site):
    granted = site.cluster.run("ctl", "salloc --no-shell -w n2 --mem 10 -t 10 2>&1", "alice")
    site.submitted.append(job := re.search(r"allocation (\d+)", granted)[1])
    moved = {"slurm_controller": {"hosts": {"n3": None}}}
    cluster, described = site.cluster, site.cluster.described
    cluster.described = {**described, **moved}
    try:
        refused = site.refusals()
    finally:
        cluster.described = described

    assert f"At stake: job {job} (alice, running)." in refused["controller-moved"]


def test_reservations_are_not_purged(site):
    site.change({"slurm_partitions": {"empty": {"Nodes": "n2"}}})
    create = "scontrol create reservation StartTime=now+30days Duration=60 Users=alice ReservationName="
    site.run(f"{create}course Nodes=n3; {create}demo PartitionName=empty NodeCnt=1")
    job = site.submit("--reservation demo -p short -t 5")

    refused = site.refusals(without=["n3"], playbook="preflight")

    for name in ("course", "demo"):
        assert f"The reservation {name} (alice) would be deleted." in refused["reservation-would-be-lost"]
    assert f"job {job} (alice, pending)" in refused["job-would-be-lost"]

    site.run(f"scancel {job}; scontrol delete ReservationName=course")
    site.run("scontrol delete ReservationName=demo")


def test_waiting_jobs_are_not_stranded(site):
    asks = {
        "-t 36:00:00": "it asks for 1 day 12 hours, and batch would allow 1 day",
        "-t 5 -w n1 --mem 3000": "--mem=3000M",
        "-t 5 -C fast": "--constraint=fast",
        "-t 5 --gres gpu:1": "--gres=gpu:1",
        "-t 5 -L matlab": "without a licence: it asks for matlab",
        "-t 5 -q long": "batch would not allow the QOS long",
        "-t 5 -p short -w n2": "--nodelist=n2",
    }
    jobs = {site.submit(f"-H {options}"): cause for options, cause in asks.items()}
    unharmed = [site.submit("-H"), site.submit("-H -t 36:00:00 --time-min 10"), site.submit("-H -t 4-0")]
    variables = {
        "slurm_conf": {"Licenses": None},
        "slurm_partitions": {
            "batch": {"MaxTime": "24:00:00", "AllowQos": "normal"},
            "short": {"Nodes": "n3"},
        },
    }
    hosts = {"n1": {"slurm_node": {"Features": [], "RealMemory": 2000}, "slurm_gres": []}}

    refused = site.refusals(variables, host_variables=hosts)

    assert list(refused) == ["job-would-be-stranded"]
    lines = refused["job-would-be-stranded"].splitlines()
    named = {job: line for line in lines for job in re.findall(r"(\d+) \(alice", line)}
    assert named.keys() == jobs.keys()
    assert named.keys().isdisjoint(unharmed)
    for job, cause in jobs.items():
        assert cause in named[job]


@pytest.mark.thorough
def test_naming_the_rule_lets_a_change_through(site):
    job = site.submit("-H -t 36:00:00")

    site.change(
        {
            "slurm_partitions": {"batch": {"MaxTime": "24:00:00"}},
            "slurm_ignore_rules": ["job-would-be-stranded"],
        }
    )

    assert (site.show("partition batch", "MaxTime"), site.state(job)) == ("1-00:00:00", "PENDING")


def test_what_no_running_job_survives_is_refused(site):
    variables = {
        "slurm_conf": {"SlurmctldPort": 6827},
        "slurm_private_tmp": True,
        "slurm_down_nodes": {"n1": {"State": "DOWN", "Reason": "fans"}},
    }

    refused = site.refusals(variables)

    assert refused.keys() == {"controller-port-changed", "job-container-changed", "node-set-down"}
    assert all(f"job {site.running} (alice, running)" in message for message in refused.values())


@pytest.mark.thorough
def test_jobs_that_run_on_grace_are_not_ended(site):
    site.change({"slurm_conf": {"OverTimeLimit": "UNLIMITED", "ResvOverRun": "UNLIMITED"}})
    overdue = site.submit("-w n2 -t 1", started=True)
    create = "scontrol create reservation ReservationName=class Flags=IGNORE_JOBS"
    site.run(f"{create} StartTime=now Duration=1 Users=alice Nodes=n2")
    outlasting = site.submit("--reservation class -t 30", started=True)
    wait_until(lambda: site.run(f"squeue -h -j {overdue} -o %L") == "INVALID", 90)

    refused = site.refusals()

    assert list(refused) == ["job-would-be-lost"]
    said = refused["job-would-be-lost"]
    assert f"OverTimeLimit would be shorter. At stake: job {overdue} (alice, running)" in said
    assert f"ResvOverRun would be shorter. At stake: job {outlasting} (alice, running)" in said

    site.change({"slurm_ignore_rules": ["job-would-be-lost"]})

    wait_until(lambda: site.state(overdue) == site.state(outlasting) == "TIMEOUT", 90)
    site.cluster.attempt("ctl", "scontrol delete ReservationName=class")
