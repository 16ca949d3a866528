import json

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import Finding
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._reports import as_gitlab


def fingerprints(*lines):
    findings = [
        Finding("a-rule", "error", "Bad.", "Mend it.", file="slurm.conf", line=line) for line in lines
    ]
    return [each["fingerprint"] for each in json.loads(as_gitlab(findings))]


def test_equal_findings_have_fingerprints_of_their_own_that_survive_a_move():
    assert len(set(fingerprints(3, 8, 9))) == 3
    assert fingerprints(3, 8, 9)[:2] == fingerprints(13, 18)
