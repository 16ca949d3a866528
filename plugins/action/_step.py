"""Takes the workflow's present step on one host.

It never fails, since Ansible would then pass over the restore and the unlock. The report does.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import _ansible
from ..plugin_utils._engine import process
from ..plugin_utils._engine.courier import Courier
from ..plugin_utils._engine.flow import Order
from ..plugin_utils._engine.output import display, reminding
from ..plugin_utils._engine.process import session


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: object = None, task_vars: Any = None) -> Any:
        super().run(tmp, task_vars)
        result: dict[str, Any] = {"changed": False}
        with suppress(process.Gone):
            host, order, diff = session.order(str(task_vars["inventory_hostname"]))
            if diff and self._task.diff:
                result.update(changed=True, diff=diff)
            if order:
                self._deliver(host, order, task_vars, result)
        return _ansible.untemplated(result)

    def _deliver(self, host: str, order: Order, task_vars: Any, result: dict[str, Any]) -> None:
        courier = Courier(host, lambda task: _ansible.run_task(self, *task, task_vars), display.display)
        with reminding(f"{host}: {order.step.title}"):
            answer = courier.deliver(order)
        session.answer(host, answer)
        result.update(changed=result["changed"] or courier.changed, ansible_facts=courier.facts)
        if answer.failure:
            result["step_failed"] = True
        elif not order.context.dry and (heartbeat := order.step.heartbeat(answer.reply)):
            beat = Order(heartbeat[0], order.context.holding(host))
            self._connection.close()  # Mitogen's has threads, which a fork would lack.
            process.repeat(lambda: self._beat(courier, host, beat), os.getppid(), heartbeat[1])

    def _beat(self, courier: Courier, host: str, order: Order) -> bool:
        if not session.heartbeat(order.context.run, host, None):
            return False
        self.cleanup(force=True)
        failure = courier.send(order).failure
        self.cleanup(force=True)
        return session.heartbeat(order.context.run, host, failure if failure and failure.lock_lost else None)
