"""Carrying one order to its host, and the answer back. Every failure is an answer too."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._steps.step import Answer, Failure, Task
from ...module_utils._wire import dumps, loads
from .flow import Order

_RETRY_PAUSE = 5


class Courier:
    def __init__(
        self, host: str, run: Callable[[Task], Mapping[str, Any]], say: Callable[[str], None]
    ) -> None:
        """`run` runs a task on the host, and returns its result as Ansible would."""
        self._host, self._run, self._say = host, run, say
        self.changed = False
        self.facts: dict[str, Any] = {}
        self.diff: list[Any] = []

    def deliver(self, order: Order) -> Answer:
        step = order.step
        answer = Answer(failure=self.run_all(step.before()))
        answer = answer if answer.failure else self._follow(order)
        answer.failure = answer.failure or self.run_all(step.after())
        if not answer.failure:
            self.changed |= step.changed(answer.reply)
            self.facts.update(step.facts(answer.reply))
        return answer

    def send(self, order: Order) -> Answer:
        own = [host for host in order.context.locked if host == self._host]
        request = dumps([order.step, replace(order.context, locked=own)])
        sent = time.time()
        result = self._run(Task(f"slurmwright.cluster.{order.step.module}", {"request": request}))
        self.facts.update(result.get("ansible_facts", {}))
        try:
            answer: Answer = loads(result["answer"])
            return replace(answer, sent=sent, received=time.time())
        except Exception:  # It is no answer of ours, whatever the host has put there.
            return Answer(failure=failure_of(result))

    def _follow(self, order: Order) -> Answer:
        while not (answer := self._converse(order)).failure:
            try:
                if not (step := order.step.following(answer.reply)):
                    break
            except OSError as error:
                cause = ": ".join(map(str, filter(None, (error.filename, error.strerror or error))))
                return Answer(failure=Failure(f"on the control node, {cause}"))
            order = Order(step, order.context)
        return answer

    def _converse(self, order: Order) -> Answer:
        """Send the step again for as long as the host is waiting for something and there is patience left."""
        step, context = order
        deadline = time.monotonic() + context.patience
        back_by = time.monotonic() + context.timeout if self._host in context.awaited else 0
        while True:
            answer = self.send(Order(step, context))
            if answer.failure and answer.failure.unreachable and time.monotonic() < back_by:
                self._say(f"Waiting up to {back_by - time.monotonic():.0f} s more for {self._host} to answer")
                time.sleep(_RETRY_PAUSE)
                continue
            context = replace(context, patience=deadline - time.monotonic())
            if answer.failure or context.patience <= 0 or not (awaited := step.waiting_for(answer.reply)):
                return answer
            limit = f" up to {context.patience:.0f} s more" if context.patience < math.inf else ""
            self._say(f"Waiting{limit} for {awaited}")

    def run_all(self, tasks: Iterable[Task]) -> Failure | None:
        for task in tasks:
            result = self._run(task)
            self.changed |= bool(result.get("changed"))
            self.facts.update(result.get("ansible_facts", {}))
            self.diff += [result["diff"]] if result.get("diff") else []
            if result.get("failed"):
                return failure_of(result)
        return None


def failure_of(result: Mapping[str, Any]) -> Failure:
    """dnf gives its cause in `failures`. From 2.19 a module that crashes has only `exception`."""
    texts = map(result.get, ("module_stderr", "module_stdout", "msg", "exception"))
    said = " ".join(map(str, result.get("failures") or ())) or str(next(filter(None, texts), ""))
    lines = [line for line in said.splitlines() if line.strip() and "Shared connection to" not in line]
    return Failure(
        lines[-1].strip()[-500:] if lines else "it gave no answer", bool(result.get("unreachable"))
    )
