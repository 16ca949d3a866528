"""Configurations with the verdicts of real Slurm. See tests/corpus/README.md."""

import json
from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import.verification import rendered_files

CORPUS = Path(__file__).parents[3] / "corpus"
CASES = [
    pytest.param(case, release, id=f"{case['id']}-{release}")
    for name in ("configs.jsonl", "found.jsonl", "sites.jsonl")
    for case in map(json.loads, (CORPUS / name).read_text(encoding="utf-8").splitlines())
    for release in case["expect"]
]


@pytest.mark.parametrize(("case", "release"), CASES)
def test_verdict_agrees_with_slurm(case, release):
    files, refusals = (
        (case["files"], []) if "files" in case else rendered_files(case["inventory"], {}, release)
    )

    findings = refusals or check_config(files, release)

    expected = case["expect"][release]
    if expected == "accept":
        assert errors(findings) == []
    else:
        telling = errors(findings) if expected == "reject" else findings
        assert set() < set(case["rules"][release]) <= {finding.rule for finding in telling}
