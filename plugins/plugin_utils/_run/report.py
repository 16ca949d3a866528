"""What a run tells its user: the plan, the diff and the result."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._findings import errors
from ...module_utils._rules.secrets import is_sensitive
from .._describe.faults import hostlist
from . import takeover
from .state import Run


def plan_lines(run: Run, unprepared: Collection[str]) -> list[str]:
    lines = []
    if run.mode == "rollback":
        lines.append(f"returns to generation {run.generation} of {run.source}")
    if unprepared:
        lines.append(f"installs packages on {hostlist(unprepared)}")
    lines += (taking_over := takeover.plan_lines(run))
    if run.plan.changes:
        lines.append(str(run.plan) if run.deployed.baselines() else run.plan.changes[0])
    elif run.taking_part and not taking_over:
        lines.append(
            f"no change in meaning; brings files and daemons up to date on {hostlist(run.taking_part)}"
        )
    else:
        lines.append("no change")
    return lines


def diff(run: Run) -> list[dict[str, str]]:
    managed = {name: text for name, text in run.deployed.config.items() if name in run.deployed.managed}
    config = run.aim.bundle.config
    before = {
        **managed,
        **{name: run.deployed.config[name] for name in config if name in run.deployed.config},
    }
    return diff_files(before, config, run.cluster.config_dir)


def diff_files(old: Mapping[str, str], new: Mapping[str, str], folder: str) -> list[dict[str, str]]:
    return [
        {
            "before_header": f"{folder}/{name}",
            "after_header": f"{folder}/{name}",
            "before": _without_secrets(old.get(name, "")),
            "after": _without_secrets(new.get(name, "")),
        }
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]


def _without_secrets(text: str) -> str:
    text = re.sub(r"(://[^/:@\s]*:)\S*@", r"\1(hidden)@", text)
    return "".join(
        f"{line.partition('=')[0]}=(hidden)\n" if "=" in line and is_sensitive(line) else line
        for line in text.splitlines(keepends=True)
    )


def summary(run: Run) -> dict[str, Any]:
    """One cluster's part of the playbook's result."""
    return {
        "action": run.plan.action,
        "changes": run.plan.changes,
        "hosts": run.taking_part,
        "behind": run.absent if run.plan.changes else list(run.unreachable),
        "generation": run.generation,
        "failed": run.failed,
        "restored": run.restoring,
    }


def closing_lines(run: Run) -> list[str]:
    faults = errors(run.all_findings)
    if run.outcome:
        outcome = run.outcome
    elif faults:
        outcome = (
            "Packages were installed, but nothing else was changed."
            if run.prepared
            else "Nothing was changed."
        )
    else:
        outcome = "Nothing to do." if not run.taking_part else f"Nothing was changed. The plan: {run.plan}."
    return [*map(str, faults), f"{run.cluster.name}: {outcome}"]
