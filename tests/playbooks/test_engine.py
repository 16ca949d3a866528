"""The engine under the real Ansible, with a workflow of the test's own on hosts that cannot be reached."""

import pytest
import yaml

BEGIN = """
import os
from ansible.plugins.action import ActionBase
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.locking import ReleaseLock, RenewLock
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Context
from ansible_collections.slurmwright.cluster.plugins.plugin_utils import _ansible
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine import flow, process, session

def workflow(rounds, dies):
    away = 0
    try:
        for number in range(rounds):
            replies = yield from flow.ask({"b": RenewLock()}, Context(), in_turn=bool(number % 5))
            away += replies.failed["b"].unreachable
            if dies:
                os._exit(1)
    finally:
        yield from flow.ask({"a": ReleaseLock(), "b": ReleaseLock()}, Context())
    return flow.Report(lines=[f"b was away {away} times"])

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        own = session.Session(workflow(int(task_vars["rounds"]), "dies" in task_vars), "a")
        process.begin(own, os.getppid(), _ansible.temporary_folder())
        return {}
"""
OWN_STRATEGY = """
from ansible.plugins.strategy import linear

class StrategyModule(linear.StrategyModule):
    def run(self, *arguments):
        print("the site's strategy runs")
        return super().run(*arguments)
"""


@pytest.fixture
def play(ansible, tmp_path):
    def run(parts, *arguments, fails=False):
        (tmp_path / "action_plugins").mkdir()
        (tmp_path / "action_plugins/begin.py").write_text(BEGIN)
        role = {"name": "slurmwright.cluster.slurm"}
        tasks = [
            {"begin": None, "run_once": True},
            *({"import_role": {**role, "tasks_from": each}} for each in parts),
        ]
        site = {"hosts": "all", "gather_facts": False, "vars": {"__slurm_workflow": "test"}, "tasks": tasks}
        (tmp_path / "site.yml").write_text(yaml.safe_dump([site]))
        return ansible("playbook", "-i", "a,b", "site.yml", *arguments, fails=fails)

    return run


def test_a_workflow_may_loop_for_as_long_as_it_likes(play):
    output = play(["more", "report"], "-e", "rounds=40")

    assert "b was away 40 times" in output
    assert (output.count("Renew the lock"), output.count("Release the lock")) == (40, 1)


def test_a_playbook_that_ends_before_its_workflow_fails(play):
    output = play(["four_steps", "report"], "-e", "rounds=9", fails=True)

    assert 'The playbook has ended before the step "Renew the lock"' in output


def test_a_workflow_whose_process_dies_fails_the_run(play):
    output = play(["more", "report"], "-e", "rounds=9 dies=yes", fails=True)

    assert output.count("Renew the lock") == 1
    assert "has died on the control node" in output


def test_the_role_reads_variables_with_ansibles_precedence(ansible, tmp_path):
    files = {
        "roles/site/defaults/main.yml": {"slurm_node": {"CPUs": 1}, "slurm_version": "24.11"},
        "group_vars/slurm_compute.yml": {"slurm_node": {"CPUs": "{{ cores }}", "RealMemory": 1000}},
        "group_vars/all.yml": {"slurm_conf": {"KillWait": 1}},
        "hosts.yml": {"slurm_controller": {"hosts": {"ctl": None}}, "slurm_compute": {"hosts": {"n1": None}}},
        "secret.yml": {"cores": 12},
        "roles/site/tasks/main.yml": [
            {"slurmwright.cluster._workflow": {"name": "render", "report": True}, "run_once": True}
        ],
    }
    play = {"hosts": "all", "gather_facts": False, "vars_files": ["secret.yml"], "roles": ["site"]}
    files["site.yml"] = [{**play, "vars": {"slurm_conf": {"KillWait": 2}}}]
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(yaml.safe_dump(data))
    (tmp_path / "inventory").mkdir()
    (tmp_path / "hosts.yml").rename(tmp_path / "inventory/hosts.yml")

    ansible("playbook", "-i", "inventory/hosts.yml", "site.yml")

    conf = (tmp_path / "rendered/cluster/slurm.conf").read_text()
    assert "KillWait=2\n" in conf
    assert "CPUs=12 " in conf


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"slurm_conf": {"KilWait": 5}}, "Did you mean KillWait?"),
        ({"slurm_partitions": {"batch": {"groups": ["gpus"]}}}, "has no group gpus"),
    ],
)
def test_a_typo_is_reported_once_and_before_any_host_is_contacted(ansible, tmp_path, variables, said):
    groups = {"slurm_controller": {"hosts": {"ctl": None}}, "slurm_compute": {"hosts": {"n1": None}}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({**groups, "all": {"vars": variables}}))

    output = ansible("playbook", "-i", "hosts.yml", "slurmwright.cluster.install", fails=True)

    assert output.count(said) == 1
    assert "Take the lock" not in output


def test_a_free_play_is_told_why_it_is_refused(ansible, tmp_path):
    play = {"hosts": "all", "gather_facts": False, "strategy": "free", "roles": ["slurmwright.cluster.slurm"]}
    (tmp_path / "site.yml").write_text(yaml.safe_dump([play]))

    output = ansible("playbook", "-i", "a,b,c,d,e,f,g,h", "--forks", "8", "site.yml", fails=True)

    assert "[play-unsafe]" in output
    assert "run-unfinished" not in output


@pytest.mark.parametrize(("configured", "taken"), [("free", "linear"), ("sites_linear", "sites_linear")])
def test_the_playbooks_take_the_sites_strategy_if_it_keeps_hosts_in_step(
    ansible, tmp_path, configured, taken
):
    (tmp_path / "strategies").mkdir()
    (tmp_path / "strategies/sites_linear.py").write_text(OWN_STRATEGY)
    (tmp_path / "ansible.cfg").write_text(
        f"[defaults]\nstrategy = {configured}\nstrategy_plugins = strategies\n"
    )
    (tmp_path / "hosts").write_text("[slurm_controller]\nctl\n[slurm_compute]\nn1\n")

    output = ansible("playbook", "-i", "hosts", "slurmwright.cluster.install", fails=True)

    assert "[controller-unreachable]" in output
    assert ("the site's strategy runs" in output) == (taken != "linear")
