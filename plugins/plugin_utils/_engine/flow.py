"""The words in which a workflow is written.

A workflow is a generator. It yields what it wants done, and is sent the hosts' answers.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from ...module_utils._findings import Finding
from ...module_utils._steps.step import Answer, Context, Failure, Step

_T = TypeVar("_T")
_M = TypeVar("_M")
Diff = Mapping[str, str]


class Order(NamedTuple):
    step: Step[object]
    context: Context


class Round(NamedTuple):
    orders: Mapping[str, Order]
    in_turn: bool
    """One host after another, and even if --limit leaves it out. Otherwise all at once."""

    @property
    def step(self) -> Step[object]:
        return next(iter(self.orders.values())).step


class Note(NamedTuple):
    """Something to tell the user before the next step."""

    lines: Sequence[str] = ()
    warnings: Sequence[str] = ()
    diff: Sequence[Diff] = ()


class Focus(NamedTuple):
    """Says that only these hosts take further steps at once, so that the others need cost no task."""

    hosts: Sequence[str]
    early: bool = False
    """A playbook has a play for one early Focus, and a last play for any other."""


class _Meeting(NamedTuple):
    rank: int
    member: Any
    work: Callable[[list[Any]], Flow[Any]]


Wish = Round | Note | Focus | _Meeting
Flow = Generator[Wish, Any, _T]


@dataclass
class Report:
    """What a workflow ends with."""

    findings: Sequence[Finding] = ()
    lines: Sequence[str] = ()
    """They follow the findings."""
    data: Mapping[str, Any] = field(default_factory=dict)
    changed: bool = False
    worded: bool = False
    """Whether `lines` already tell of the findings."""


@dataclass
class Replies(Generic[_T]):
    ok: dict[str, _T] = field(default_factory=dict)
    failed: dict[str, Failure] = field(default_factory=dict)
    answers: Mapping[str, Answer] = field(default_factory=dict)

    @classmethod
    def of(cls, answers: Mapping[str, Answer]) -> Replies[_T]:
        return cls(
            {host: each.reply for host, each in answers.items() if not each.failure},
            {host: each.failure for host, each in answers.items() if each.failure},
            answers,
        )


def ask(steps: Mapping[str, Step[_T]], context: Context, *, in_turn: bool = False) -> Flow[Replies[_T]]:
    """Have each host take its step. What replies have alike is one object, and so is not to be changed."""
    orders = {host: Order(step, context) for host, step in steps.items()}
    return Replies.of((yield Round(orders, in_turn)) if orders else {})


def meet(rank: int, member: _M, work: Callable[[list[_M]], Flow[_T]]) -> Flow[_T]:
    """Within `together`: wait until no flow has a step to take or waits at a lower rank.

    Then `work` is done once for all the members that wait here, and each gets its result.
    """
    result: _T = yield _Meeting(rank, member, work)
    return result


def together(flows: Iterable[Flow[_T]]) -> Flow[list[_T]]:
    """Run flows side by side. Steps of one kind on different hosts share a task."""
    running = list(flows)
    results: dict[int, _T] = {}
    waiting: dict[int, Round | _Meeting] = {}

    def resume(index: int, value: object, error: Exception | None = None) -> Flow[None]:
        waiting.pop(index, None)
        try:
            wish = running[index].throw(error) if error else running[index].send(value)
            while not isinstance(wish, (Round, _Meeting)):
                wish = running[index].send((yield wish))
            waiting[index] = wish
        except StopIteration as end:
            results[index] = end.value

    try:
        for index in range(len(running)):
            yield from resume(index, None)
        while waiting:
            if rounds := _mergeable(
                {index: each for index, each in waiting.items() if isinstance(each, Round)}
            ):
                orders = {host: order for each in rounds.values() for host, order in each.orders.items()}
                answers = yield Round(orders, next(iter(rounds.values())).in_turn)
                for index, each in rounds.items():
                    yield from resume(index, {host: answers[host] for host in each.orders})
                continue
            meetings = {index: each for index, each in sorted(waiting.items()) if isinstance(each, _Meeting)}
            first = min(meetings.values(), key=lambda each: each.rank)
            members = {index: each.member for index, each in meetings.items() if each.rank == first.rank}
            result, error = None, None
            try:
                result = yield from first.work(list(members.values()))
            except Exception as raised:
                error = raised
            for index in members:
                yield from resume(index, result, error)
    finally:
        for flow in running:
            with suppress(RuntimeError):  # One that is abandoned cannot take the steps of its `finally`.
                flow.close()
    return [results[index] for index in range(len(running))]


def _mergeable(rounds: Mapping[int, Round]) -> dict[int, Round]:
    """Steps in turn go first, so that flows catch up with each other before a step of many hosts."""
    chosen: dict[int, Round] = {}
    first = max(rounds.values(), key=lambda each: each.in_turn, default=None)
    for index, each in sorted(rounds.items()):
        alike = first and (type(each.step), each.in_turn) == (type(first.step), first.in_turn)
        if alike and all(each.orders.keys().isdisjoint(other.orders) for other in chosen.values()):
            chosen[index] = each
    return chosen
