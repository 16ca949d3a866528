"""auth/slurm: its key's rotation, and the move from munge."""

import base64

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store
from tests.workflows.checks import VERIFIED, in_force, outcome, rules
from tests.workflows.site import Killed, Site
from tests.workflows.standin import KEY, SLURM_CONF, Job, parse

OWN = {"slurm_auth": "slurm"}
ROTATED = {**OWN, "slurm_auth_key_id": "2"}
NOTHING = "Nothing to do."


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, alpha="ctl n1 login")
    assert outcome(site.run(**OWN)) == VERIFIED
    site.clusters["alpha"].jobs["1"] = Job("n1")
    return site


def the_key(site):
    """The one key that all hosts have, and all daemons have loaded."""
    machines = site.machines.values()
    ((key,),) = {daemon.keys for each in machines for daemon in each.running.values()}
    assert {each.place("/etc/slurm/slurm.key").read_bytes() for each in machines} == {key}
    assert not any(each.place("/etc/slurm/slurm.jwks").exists() for each in machines)
    return key


def all_talk(site):
    controller = site.machines["ctl"]
    conf = parse(controller.place(SLURM_CONF).read_text())
    assert all(each.reaches(controller, conf) for each in site.machines.values())


def test_hosts_get_no_munge_and_a_login_host_gets_sackd(site):
    daemons = {name: [*each.running] for name, each in site.machines.items()}

    assert daemons == {"ctl": ["slurmctld"], "n1": ["slurmd"], "login": ["sackd"]}
    assert not any({"munge"} & {*each.packages, *each.accounts} for each in site.machines.values())
    assert outcome(site.run(**OWN)) == NOTHING


def test_all_hosts_understand_each_other_after_every_step_of_a_rotation(site):
    old = the_key(site)

    report = site.run(**ROTATED, conf={"KillWait": 9}, after=lambda *point: all_talk(site))

    assert (outcome(report), report.findings) == (VERIFIED, [])
    assert the_key(site) != old
    assert outcome(site.run(**ROTATED, conf={"KillWait": 9})) == NOTHING
    assert len(Store(site.machines["ctl"].root).state.history) == 2

    assert outcome(site.run("rollback", **OWN, after=lambda *point: all_talk(site))) == VERIFIED
    assert the_key(site) == old
    assert "KillWait" not in site.machines["n1"].running["slurmd"].loaded


@pytest.mark.parametrize(
    ("number", "step", "killed"),
    [(1, "switch", True), (2, "start_controller", True), (2, "reload", False), (3, "switch", True)],
)
def test_a_rotation_that_stops_in_any_round_is_finished_by_the_next_run(site, step, number, killed):
    old, stopped = the_key(site), []

    def stop(name, host):
        all_talk(site)
        if name == step and site.steps.count(("take_lock", "ctl")) == number and not stopped:
            stopped.append(host)
            if killed:
                raise Killed
            return "it broke"
        return None

    if killed:
        with pytest.raises(Killed):
            site.run(**ROTATED, after=stop)
    else:
        assert "host-failed" in rules(site.run(**ROTATED, after=stop))

    assert outcome(site.run(**ROTATED, after=stop)) == VERIFIED
    assert the_key(site) != old
    assert outcome(site.run(**ROTATED)) == NOTHING


def test_a_node_that_misses_each_reconfigure_is_seen_to_before_the_next_round(site):
    site.machines["n1"].deaf = True

    report = site.run(**ROTATED, after=lambda *point: all_talk(site))

    assert outcome(report) == VERIFIED
    assert site.steps.count(("reload", "n1")) == 3


def test_the_history_has_the_rounds_in_their_order(site):
    site.run(**ROTATED)

    entries = site.run("history", **ROTATED).data["clusters"]["alpha"]["history"]

    assert [each["generation"] for each in entries] == [1, 2, 3, 4]


def test_a_given_key_is_rotated_to_as_well(site):
    key = bytes(range(64))

    site.run(**OWN, slurm_auth_key=base64.b64encode(key).decode(), after=lambda *point: all_talk(site))

    assert the_key(site) == key


def test_slurm_23_11_has_one_key_at_a_time_and_restarts(tmp_path):
    site = Site(tmp_path, alpha="ctl n1 login")
    for each in site.machines.values():
        each.version, each.packages = "23.11.10", {"slurm-client", "slurmctld", "slurmd", "sackd"}
    site.run(**OWN)
    old = the_key(site)

    report = site.run(**ROTATED)

    assert outcome(report) == VERIFIED
    assert "stop slurmctld" in report.lines[0]
    assert the_key(site) != old


def test_a_key_set_of_the_sites_own_is_not_overruled(site):
    site.machines["n1"].place("/etc/slurm/slurm.jwks").write_text("{}")

    assert rules(site.run(**OWN)) == ["auth-change-unsafe"]


def test_the_move_from_munge_waits_for_running_jobs_and_can_be_rolled_back(tmp_path):
    site = Site(tmp_path, alpha="ctl n1 login")
    site.machines["login"].packages.update(("sackd", "slurm-client", "munge"))
    site.run()
    before, jobs = in_force(site), site.clusters["alpha"].jobs
    munge_key, jobs["1"] = site.machines["ctl"].place(KEY).read_bytes(), Job("n1")

    assert rules(site.run(**OWN)) == ["auth-type-changed"]
    assert in_force(site) == before

    jobs["1"].state = "PENDING"
    assert outcome(site.run(**OWN)) == VERIFIED
    assert the_key(site) != munge_key

    assert outcome(site.run("rollback", **OWN)) == VERIFIED
    assert {each.running["munge"].loaded for each in site.machines.values()} == {munge_key}
    assert not any(each.place("/etc/slurm/slurm.key").exists() for each in site.machines.values())


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"slurm_auth": "jwt"}, "Write munge or slurm"),
        ({"slurm_auth_key_id": "2"}, "no effect with munge"),
        ({**OWN, "conf": {"AuthType": "auth/munge"}}, "needs AuthType=auth/slurm"),
        ({**OWN, "slurm_auth_key": "short"}, "32 to 1024 bytes"),
    ],
)
def test_bad_input_is_named(tmp_path, variables, said):
    report = Site(tmp_path, alpha="ctl n1").run(**variables)

    assert said in "".join(map(str, report.findings))
