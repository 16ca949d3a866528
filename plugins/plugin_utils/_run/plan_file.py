"""The file in which `preflight` leaves its plans, and the Markdown beside it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...module_utils._config.hostlist import expand
from ...module_utils._config.writer import RenderError
from ...module_utils._host.shell import HostError
from ...module_utils._store.formats import Format
from .author import Author

_FORMAT = Format("Name the file that `preflight` wrote as slurm_plan_file")


@dataclass(frozen=True)
class Consequence:
    rule: str
    message: str
    subjects: Sequence[str]
    """The jobs or other things that it hits. Only a further one makes it a new consequence."""


@dataclass(frozen=True)
class Proposal:
    """One cluster's plan."""

    errors: Sequence[str]
    key: str = ""
    """Tells with which of the cluster's keys the digests were made."""
    generation: int | None = None
    action: str = ""
    changes: Sequence[str] = ()
    edits: Sequence[str] = ()
    accounting: Sequence[str] = ()
    reservations: Sequence[str] = ()
    hosts: str = ""
    packages: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    found: Mapping[str, str] = field(default_factory=dict)
    consequences: Sequence[Consequence] = ()
    expectations: int = 0


def read(file: str) -> dict[str, Proposal]:
    try:
        return {
            name: _proposal(own) for name, own in _FORMAT.read(Path(file).expanduser())["clusters"].items()
        }
    except HostError as error:
        raise RenderError("slurm_approved_plan", f"{error}.", "Run `preflight` to write one.") from None
    except (LookupError, TypeError, AttributeError, ValueError):
        raise RenderError("slurm_approved_plan", f"{file} is no plan.", f"{_FORMAT.remedy}.") from None


def _proposal(data: Mapping[str, object]) -> Proposal:
    found = Proposal(**data)  # type: ignore[arg-type]
    consequences = [Consequence(**each) for each in found.consequences]  # type: ignore[arg-type]
    for hosts in found.found.keys():  # noqa: SIM118
        expand(hosts)
    return Proposal(**{**data, "consequences": consequences})  # type: ignore[arg-type]


def write(
    file: str, proposals: Mapping[str, Proposal], diffs: Mapping[str, Sequence[str]], author: Author
) -> None:
    place = Path(file).expanduser()
    head = {"format": _FORMAT.number, "time": author.began, "commit": author.commit}
    data = {**head, "clusters": {name: asdict(each) for name, each in proposals.items()}}
    lines = (line for name, each in proposals.items() for line in _markdown(name, each, diffs.get(name, ())))
    try:
        if not place.name or place.suffix == ".md":
            raise RenderError(
                "slurm_plan_file", "The Markdown goes beside this file.", "Name one such as plan.json."
            )
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")
        place.with_suffix(".md").write_text("\n".join(lines), encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        message = f"Cannot write {error.filename}: {error.strerror}."
        raise RenderError("slurm_plan_file", message, "Name a file that you may write.") from None


def _markdown(name: str, plan: Proposal, diff: Sequence[str]) -> Iterator[str]:
    yield f"## Plan for {_code(name)}\n"
    if plan.errors:
        yield "**This plan has errors, and cannot be applied.**\n"
    elif plan.hosts:
        yield f"The action is {_code(plan.action)}. The hosts that take part are {_code(plan.hosts)}.\n"
    elif not (plan.accounting or plan.reservations or plan.packages):
        yield "There is nothing to do.\n"
    if plan.generation:
        yield f"It starts from generation {plan.generation}.\n"
    elif plan.packages:
        yield "What only an installed Slurm can tell, such as MpiDefault, may still alter the files.\n"
    if plan.expectations and not plan.errors:
        yield f"All expectations hold ({plan.expectations}).\n"
    sections: dict[str, Iterable[str]] = {
        "Errors": plan.errors,
        "Consequences": (f"{each.message} [{each.rule}]" for each in plan.consequences),
        "Changes": plan.changes,
        "What was set at run time": plan.edits,
        "Accounts": plan.accounting,
        "Reservations": plan.reservations,
        "Packages": (f"{hosts}: {names}" for hosts, names in plan.packages.items()),
    }
    for title, lines in sections.items():
        if items := "".join(f"- {_code(line)}\n" for line in lines):
            yield f"### {title}\n\n{items}"
    if text := "\n".join(diff):
        fence = _fence(text, 3)
        yield f"### Files\n\n{fence}diff\n{text}\n{fence}\n"


def _fence(text: str, least: int) -> str:
    return "`" * max(least, *(len(each) + 1 for each in re.findall("`*", text)))


def _code(text: str) -> str:
    """A job's or a file's text is to stay text, and mention nobody."""
    fence, line = _fence(text, 1), " ".join(text.split())
    return f"{fence} {line} {fence}" if fence[1:] else f"`{line}`"
