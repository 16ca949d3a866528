"""Trying cases on real daemons. This runs inside a worker's root, and answers each case with an outcome."""

from __future__ import annotations

import os
import pickle
import re
import sys
import time
import traceback
from contextlib import suppress

from . import harm, product, queue
from .actions import submitted
from .cases import Case
from .daemons import Daemons, Rejected, logged_errors, shell
from .harm import Harm
from .outcome import Outcome
from .readings import NoAnswer, read, read_everything
from .workload import job_id


class LaunchLost(Exception):
    """Slurm counts a job as running that has no process, and its launch did not overlap with the change."""


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    shell("munged --force")
    while sys.stdin.buffer.peek(1):
        case, outcome, start = pickle.load(sys.stdin.buffer), Outcome(), time.monotonic()
        try:
            try:
                _try(case, outcome)
            except LaunchLost:
                outcome = Outcome(repeated=True)
                _try(case, outcome)
        except Exception:
            outcome.faults.append(Harm("crash", traceback.format_exc()))
        outcome.seconds = time.monotonic() - start
        pickle.dump(outcome, answers)
        answers.flush()


def _try(case: Case, outcome: Outcome) -> None:
    daemons = _started(case)
    untouched = read(shell, "config", "partition", "node", "licenses")
    queue.fill(shell, case.workload, case.actions)
    before = read_everything(shell)
    outcome.queue = list(before.jobs.values())
    if not queue.all_launched(shell, before):
        raise LaunchLost

    verdict = product.judge_change(case.old, case.new, case.release)
    outcome.refusals, outcome.named = [tuple(each) for each in verdict.refusals], list(verdict.named)
    if verdict.rejected:
        outcome.rejected_by, outcome.rejection = "the trial start", verdict.rejected
        return
    excused = set()
    if case.meanwhile and not verdict.refusals:
        command = "scontrol requeue" if case.meanwhile == "requeue" else "scancel"
        daemons.before_reconfigure = lambda: shell(f"{command} {job_id('first')}")
        excused = {key for key, job in before.jobs.items() if job.name == "first"}
    try:
        outcome.complaints = list(product.apply_change(verdict, daemons))
        # What a change sets off, such as a node's registration or a job's start, takes a moment.
        time.sleep(2)
        daemons.wait_for_nodes()
        after = read_everything(shell)
    except (Rejected, NoAnswer) as error:
        outcome.rejected_by, outcome.rejection = "Slurm", str(error)
        with suppress(NoAnswer):
            outcome.harm += harm.lost(before, read_everything(shell), excused)
        return

    outcome.harm += harm.lost(before, after, excused)
    outcome.logged = logged_errors()
    if outcome.harm and outcome.refusals:
        return
    excused |= harm.lost_jobs(before, after).keys()
    ended = queue.run_out(shell, after, excused)
    reloaded, outcome.logged = daemons.reloaded, logged_errors() + queue.errors_of_steps(shell)
    if hanging := {key for key, job in ended.items() if job.on_nodes}:
        if not outcome.repeated and all(after.jobs[key].pending for key in hanging):
            raise LaunchLost
        outcome.logged += shell("ps -eo pid,ppid,stat,wchan:20,args").splitlines()
    try:
        typed = _as_typed(case)
    except Rejected as error:
        outcome.harm.append(Harm("unapplied", f"slurmctld does not start afresh on the new files: {error}"))
        return
    outcome.harm += harm.reopened(untouched, before, after, typed, outcome.named)
    outcome.harm += harm.unapplied(untouched, before, after, typed, outcome.named, reloaded)
    outcome.harm += harm.unnamed(untouched, before, after, typed, case.actions, outcome.named)
    if unfinished := harm.unfinished(before, after, ended, submitted(case.workload, case.actions), excused):
        able = _finish_without_the_change(case)
        outcome.harm += [each for key, each in unfinished.items() if key in able]


def _started(case: Case) -> Daemons:
    daemons = Daemons(case.release, case.old)
    daemons.start_controller()
    daemons.restart_nodes()
    daemons.wait_for_nodes()
    return daemons


def _as_typed(case: Case) -> harm.Values:
    """Return what the new files mean, in the words of a slurmctld that starts on them without any state."""
    Daemons(case.release, case.new).start_controller()
    return read(shell, "config", "partition", "node", "licenses").configured()


def _finish_without_the_change(case: Case) -> set[str]:
    """Build the same cluster again, and return the jobs that finish there."""
    _started(case)
    queue.fill(shell, case.workload, case.actions)
    ended = queue.run_out(shell, read(shell, "partition", "node", "reservation", jobs=True))
    if any(job.on_nodes for job in ended.values()):
        raise LaunchLost
    # Some jobs are started by the backfill scheduler alone, which takes its time.
    planned = set(re.findall(r"^(\S+) n", shell("squeue -h -t PENDING -o '%i %Y'"), re.MULTILINE))
    return {key for key, job in ended.items() if job.state == "COMPLETED" or job.id in planned}


if __name__ == "__main__":
    main()
