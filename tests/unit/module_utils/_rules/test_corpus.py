"""Configurations with the verdicts of real slurmctld. See tests/corpus/README.md."""

import json
from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config

CORPUS = Path(__file__).parents[3] / "corpus"
CASES = [
    pytest.param(case["files"], release, expected, id=f"{case['id']}-{release}")
    for name in ("configs.jsonl", "found.jsonl")
    for case in map(json.loads, (CORPUS / name).read_text(encoding="utf-8").splitlines())
    for release, expected in case["expect"].items()
]


@pytest.mark.parametrize(("files", "release", "expected"), CASES)
def test_verdict_agrees_with_slurm(files, release, expected):
    findings = check_config(files, release)

    if expected == "reject":
        assert errors(findings)
    elif expected == "flag":
        assert findings
    else:
        assert errors(findings) == []
