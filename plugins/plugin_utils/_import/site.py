"""The configuration that is being imported, and what there is to say about it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._config.document import Record
from ...module_utils._config.folder import Folder
from ...module_utils._config.releases import Release
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.syntax import Pair, Statement
from ...module_utils._findings import Finding, Rule

NOT_CARRIED = Rule(
    "import-not-carried",
    "warning",
    "Part of an imported configuration is not in the inventory, or not as it was.",
    "The inventory is rendered and compared with the original by meaning, and each difference is named. The "
    "first `install` would make that change, so look at each before it.",
)
FILE_LEFT = Rule(
    "import-file-left",
    "warning",
    "A file of an imported folder is not in the inventory.",
    "`install` leaves it alone on the hosts that have it, but gives it to no new host.",
)

Data = dict[str, Any]


@dataclass
class Site:
    files: Folder
    conf: SlurmConf
    version: str
    release: Release
    lenient: bool
    """The real release is one that we don't know, so it may have keys that we don't."""
    faults: list[Finding]
    """The errors that a check of the files gives."""
    findings: dict[Finding, None] = field(default_factory=dict)
    """Each once: a DEFAULT record's fault is met with every line that inherits it."""
    left_out: set[str] = field(default_factory=set)
    """The keys that are reported as left out."""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """By the template that stands for each."""
    needed: dict[str, None] = field(default_factory=dict)
    """The variables that must be set before a host gets the files."""

    def faults_at(self, place: Pair | Statement) -> list[Finding]:
        lines = range(place.line, (place.line if isinstance(place, Pair) else place.last_line) + 1)
        return [each for each in self.faults if each.file == place.file and each.line in lines]

    def report(self, finding: Finding) -> None:
        self.findings[finding] = None

    def lose(self, place: Pair | Record | Statement, message: str, fix: str, key: str = "") -> None:
        self.report(NOT_CARRIED.finding(message, fix, file=place.file, line=place.line))
        self.left_out.add(key)
