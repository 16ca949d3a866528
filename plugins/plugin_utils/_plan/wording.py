"""A plan as sentences, and as a diff."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import unified_diff

from ...module_utils._config import slurm_conf
from ...module_utils._rules.secrets import is_sensitive
from ...module_utils._store.files import DATABASE_CONF, File
from .._checks import takeover
from .._describe.bundle import Bundle
from .._describe.faults import hostlist
from .._describe.secrets import as_files, settings_of
from .._describe.slurmdbd import conf_in
from .._run.run import Run
from . import preparation


def remarks(run: Run) -> list[str]:
    """What the run does besides changing what the files mean."""
    plan, taking_over = run.plan, takeover.plan_lines(run)
    lines = [f"returns to generation {plan.generation} of {run.deployed.source}"] * (
        plan.generation is not None
    )
    lines += preparation.lines(run, plan.unprepared)
    lines += preparation.lines(run, plan.prepared)
    if plan.retiring:
        lines.append(
            f"retires {hostlist(plan.retiring)}: ends its daemons, and removes its keys and our files"
        )
    if run.taking_part and not (plan.changes or taking_over):
        lines.append(
            f"no change in meaning; brings files and daemons up to date on {hostlist(run.taking_part)}"
        )
    return [*lines, *taking_over]


def headline(run: Run) -> list[str]:
    if run.plan.changes:
        return [str(run.plan) if run.deployed.baselines() else run.plan.changes[0].text]
    if run.plan.retiring or (run.taking_part and not takeover.plan_lines(run)):
        return []
    return [
        "no change to the files" if run.cluster.declared.records or run.plan.reservations else "no change"
    ]


def diff(run: Run, *, private: bool = True) -> list[dict[str, str]]:
    """Without `private`, only of the files that every user of the cluster may read."""
    bundle, folder, current = run.target.bundle, run.cluster.config_dir, run.deployed.current
    ours = run.deployed.managed | bundle.config.keys()
    config = {name: text for name, text in run.deployed.config.items() if name in ours}
    before = texts(replace(current.bundle if current else Bundle(), config=config), folder, private=private)
    if private and conf_in(bundle) and run.accounting and run.accounting.setup:
        before[f"{folder}/{DATABASE_CONF}"] = run.accounting.setup.files.get(DATABASE_CONF, "")
    return diff_files(before, texts(bundle, folder, private=private), "")


def texts(bundle: Bundle, folder: str, *, private: bool = True) -> dict[str, str]:
    """By path, those of a bundle's files that may be shown."""
    settings = (
        settings_of(slurm_conf.read(bundle.config)) if not private and "slurm.conf" in bundle.config else {}
    )
    files = [(posixpath.join(folder, name), file) for name, file in as_files(bundle.config, settings).items()]
    found = {path: file.content.decode() for path, file in files if private or file.mode & 0o4}
    for each in (each for each in bundle.extras if private or each.file.mode & 0o4):
        if (text := shown(each.path, each.file)) is not None:
            found[each.path] = text
    return found


def shown(path: str, file: File) -> str | None:
    """None for a key, and for a script that may hold one."""
    return (
        file.content.decode(errors="replace") if file.mode & 0o4 or path.endswith((".conf", ".cnf")) else None
    )


def as_text(entries: Iterable[Mapping[str, str]]) -> list[str]:
    """Ansible shows a diff only of a task that has changed something."""
    lines: list[str] = []
    for each in entries:
        old, new = (
            each[side].removesuffix("\n").split("\n") if each[side] else [] for side in ("before", "after")
        )
        lines += unified_diff(old, new, each["before_header"], each["after_header"], lineterm="")
    return [re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda sign: ascii(sign[0])[1:-1], line) for line in lines]


def diff_files(old: Mapping[str, str], new: Mapping[str, str], folder: str) -> list[dict[str, str]]:
    return [
        {
            "before_header": posixpath.join(folder, name),
            "after_header": posixpath.join(folder, name),
            "before": without_secrets(old.get(name, "")),
            "after": without_secrets(new.get(name, "")),
        }
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]


def without_secrets(text: str) -> str:
    text = re.sub(r"(://[^/:@\s]*:)\S*@", r"\1(hidden)@", text)
    lines = re.findall(r"(?:.*\\[ \t\r]*\n)*.*\n|.+", text)  # A continued line counts as one.
    return "".join(
        f"{line.partition('=')[0]}=(hidden)\n" if "=" in line and is_sensitive(line) else line
        for line in lines
    )
