"""A configuration folder becomes an inventory, with all that there is to say about it."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ...module_utils._config import releases, slurm_conf
from ...module_utils._config.folder import Folder
from ...module_utils._findings import Finding, errors, without
from ...module_utils._rules.config import HOPELESS, best_release, check_config
from ...module_utils._rules.document import LIMIT_EXCEEDED
from ...module_utils._rules.secrets import quote
from .._describe.inventory import GROUP_EMPTY
from .inventory import describe_site
from .sacctmgr_text import Reader
from .site import Data, Site
from .text import Comment, dump
from .verification import verify

_LISTED = 50


class Imported(NamedTuple):
    text: str | None
    """None if the files can't be read far enough."""
    findings: list[Finding]
    version: str
    secrets: list[str]
    """The variables that the inventory refers to."""
    doubts: int = 0
    """How many warnings a check of the original gives."""


def import_folder(
    files: Folder,
    version: str | None,
    ignored: Collection[str] = (),
    origin: str = "",
    accounts: Reader | None = None,
) -> Imported:
    """Without a version, it is the newest release that the files suit best. `origin` says whose it is."""
    conf = slurm_conf.read(files)
    if version is None:
        version, checked = best_release(files, ignored, conf)
        origin = "a guess: the newest that the files suit"
    else:
        checked = check_config(files, version, ignored, conf=conf)
    faults = errors(checked)
    if any(each.rule == LIMIT_EXCEEDED.name for each in faults):
        return Imported(None, faults, version, [])
    release, known = releases.resolve(version)
    site = Site(files, conf, version, release, not known, faults)
    problems = {problem.code for problem in (*site.conf.problems, *site.conf.document.problems)}
    if problems.intersection(HOPELESS) or not site.conf.controllers:
        fix = "Import the folder that slurmctld reads."
        lacking = GROUP_EMPTY.finding("No SlurmctldHost names a controller.", fix, file="slurm.conf")
        return Imported(None, faults or [lacking], version, [])
    site.findings.update(dict.fromkeys(accounts.findings.values() if accounts else ()))
    inventory = describe_site(site, origin, accounts.found if accounts else None)
    body = dump(inventory)
    differing, lasting = verify(site, body, not faults and not ignored)
    findings = without([*site.findings, *differing], ignored)
    findings.sort(key=lambda each: (each.file is None, each.file or "", each.line or 0))
    if lasting:
        # The cluster may well run with these, as on a plugin of its own, and the files don't change.
        note = "The original's errors are let through. Correct each, and take its rule off this list."
        inventory["all"]["vars"].update({Comment(note): None, "slurm_ignore_rules": sorted(lasting)})
        body = dump(inventory)
    return Imported(
        f"---\n{dump(_preface(site, findings))}{body}",
        findings,
        version,
        list(site.needed),
        len(checked) - len(faults),
    )


def _preface(site: Site, findings: list[Finding]) -> Data:
    """The findings go into the text too, since it outlives the terminal."""
    lines = ["Made by `slurmwright import`."]
    if site.needed:
        lines.append(f"Set these secrets before `install`, best in a vault: {', '.join(site.needed)}.")
    for finding in findings[:_LISTED]:
        place = "".join(f"{quote(str(part))}:" for part in (finding.file, finding.line) if part)
        said = "".join(each if each.isprintable() else " " for each in finding.message)
        lines.append(f"{finding.severity.upper()} {place} {said}".replace("  ", " "))
    if findings[_LISTED:]:
        lines.append(f"There are {len(findings) - _LISTED} more findings.")
    return dict.fromkeys(map(Comment, lines))
