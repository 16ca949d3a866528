"""From 24.11 to 26.05 under one job that runs on all nodes throughout. The tests run in order."""

import re

import pytest
from lab.cluster import wait_until
from lab.upgrades import mend, spoil

HOSTS = ("ctl", "spare", "db", "login", "n1", "n2", "n3")
QUEUE = {"long": "RUNNING", "waiting": "PENDING", "dependent": "PENDING", "shut-out": "PENDING"}
OLD = dict.fromkeys(("db", "ctl", "n1", "n2", "n3"), "24.11")
MANY_JOBS = """INSERT INTO cluster_job_table
    (cpus_req, id_assoc, id_job, id_resv, id_wckey, id_user, id_group,
    het_job_id, het_job_offset, job_name, kill_requid, nodes_alloc, `partition`, priority, state,
    state_reason_prev, time_submit, time_eligible, time_start, time_end, tres_req, tres_alloc)
    SELECT 1, 2, 1000000 + seq, 0, 0, 0, 0, 0, 0, "filler", NULL, 1, "batch", 1, 3, 0,
    UNIX_TIMESTAMP() - 9, UNIX_TIMESTAMP() - 9, UNIX_TIMESTAMP() - 8, UNIX_TIMESTAMP() - 7, "1=1", "1=1"
    FROM seq_1_to_200000"""
FOOTPRINT = (
    "pgrep -x 'slurmd|slurmctld|slurmdbd|sackd|munged'; dpkg-query --show | md5sum; "
    "find /etc /var/lib/apt /var/lib/slurmwright -type f -printf '%p %T@\\n' | sort | md5sum; "
    "ls /var/tmp | grep -v systemd-private || true"
)


def columns(site):
    return site.sql("SHOW COLUMNS FROM cluster_job_table")


def test_a_release_beyond_the_window_is_refused_with_the_one_to_stop_at(site):
    to, stop = {"22.05": ("24.11", "23.11"), "24.11": ("26.11", "26.05")}[site.cluster.release]

    result = site.upgrade(to=to, fails=True)

    assert f"Stop at {stop} on the way. [upgrade-out-of-window]" in result.output
    assert site.installed() == {site.cluster.release}
    assert not any(site.backups.iterdir())


def test_routine_patching_leaves_slurm_alone(site):
    patching = "apt-get update -qq && apt-get --simulate dist-upgrade | grep ^Inst"

    patched = [line.split()[1] for line in site.cluster.run("db", patching).splitlines()]

    assert "libmunge2" in patched
    assert not [name for name in patched if "slurm" in name]


def test_the_rehearsal_converts_a_large_database_and_changes_nothing(site):
    site.sql(MANY_JOBS)
    before = [site.cluster.run(host, FOOTPRINT) for host in HOSTS], columns(site)

    result = site.upgrade("--check")

    assert re.search(r"converted a copy of the database in \d+ s, and all 200,005 job records", result.output)
    assert "all 1 running and 3 waiting jobs came through" in result.output
    assert "rehearsal-skipped" not in result.output
    assert ([site.cluster.run(host, FOOTPRINT) for host in HOSTS], columns(site)) == before
    assert not any(site.backups.iterdir())
    site.sql("DELETE FROM cluster_job_table WHERE id_job > 1001000")


@pytest.mark.parametrize(
    ("host", "daemon", "when"),
    [
        ("db", "slurmdbd", "true"),
        ("ctl", "slurmctld", "true"),
        pytest.param(
            "ctl", "slurmctld", "! grep -q MinJobAge=0 /etc/slurm/slurm.conf", marks=pytest.mark.thorough
        ),
    ],
    ids=["slurmdbd", "slurmctld", "slurmctld on its own port"],
)
def test_a_new_daemon_that_does_not_start_is_rolled_back(site, host, daemon, when):
    spoil(site.cluster, host, daemon, when)
    before, name = columns(site), f"meanwhile-{len(site.jobs)}"

    run = site.start()
    run.wait_for("Let the new slurmdbd convert the database")
    site.submit(name, "--hold --wrap=true")
    site.cluster.run("login", f"scancel {site.jobs[name]}", user="alice")
    result = run.wait()

    mend(site.cluster, host)
    assert result.rc
    assert "The old Slurm is back in place and verified." in result.output, result.output
    assert (site.installed(), site.running(), site.queue(), columns(site)) == ({"24.11"}, OLD, QUEUE, before)
    assert site.sql("SELECT COUNT(*) FROM cluster_job_table WHERE id_job > 1000000") == "1000"
    wait_until(lambda: site.recorded().get(name, "").startswith("CANCELLED"), 120)
    assert site.cluster.run("db", "apt-mark showhold | grep -x slurmdbd")


def kill_at_work(site, run, host):
    site.cluster.attempt(host, "timeout 9 sh -c 'while flock -n /run/slurmwright true; do sleep 0.05; done'")
    assert run.kill().rc


def test_a_run_that_is_killed_in_any_phase_is_taken_up_by_the_next(site):
    for host, title in (
        ("db", "Dump the database"),
        ("db", "Keep a copy, and install the new Slurm"),
        ("db", "Let the new slurmdbd convert the database"),
        ("spare", "Stop the controllers"),
        ("ctl", "Start the new slurmctld where nobody finds it"),
        ("ctl", "Start slurmctld on its own port"),
        ("ctl", "Upgrade a batch of hosts"),
    ):
        run = site.start()
        run.wait_for(f"TASK [{title}]")
        kill_at_work(site, run, host)
        if "nobody" in title:
            assert "[upgrade-unfinished]" in site.cluster.play("install", fails=True).output

    assert site.running() == {**OLD, "db": "26.05", "ctl": "26.05"}
    assert site.queue() == QUEUE


def test_a_bad_node_takes_the_old_slurm_back_and_stops_the_roll_out(site):
    spoil(site.cluster, "n1", "slurmd")

    result = site.upgrade(fails=True)

    mend(site.cluster, "n1")
    assert "n1 took the old Slurm back." in result.output
    assert "n[1-3] left with Slurm 24.11.5, slurmd running." in result.output
    assert (site.installed("n1", "n2", "n3", "login"), site.queue()) == ({"24.11"}, QUEUE)


def test_install_works_half_way_and_a_node_that_was_out_of_reach_follows_later(site):
    site.cluster.run("n3", "systemd-run --quiet sh -c 'systemctl stop ssh; pkill sshd-session; "
        "until test -e /shared/back; do sleep 1; done; systemctl start ssh'")  # fmt: skip
    run = site.start()
    run.wait_for("upgraded n2")
    kill_at_work(site, run, "login")

    result = site.upgrade()

    (site.cluster.lab.shared / "back").touch()

    assert "[upgrade-leaves-hosts]" in result.output
    assert site.cluster.run("n2", "journalctl --unit=slurmd | grep -c 'Stopping slurmd'") == "1"
    assert site.running() == {**dict.fromkeys(OLD, "26.05"), "n3": "24.11"}
    wait_until(lambda: not site.cluster.attempt("n3", "true").returncode)
    site.cluster.play("install", variables={"slurm_conf": {"KillWait": 33}})
    assert "33 sec" in site.cluster.run("login", "scontrol show config | grep KillWait")

    site.upgrade()

    assert (site.installed(), site.running()) == ({"26.05"}, dict.fromkeys(OLD, "26.05"))
    assert "Nothing to do." in site.upgrade().output


def test_every_job_completes_and_sacct_shows_those_from_before_and_after(site):
    cluster = site.cluster
    assert site.queue() == QUEUE
    assert cluster.run("login", "sinfo -h -p closed -o %a; sinfo -hR; scontrol -o show res") == (
        "down\nNo reservations in the system"
    )
    site.submit("late", "--wrap=true")
    (cluster.lab.shared / "go").touch()
    cluster.run("ctl", "scontrol update PartitionName=closed State=UP")

    wait_until(lambda: not site.queue(), 120)

    wanted = dict.fromkeys(("early", *QUEUE, "late"), "COMPLETED")
    wait_until(lambda: wanted.items() <= site.recorded().items())
    assert sorted(cluster.run("login", f"cat slurm-{site.jobs['long']}.out", "alice").split()) == [
        "n1",
        "n2",
        "n3",
    ]
    for host in HOSTS:
        assert cluster.run(host, "dpkg-query --show munge") != cluster.run(
            host, "dpkg-deb --show /srv/packages/munge_*"
        )
        assert not cluster.attempt(
            host, "ls -d /var/lib/slurmwright/upgrade /etc/systemd/system/*/zz-*"
        ).stdout
