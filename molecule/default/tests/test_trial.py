"""Trial starts beside a live controller that has a running job."""

import json

import pytest
import yaml
from lab.cluster import wait_until

MARK = "/shared/trial-mark"
LUA = f"os.execute('touch {MARK}.lua')\nfunction slurm_job_submit() end\nfunction slurm_job_modify() end\n"
STATE = (
    "systemctl show --property=MainPID,NRestarts,ActiveEnterTimestampMonotonic slurmctld munge;"
    "cat /run/slurmctld.pid /run/slurmctld/slurmctld.pid; pgrep 'slurm|munge';"
    "ls -A /run /dev/shm /etc/slurm;"
    "stat -c %i /run/munge/munge.socket.2; wc -l /proc/1/mountinfo;"
    "grep -c 'version .* started' /var/log/slurm/*;"
    "squeue --noheader --format='%i %T %S %N'"
)


def candidates(live):
    programs = "".join(
        f"{key}={MARK}\n" for key in ("SlurmctldPrimaryOnProg", "ResumeProgram", "SuspendProgram")
    )
    return {
        "unchanged": {"slurm.conf": live},
        "programs": {
            "slurm.conf": f"{live}{programs}SuspendTime=1\nJobSubmitPlugins=lua\nNodeName=c1 State=CLOUD\n",
            "job_submit.lua": LUA,
        },
        "unresolvable": {"slurm.conf": f"{live}NodeName=nowhere[1-2000]\n"},
        "database": {"slurm.conf": f"{live}AccountingStorageType=accounting_storage/slurmdbd\n"},
        "backup": {"slurm.conf": f"SlurmctldHost=login\n{live}"},
        "plugin": {"slurm.conf": f"{live}PriorityType=priority/absent\n"},
        "user": {"slurm.conf": f"{live}SlurmdUser=absent\n"},
        "script": {"slurm.conf": f"{live}PrologSlurmctld=/absent\n"},
        "topology": {"slurm.conf": f"{live}TopologyPlugin=topology/tree\n"},
        "endless": {"slurm.conf": f"{live}JobSubmitPlugins=lua\n", "job_submit.lua": "while true do end\n"},
    }


@pytest.fixture(scope="module")
def trials(cluster, tmp_path_factory):
    """Each candidate's result, and the controller's state before and after them all."""
    folder = tmp_path_factory.mktemp("trial")
    cases = candidates(cluster.run("ctl", "cat /etc/slurm/slurm.conf") + "\n")
    module = "slurmwright.cluster.trial_start"
    tasks = [
        {module: {"files": files, "timeout": 2 if name == "endless" else 120}, "register": name}
        for name, files in cases.items()
    ]
    confined = {"ansible_python_interpreter": "/shared/trial-python"}
    tasks.append({module: {"path": "/etc/slurm"}, "register": "confined", "vars": confined})
    names = ", ".join(f"{task['register']!r}: {task['register']}" for task in tasks)
    save = {"content": f"{{{{ {{{names}}} | to_json }}}}", "dest": str(folder / "results.json")}
    tasks.append({"copy": save, "delegate_to": "localhost"})
    play = {"hosts": "ctl", "gather_facts": False, "ignore_errors": True, "tasks": tasks}
    (folder / "play.yml").write_text(yaml.safe_dump([play]))
    for name, command in (
        ("trial-mark", f"touch {MARK}.ran"),
        ("trial-python", 'exec setpriv --bounding-set=-sys_admin --inh-caps=-sys_admin python3 "$@"'),
    ):
        (cluster.lab.shared / name).write_text(f"#!/bin/sh\n{command}\n")
        (cluster.lab.shared / name).chmod(0o755)

    job = cluster.run("login", "sbatch --parsable --output=/dev/null --wrap='sleep 600'", user=cluster.user)
    try:
        wait_until(lambda: cluster.run("ctl", f"squeue --noheader --jobs={job} --format=%T") == "RUNNING")
        before = cluster.run("ctl", STATE)
        cluster.play(folder / "play.yml")
        results = json.loads((folder / "results.json").read_text())
        yield {**results, "before": before, "after": cluster.run("ctl", STATE)}
    finally:
        cluster.run("ctl", f"scancel {job}; rm /shared/trial-*")
        wait_until(lambda: not cluster.run("ctl", "squeue --noheader"))


@pytest.mark.parametrize("name", ["unchanged", "programs", "unresolvable", "database", "backup"])
def test_a_good_configuration_starts_without_findings(trials, name):
    result = trials[name]

    assert (result["verdict"], result["findings"], result["changed"]) == ("started", [], False)


@pytest.mark.parametrize(
    ("name", "verdict", "rule", "cause"),
    [
        ("plugin", "failed", "trial-failed", "priority/absent"),
        ("user", "failed", "trial-failed", "SlurmdUser absent"),
        ("topology", "failed", "trial-failed", "topology.conf"),
        ("script", "started", "program-unusable", "/absent does not exist"),
        ("endless", "failed", "trial-timed-out", "after 2 s"),
    ],
)
def test_a_bad_configuration_fails_the_task_with_its_cause(trials, name, verdict, rule, cause):
    result = trials[name]

    assert (result["failed"], result["verdict"]) == (True, verdict)
    assert [finding["rule"] for finding in result["findings"]] == [rule]
    assert cause in result["msg"]


def test_without_namespaces_the_trial_says_that_it_was_skipped(trials):
    result = trials["confined"]

    assert (result["failed"], result["verdict"]) == (False, "skipped")
    assert [finding["rule"] for finding in result["findings"]] == ["trial-skipped"]


def test_the_live_controller_and_its_job_are_untouched_and_nothing_is_left(cluster, trials):
    assert "RUNNING" in trials["after"]
    assert trials["after"] == trials["before"]
    assert not list(cluster.lab.shared.glob("trial-mark.*"))
