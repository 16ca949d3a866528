"""Plays a workflow as the playbooks' tasks do, but without Ansible."""

from functools import partial
from itertools import count

from ansible_collections.slurmwright.cluster.plugins.module_utils import _wire
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.courier import Courier


class Unreachable(Exception):
    """A host raises this in place of an answer."""


def play(session, hosts, take, provide=lambda host, task: {}):
    """Returns the report and the notes.

    `take(host, step, context)` gives a host's answer to a step, and `provide` its result of any other task.
    """
    lead, notes = next(iter(hosts)), []
    for number in map(str, count(1)):
        turn = session.turn(number, lead)
        notes += turn.notes
        if turn.finished:
            break
        for own in [lead] if turn.alone else [host for host in hosts if session.turn(number, host).due]:
            host, order, _ = session.order(own)
            if order:
                courier = Courier(host, partial(_run_task, host, take, provide), lambda line: None)
                session.answer(host, courier.deliver(order))
    return session.report()[0], notes


def _run_task(host, take, provide, task):
    try:
        if "request" not in task.arguments:
            return provide(host, task)
        return {"answer": _wire.dumps(take(host, *_wire.loads(task.arguments["request"])))}
    except Unreachable as error:
        return {"failed": True, "unreachable": True, "msg": str(error)}
