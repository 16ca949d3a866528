import pytest
import yaml

from ansible_collections.slurmwright.cluster.plugins.plugin_utils import _summary

HOSTS = ",".join(f"n{number}" for number in range(1, 7))
TASKS = [
    {"name": "Nobody", "debug": None, "when": False},
    {"name": "Greet", "debug": {"msg": "hello"}},
    {"name": "Change", "assert": {"that": True, "quiet": True}, "changed_when": "inventory_hostname < 'n3'"},
    {
        "name": "Break",
        "fail": {"msg": "no {{ item }}"},
        "loop": ["disk"],
        "when": "inventory_hostname > 'n4'",
    },
    {"name": "Hide", "fail": {"msg": "hunter2"}, "no_log": True, "ignore_errors": True, "run_once": True},
    {"name": "Reach", "ping": None, "when": "inventory_hostname == 'n4'"},
]


@pytest.fixture(autouse=True)
def _with_summary(monkeypatch):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", "slurmwright.cluster.summary")


def test_each_task_is_a_line_and_each_error_is_said_once(ansible, tmp_path):
    (tmp_path / "site.yml").write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": TASKS}])
    )

    output = ansible("playbook", "-i", HOSTS, "site.yml", fails=True)

    lines = [line for line in output.splitlines() if "cryptography" not in line.lower()]
    assert lines[:3] == [
        "Greet: ok on n[1-6]: hello",
        "Change: ok on n[3-6]; changed on n[1-2]",
        "Break: failed on n[5-6]: no disk",
    ]
    assert lines[3].startswith("Hide: failed, ignored on n1: the output has been hidden")
    assert lines[4].startswith("Reach: unreachable on n4: ")
    assert lines[-1] == "Hosts: unreachable n4; failed n[5-6]; changed n[1-2]; unchanged n3"
    assert "hunter2" not in output


def test_a_long_task_is_named_with_its_late_hosts_each_time_the_wait_has_doubled(monkeypatch):
    monkeypatch.setattr(_summary.time, "monotonic", lambda: now)
    now = 0
    tally = _summary.Tally("Stage")
    tally.running.update(("n1", "n2", "n3"))
    tally.add("n1", "n1", "ok", {}, "step")

    said = []
    for now in range(130):  # noqa: B007
        said += [tally.progress()] if tally.is_overdue() else []

    assert said == [f"Stage: 1 done after {seconds} s, waiting for n[2-3]" for seconds in (30, 60, 120)]
