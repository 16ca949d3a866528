"""What a run tells its user: the plan, the diff and the result."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._findings import errors
from ...module_utils._rules.secrets import is_sensitive
from ...module_utils._store.files import DATABASE_CONF
from .._checks import takeover
from .._describe.faults import hostlist
from .._describe.slurmdbd import conf_in
from .._run.run import Run
from . import aftermath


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
        lines.append("no change to the files" if run.cluster.declared.records else "no change")
    return lines


def diff(run: Run) -> list[dict[str, str]]:
    managed = {name: text for name, text in run.deployed.config.items() if name in run.deployed.managed}
    config = run.aim.bundle.config
    before = {
        **managed,
        **{name: run.deployed.config[name] for name in config if name in run.deployed.config},
    }
    if (database := conf_in(run.aim.bundle)) and run.books and run.books.seen:
        before[DATABASE_CONF] = run.books.seen["files"].get(DATABASE_CONF, "")
        config = {**config, **database}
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
    lines = re.findall(r"(?:.*\\[ \t\r]*\n)*.*\n|.+", text)  # A continued line counts as one.
    return "".join(
        f"{line.partition('=')[0]}=(hidden)\n" if "=" in line and is_sensitive(line) else line
        for line in lines
    )


def accounting_changes(run: Run) -> list[str]:
    """Those planned for its database, which may be other clusters' too."""
    return run.books.changes if run.books and run in run.books.declaring else []


def summary(run: Run) -> dict[str, Any]:
    """One cluster's part of the playbook's result."""
    return {
        "action": run.plan.action,
        "changes": run.plan.changes,
        "edits": run.edits,
        "accounting": accounting_changes(run),
        "hosts": run.taking_part,
        "behind": run.absent if run.plan.changes else list(run.unreachable),
        "generation": run.generation,
        "failed": run.failed,
        "restored": run.restoring,
        "left": aftermath.lines(run),
    }


def closing_lines(run: Run) -> list[str]:
    faults = errors(run.all_findings)
    if run.halted:
        outcome = f"Nothing was {'switched' if run.staged or run.prepared else 'changed'}, as {run.halted}."
    elif run.outcome:
        outcome = run.outcome
    elif faults:
        outcome = (
            "Nothing was changed beyond accounts and packages." if run.prepared else "Nothing was changed."
        )
    elif accounting_changes(run) and not run.taking_part:
        outcome = "Nothing was changed. The plan is for the accounting database alone."
    else:
        outcome = "Nothing to do." if not run.taking_part else f"Nothing was changed. The plan: {run.plan}."
    return [*map(str, faults), *(f"{run.cluster.name}: {each}" for each in (*aftermath.lines(run), outcome))]
