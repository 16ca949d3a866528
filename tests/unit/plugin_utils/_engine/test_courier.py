import time

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils import _wire
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Live
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.locking import RenewLock
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.preparation import Build
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Context, Failure
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.verifying import Verified, Verify
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.courier import Courier, failure_of
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.flow import Order

AWAY = {"unreachable": True, "msg": "No route to host"}


@pytest.mark.parametrize(
    ("failed", "cause"),
    [
        pytest.param({"msg": "apt-get failed:\nE: No space left\n"}, "E: No space left", id="plain"),
        pytest.param(
            {"msg": "Failed to install some", "results": [], "failures": ["No package slurm available."]},
            "No package slurm available.",
            id="dnf-missing",
        ),
        pytest.param({"msg": "Depsolve Error", "results": ["a"], "failures": []}, "Depsolve Error", id="dnf"),
    ],
)
def test_a_failed_task_gives_its_cause(failed, cause):
    assert failure_of(failed).cause == cause


def answered(reply):
    return {"answer": _wire.dumps(Answer(reply))}


@pytest.fixture
def deliver(monkeypatch):
    """Each task takes 10 s and has the next result. Returns the answer, the tasks and what was said."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(seconds))

    def deliver(step, context, *results):
        tasks, said = [], []

        def run(task):
            tasks.append(task)
            seconds.append(10)
            return results[min(len(tasks), len(results)) - 1]

        return Courier("a", run, said.append).deliver(Order(step, context)), tasks, said

    return deliver


def test_a_step_is_not_sent_once_a_task_before_it_has_failed(deliver):
    step = Build("slurm.tar", "built.tar", [], None, [], None)

    answer, tasks, _ = deliver(step, Context(), {}, {"failed": True, "msg": "uid in use"}, {})

    assert (answer.failure, tasks) == (Failure("uid in use"), step.before()[:2])


@pytest.mark.parametrize(("patience", "sent", "missing"), [(0, 1, "n1"), (15, 2, "n1"), (100, 3, "")])
def test_a_step_that_waits_is_sent_again_while_there_is_patience(deliver, patience, sent, missing):
    results = (answered(Verified(Live({}, []), each)) for each in ("n1", "n1", ""))
    step = Verify("n1", "", "slurm", None, {}, False, False, 0)

    answer, tasks, said = deliver(step, Context(patience=patience), *results)

    assert (len(tasks), answer.reply.missing) == (sent, missing)
    assert said == [
        f"Waiting up to {patience - 10 * turn} s more for n1 to register" for turn in range(1, sent)
    ]


@pytest.mark.parametrize(
    ("awaited", "timeout", "back"), [([], 100, False), (["a"], 20, False), (["a"], 100, True)]
)
def test_only_a_host_that_is_awaited_may_come_back(deliver, awaited, timeout, back):
    answer, _, _ = deliver(RenewLock(), Context(timeout=timeout, awaited=awaited), AWAY, AWAY, answered(None))

    assert answer.failure == (None if back else Failure("No route to host", unreachable=True))


@pytest.mark.parametrize(
    "text",
    ["", "{}", "[1]", '{"@":["os:system",["true"]]}', "[" * 100_000, None],
    ids=lambda text: str(text)[:20],
)
def test_what_is_no_answer_is_a_failure(deliver, text):
    answer, _, _ = deliver(RenewLock(), Context(), {"answer": text})

    assert answer.failure == Failure("it gave no answer")
