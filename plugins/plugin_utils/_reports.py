"""Findings in the formats that pipelines read."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from ..module_utils._findings import RULES, Finding

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_json(findings: Sequence[Finding]) -> str:
    return json.dumps({"findings": [finding.as_dict() for finding in findings]}, indent=2)


def as_sarif(findings: Sequence[Finding]) -> str:
    """SARIF 2.1.0, which code-review tools show beside the lines."""
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.explanation},
            "defaultConfiguration": {"level": rule.severity},
        }
        for rule in map(RULES.get, sorted({finding.rule for finding in findings}))
        if rule
    ]
    run = {
        "tool": {"driver": {"name": "slurmwright", "rules": rules}},
        "results": list(map(_result, findings)),
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def as_gitlab(findings: Sequence[Finding]) -> str:
    """A Code Quality report, which GitLab shows in a merge request."""
    entries = [
        {
            "check_name": finding.rule,
            "description": _said(finding),
            "severity": "critical" if finding.severity == "error" else "minor",
            "fingerprint": fingerprint,
            "location": {
                "path": (finding.file or "").removeprefix("./"),
                "lines": {"begin": finding.line or 1},
            },
        }
        for finding, fingerprint in zip(findings, _fingerprints(findings))
    ]
    return json.dumps(entries, indent=2)


def _fingerprints(findings: Sequence[Finding]) -> Iterator[str]:
    """Without the line, so that a finding which has only moved does not count as new.

    GitLab shows one finding for each fingerprint, so equal ones are numbered.
    """
    seen: Counter[str] = Counter()
    for finding in findings:
        text = ascii((finding.rule, finding.file, _said(finding)))
        yield hashlib.sha256(f"{text}{seen[text] or ''}".encode()).hexdigest()
        seen[text] += 1


def as_github(findings: Sequence[Finding]) -> str:
    """Workflow commands: printed in a step of GitHub Actions, each becomes an annotation."""
    lines = []
    for finding in findings:
        known = {"file": finding.file, "line": finding.line, "title": finding.rule}
        place = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in known.items() if value)
        lines.append(f"::{finding.severity} {place}::{_escaped(_said(finding))}")
    return "\n".join(lines)


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", text)


def _said(finding: Finding) -> str:
    return f"{finding.host + ': ' if finding.host else ''}{finding.message} Fix: {finding.fix}"


def _result(finding: Finding) -> dict[str, Any]:
    text = _said(finding)
    result: dict[str, Any] = {"ruleId": finding.rule, "level": finding.severity, "message": {"text": text}}
    if finding.file:
        uri = ("file://" if finding.file.startswith("/") else "") + quote(
            finding.file, errors="surrogateescape"
        )
        region = {"region": {"startLine": finding.line}} if finding.line else {}
        result["locations"] = [{"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}]
    return result


def as_junit(findings: Sequence[Finding], name: str = "slurmwright", strict: bool = False) -> str:
    """A test case for each finding. Errors fail; unless `strict`, warnings pass with their text."""
    failing = [finding.severity == "error" or strict for finding in findings]
    counts = {"tests": str(len(findings) or 1), "failures": str(sum(failing)), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
    for finding, fails in zip(findings, failing):
        place = ":".join(str(part) for part in (finding.file, finding.line, finding.host) if part)
        case = ElementTree.SubElement(suite, "testcase", classname=place or name, name=finding.rule)
        if fails:
            ElementTree.SubElement(case, "failure", message=finding.message, type=finding.rule).text = str(
                finding
            )
        else:
            ElementTree.SubElement(case, "system-out").text = str(finding)
    if not findings:
        ElementTree.SubElement(suite, "testcase", classname=name, name="no findings")
    ElementTree.indent(root)
    return (
        _NOT_IN_XML.sub("?", ElementTree.tostring(root, encoding="unicode"))
        .encode("ascii", "xmlcharrefreplace")
        .decode()
    )
