import json

import pytest


@pytest.fixture
def play(cluster, tmp_path):
    """Runs a playbook, and gives its result the findings as a mapping from rule to messages."""

    def run(playbook, *arguments, fails=False, **variables):
        file = tmp_path / "findings.json"
        variables["slurm_findings_file"] = str(file)
        result = cluster.play(playbook, *arguments, fails=fails, variables=variables)
        found = vars(result)["found"] = {}
        for each in json.loads(file.read_text())["findings"]:
            found[each["rule"]] = found.get(each["rule"], "") + f"{each['message']} {each['fix']}\n"
        return result

    return run
