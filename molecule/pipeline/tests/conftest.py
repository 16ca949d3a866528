import json

import pytest


@pytest.fixture
def play(cluster, tmp_path):
    """Runs a playbook, and gives its result the errors of the findings file, as (rule, host, message)."""

    def run(playbook, *arguments, fails=False, **variables):
        file = tmp_path / "findings.json"
        variables["slurm_findings_file"] = str(file)
        result = cluster.play(playbook, *arguments, fails=fails, variables=variables)
        found = json.loads(file.read_text())["findings"] if playbook != "history" else []
        vars(result)["errors"] = [each for each in found if each["severity"] == "error"]
        vars(result)["last"] = [line for line in result.output.splitlines() if line.startswith("cluster: ")][
            -1:
        ]
        return result

    return run


@pytest.fixture
def untouched(cluster):
    """What no run that only looks, or is refused, may change."""
    script = (
        "systemctl show -p MainPID slurmctld; find /etc/slurm -type f | sort | xargs stat -c '%n %y';"
        "sacctmgr -nP show qos; sacctmgr -nP show assoc; scontrol show config | grep NEXT_JOB_ID"
    )
    return lambda: cluster.run("ctl", script)
