"""A plan as sentences, and as a diff."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ...module_utils._rules.secrets import is_sensitive
from ...module_utils._store.files import DATABASE_CONF
from .._checks import takeover
from .._describe.faults import hostlist
from .._describe.slurmdbd import conf_in
from .._run.run import Run


def remarks(run: Run) -> list[str]:
    """What the run does besides changing what the files mean."""
    plan, taking_over = run.plan, takeover.plan_lines(run)
    lines = [f"returns to generation {plan.generation} of {run.deployed.source}"] * (run.mode == "rollback")
    lines += [f"installs packages on {hostlist(plan.unprepared)}"] if plan.unprepared else []
    if run.taking_part and not (plan.changes or taking_over):
        lines.append(
            f"no change in meaning; brings files and daemons up to date on {hostlist(run.taking_part)}"
        )
    return [*lines, *taking_over]


def headline(run: Run) -> list[str]:
    if run.plan.changes:
        return [str(run.plan) if run.deployed.baselines() else run.plan.changes[0].text]
    if run.taking_part and not takeover.plan_lines(run):
        return []
    return ["no change to the files" if run.cluster.declared.records else "no change"]


def diff(run: Run) -> list[dict[str, str]]:
    config = run.target.bundle.config
    ours = run.deployed.managed | config.keys()
    before = {name: text for name, text in run.deployed.config.items() if name in ours}
    if (database := conf_in(run.target.bundle)) and run.accounting and run.accounting.setup:
        before[DATABASE_CONF] = run.accounting.setup.files.get(DATABASE_CONF, "")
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
