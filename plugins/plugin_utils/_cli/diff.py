"""`slurmwright diff`."""

from __future__ import annotations

import argparse
import json
import re

from ...module_utils._config import releases
from ...module_utils._config.document import load
from ...module_utils._config.folder import OTHER_FILES, Folder, read_folder
from ...module_utils._config.writer import line
from ...module_utils._findings import errors, without
from ...module_utils._rules.config import best_release, beyond_limits, check_config
from ...module_utils._rules.context import Context
from ...module_utils._store.files import HOOKS
from .._change import effects
from .._change.plan import compare
from .._describe.unset_secrets import stand_in, unset_secrets
from .._rendered import listed
from .common import UsageError, Version, add_version_argument, choose_version, format_findings, status
from .explain import add_ignore_argument, ignored_rules
from .named_files import add_named_files

_DATABASE = "slurmdbd.conf"
_OURS = "# Written by slurmwright"
_STANDING_IN = re.compile(rf"^[ \t]*(\w+)[ \t]*=[ \t]*{stand_in('')}\w+\s*$", re.MULTILINE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the deployed configuration: a folder, or its slurm.conf")
    parser.add_argument("new", metavar="NEW", help="the one that is to replace it")
    add_version_argument(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too, such as a removed node")
    add_ignore_argument(parser)


def run(args: argparse.Namespace) -> int:
    ignored = ignored_rules(args)
    version = choose_version(args.slurm_version)
    old, new = read_configuration(args.old), read_configuration(args.new)
    _add_other_files(old, new)
    unset = list(unset_secrets(new, offline=True))
    _even_out(old, new)
    sides = [Context(side, releases.NEWEST) for side in (old, new)]
    if refused := [*beyond_limits(sides[0]), *beyond_limits(sides[1])]:
        print(format_findings(refused[:1], args.format))
        return status(refused)
    before, after = confs = [side.conf for side in sides]
    found = errors(check_config(new, version.text, conf=after)) if old != new else []
    # Files that the newest release refuses may be sound on the one that OLD runs on, as `import` guesses it.
    if not version.certain and without(found, ignored):
        guess = best_release(old, ignored, before)[0]
        if guess != version.text:
            version = Version(guess, "a guess: the newest that OLD suits; see --slurm-version", False)
            found = errors(check_config(new, guess, conf=after))
    # A plan is worth little for files that Slurm would refuse. But no change brings no new error.
    plan = compare(old, new, releases.resolve(version.text)[0], [conf.copy() for conf in confs])
    lasting = errors(check_config(old, version.text, conf=before)) if found and not plan.changes else []
    broken = without(found, {each.rule for each in lasting})
    findings = without([*broken, *unset, *(hazard.offline() for hazard in plan.hazards)], ignored)
    if args.format == "json":
        result = {
            "action": plan.action,
            "changes": plan.sentences,
            "steps": effects.said(plan.effects),
            "findings": [finding.as_dict() for finding in findings],
        }
        print(json.dumps(result, indent=2))
    else:
        closing = f"On {version}: {effects.said(plan.effects)}." if plan.changes else "No change in meaning."
        print("\n".join(filter(None, (*plan.sentences, format_findings(findings), closing))))
    return status(findings, args.strict)


def _add_other_files(old: Folder, new: Folder) -> None:
    known = set(old)
    for side in (old, new):
        for name in (*OTHER_FILES, *listed(side.root)):
            side.add(name)
        add_named_files(side)
    for name in new.keys() - old.keys():
        old.add(name)  # It may have lain there unused.
    rendered = new["slurm.conf"].startswith(_OURS)
    for name in old.keys() - new.keys() - known - listed(old.root):
        # `install` leaves a file alone that it has not written.
        if rendered and not name.startswith(f"{HOOKS}/") and _OURS not in old[name][:80]:
            del old[name]
        elif not rendered:
            new.add(name)


def _even_out(old: Folder, new: Folder) -> None:
    """What can't be seen is no change: a file that is closed to us, or a secret that `render` omits."""
    for name in (*old.unreadable, *new.unreadable):
        old.pop(name, None)
        new.pop(name, None)
        if name != _DATABASE:  # The check only warns of that one.
            old.unreadable.pop(name, None)
            new.unreadable.pop(name, None)
    for rendered, other in ((old, new), (new, old)):
        for name in rendered.keys() & other.keys():
            for key in _unseen(rendered, name):
                if secret := load(other, name).get(key):
                    _put(rendered, name, key, secret)


def _unseen(files: Folder, name: str) -> list[str]:
    if name == _DATABASE and files[name].startswith(_OURS) and not load(files, name).pair("StoragePass"):
        return ["StoragePass"]
    return _STANDING_IN.findall(files[name]) if stand_in("") in files[name] else []


def _put(files: Folder, name: str, key: str, value: str) -> None:
    setting = line({key: value})
    text, count = re.subn(rf"(?m)^[ \t]*{key}[ \t]*=.*", lambda _: setting, files[name])
    files[name] = text if count else f"{text}\n{setting}\n"


def read_configuration(path: str) -> Folder:
    try:
        folder = read_folder(path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    for name, reason in folder.unreadable.items():
        if name != _DATABASE:  # Only root may read it, and others can still compare the rest.
            raise UsageError(f"Cannot read {folder.paths[name]}: {reason}.")
    if "slurm.conf" not in folder:
        raise UsageError(f"{path} holds no slurm.conf. Name the folder that does.")
    return folder
