"""Collecting what is wrong with an inventory, so that all of it is reported at once and each fault once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Finding, Rule, Severity
from ...module_utils._rules.folding import fold_variants
from ...module_utils._topology.report import hostlist as hostlist

VALUE_INVALID = Rule(
    "inventory-value-invalid",
    "error",
    "An inventory value cannot be written so that it means what was typed.",
    "The finding names the path of the value. Nothing can be rendered until it is corrected, so this rule "
    "cannot be ignored.",
)


class Faults:
    """Findings, of which those that differ only by host become one."""

    def __init__(self) -> None:
        self._hosts: dict[Finding, list[str]] = {}

    def add(self, finding: Finding, *hosts: str) -> None:
        self._hosts.setdefault(finding, []).extend(hosts)

    def report(
        self, rule: Rule, message: str, fix: str, *hosts: str, severity: Severity | None = None
    ) -> None:
        self.add(rule.finding(message, fix, severity=severity), *hosts)

    def extend(self, findings: Iterable[Finding], *hosts: str) -> None:
        for finding in findings:
            self.add(finding, *hosts)

    @contextmanager
    def caught(self, *hosts: str) -> Iterator[None]:
        """Turn a RenderError in the block into a finding, and go on after the block."""
        try:
            yield
        except RenderError as error:
            self.report(
                VALUE_INVALID, f"{error.path}: {error.message}", error.fix or "Correct the value.", *hosts
            )

    def has(self, *rules: Rule) -> bool:
        names = {rule.name for rule in rules}
        return any(finding.rule in names for finding in self._hosts)

    def findings(self) -> list[Finding]:
        return fold_variants(
            replace(finding, host=hostlist(hosts)) if hosts else finding
            for finding, hosts in self._hosts.items()
        )
