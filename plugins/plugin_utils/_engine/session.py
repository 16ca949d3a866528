"""One workflow's way through the tasks of a playbook, which are all alike and differ only in their `turn`.

The linear strategy ends a task on all hosts before it begins the next. So a question from another turn than
the one that took a step shows that the step is over, whether or not all its hosts have answered.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass, replace
from typing import Any, NamedTuple

from ...module_utils._findings import Rule, describe_fault
from ...module_utils._steps.step import Answer, Failure
from .flow import Flow, Focus, Note, Order, Report, Round

UNFINISHED = Rule(
    "run-unfinished",
    "error",
    "A run has broken off before its end.",
    "Tasks were skipped, or the process that holds the workflow on the control node has died or has a "
    "fault. The hosts keep a record of how far a change has got, so the next run goes on from there. This "
    "rule cannot be ignored.",
)
NO_ANSWER = Failure("Ansible did not run its task there; see the output above")
_NO_STEP = "No further step"
_STEPS_AFTER_FOCUS = 8
_EXACT_BATCHES = 12
_FEW = 4


class Turn(NamedTuple):
    """What a task of the playbook is to be, for one host."""

    title: str
    host: str
    """The one that it is delegated to."""
    due: bool = False
    alone: bool = True
    """Whether it runs once, and not on each host of the play."""
    secret: bool = False
    finished: bool = False
    leaves_play: bool = False
    notes: tuple[Note, ...] = ()
    source: str = __name__
    """The module of its step, for ansible-playbook to import before it forks a process for each host."""


def broken_off(cause: str) -> Report:
    return Report([UNFINISHED.finding(f"{cause}.", "Run the playbook again.")], ["The run is unfinished."])


def no_turn(host: str) -> Turn:
    return Turn(_NO_STEP, host, finished=True, leaves_play=True)


class Session:
    def __init__(self, flow: Flow[Report], lead: str, *, can_focus: bool = False) -> None:
        self._flow, self._lead, self._can_focus = flow, lead, can_focus
        self._started = False
        self._report: Report | None = None
        self._round = Round({}, False)
        self._queue: deque[str] = deque()
        """The hosts that have yet to take their turn."""
        self._answers: dict[str, Answer] = {}
        self._taken_by = ""
        self._focus: Focus | None = None
        self._playing: frozenset[str] | None = None
        """The hosts of the present play, if it does not have them all."""
        self._notes: list[Note] = []
        self._diff: list[Mapping[str, str]] = []
        self._lost: dict[str, Failure] = {}
        self._seen: dict[object, Any] = {}
        self._ahead = 0

    def turn(self, turn: str, host: str) -> Turn:
        """A task takes the next step by giving its `turn`. Without one, this only looks ahead."""
        self._move_on(turn)
        notes, self._notes = tuple(self._notes), []
        if self._report:
            return no_turn(host)._replace(notes=notes)
        if self._focus:
            return Turn("Choose the hosts that take part", host, leaves_play=True, notes=notes)
        self._taken_by, step = turn, self._round.step
        alone, own = bool(self._queue), self._queue[0] if self._queue else host
        due, source = own in self._round.orders, type(step).__module__
        return Turn(step.title, own, due, alone, step.secret, notes=notes, source=source)

    def focus(self, early: bool = False) -> list[str]:
        """The hosts of the play that is about to begin."""
        self._move_on("")
        if self._report or (early and not (self._focus and self._focus.early)):
            return []
        hosts, self._focus = [self._lead, *(self._focus.hosts if self._focus else ())], None
        self._playing, self._can_focus = frozenset(hosts), early
        self._fit()
        return hosts

    def batch(self, before: int) -> tuple[int, int]:
        """For tasks that are included as they are needed: the number of the next batch, and its size.

        Late batches grow, since each is included by the one before, and Ansible nests only so deep.
        """
        self._can_focus = False
        self._move_on("")
        self._focus = None
        self._fit()
        return before + 1, max(self._ahead, 1) << max(before - _EXACT_BATCHES, 0) // 2

    def order(self, host: str) -> tuple[str, Order | None, list[Mapping[str, str]]]:
        """For the task of `host`: whom it is for, its order, and any diff that is yet to be shown."""
        diff: list[Mapping[str, str]] = []
        if self._queue:  # A task with a diff counts as a change, and that is not for just any node to bear.
            self._lead, host, diff, self._diff = host, self._queue[0], self._diff, []
        order = self._round.orders[host]
        lost = next(filter(None, map(self._lost.get, order.context.locked)), None)
        if lost and order.step.needs_lock:
            self._answers[host] = Answer(failure=lost)
            return host, None, diff
        return host, order, diff

    def answer(self, host: str, answer: Answer) -> None:
        self._answers[host] = (
            answer if self._queue else replace(answer, reply=_shared(answer.reply, self._seen))
        )

    def heartbeat(self, run: str, host: str, lost: Failure | None) -> bool:
        """Whether there is reason for a further one."""
        ours = not self._report and any(each.context.run == run for each in self._round.orders.values())
        if ours and lost:
            self._lost[host] = lost
        return ours and not lost

    def lead(self) -> str:
        """A host of the play that Ansible has not given up."""
        return self._lead

    def report(self) -> tuple[Report, tuple[Note, ...], list[Mapping[str, str]]]:
        notes = self.turn("", self._lead).notes
        if not self._report:
            self._report = broken_off(f'The playbook has ended before the step "{self._round.step.title}"')
        return self._report, notes, self._diff

    def abandon(self) -> None:
        """Let the workflow of a killed playbook tidy up on the control node. It can take no more steps."""
        with suppress(RuntimeError):
            self._flow.close()

    def _move_on(self, turn: str) -> None:
        if self._report or (self._started and self._taken_by in ("", turn)):
            return
        self._taken_by, self._ahead = "", max(self._ahead - 1, 0)
        if self._queue:
            self._queue.popleft()
        if self._queue:
            return
        answers = {host: self._answers.get(host, Answer(failure=NO_ANSWER)) for host in self._round.orders}
        self._answers, self._seen = {}, {}
        try:
            wish = self._flow.send(answers if self._started else None)
            while not isinstance(wish, Round):
                self._grant(wish)
                wish = self._flow.send(None)
            self._round, self._queue = wish, deque(wish.orders if wish.in_turn else ())
            self._fit()
        except StopIteration as end:
            self._report = end.value
        except Exception as error:
            self._report = broken_off(
                f"The collection has a fault on the control node: {describe_fault(error)}"
            )
        self._started = True

    def _fit(self) -> None:
        """Hosts outside the play get the last play if they are many, and else take their step in turn."""
        if self._focus or self._playing is None or self._round.in_turn or self._taken_by:
            return
        outside = self._round.orders.keys() - self._playing
        if len(outside) > _FEW and self._can_focus:
            self._focus = Focus([*self._playing, *outside])
        elif outside:
            self._round, self._queue = self._round._replace(in_turn=True), deque(self._round.orders)

    def _grant(self, wish: object) -> None:
        if isinstance(wish, Focus):
            self._ahead = self._ahead if wish.early else _STEPS_AFTER_FOCUS
            self._focus = wish if self._can_focus and wish.hosts else None
        elif isinstance(wish, Note):
            self._notes.append(wish._replace(diff=()))
            self._diff += wish.diff
        else:
            raise TypeError(wish)


def _shared(value: Any, seen: dict[object, Any]) -> Any:
    """An equal value from `seen`, since most of what 10,000 hosts say is alike."""
    if is_dataclass(value):
        vars(value).update(_shared(vars(value), seen))
    elif isinstance(value, dict):
        value = {seen.setdefault(key, key): _shared(each, seen) for key, each in value.items()}
        return seen.setdefault((dict, *value, *map(id, value.values())), value)
    elif isinstance(value, str):
        return seen.setdefault(value, value)
    elif isinstance(value, (int, float)) or (
        isinstance(value, list) and all(isinstance(each, str) for each in value)
    ):
        return seen.setdefault((type(value), repr(value)), value)
    return value
