"""Between reading and changing a cluster: the plan, and what hosts need before files can be staged."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._findings import without
from ...module_utils._host.packages import UPGRADE_FIX
from ...module_utils._steps.preparation import HOSTS_FILE, KeepHostsFile, Prepare
from ...module_utils._steps.step import Failure
from .._database import declarations
from .._describe import hosts_file
from .._describe.faults import hostlist
from .._engine.flow import Flow, Note
from .._plan import expecting, health, orders, planning, preparation, rehearsing, wording
from .._plan.builds import Builds
from .._plan.targets import choose_target
from .._run.run import Ending, Run
from .asking import Phase, Stopped, blame, each, folded, in_turn, keep_in_step, on, say, stop_if_failed
from .opening import take_measure
from .reserving import plan_reservations
from .visiting import measure_due, try_staged


def plan(run: Run) -> Flow[None]:
    _draft(run)
    while run.carried and not run.failed and (yield from measure_due(run)):
        _draft(run)
    if not run.failed:
        yield from find_edits(run)
        planning.undo_edits(run)
    if not run.failed and (step := planning.trial(run)):
        if step.nodes:
            yield from say(
                run,
                f"waits to hear whether slurmd answers on {hostlist(step.nodes)}, which this run leaves out",
            )
        for host, reply in (yield from in_turn(run, {run.deployed.source: step})).ok.items():
            if not run.note(folded({host: without(reply.findings, step.ignored)})):
                planning.note_trial(run, step, reply)
    planning.refuse(run)
    stop_if_failed(run)

    needs = run.plan.unprepared = preparation.needs(run)
    if run.plan.prepared:
        blame(run, Prepare.doing, {host: Failure(preparation.unmet(one)) for host, one in needs.items()})
    else:
        plans = (yield from each(run, preparation.package_checks(run, needs))).ok.items()
        upgrade = preparation.UPGRADE.finding
        run.note(
            folded({host: [upgrade(f"{one.harm}.", f"{UPGRADE_FIX}.")] for host, one in plans if one.harm})
        )
    if not run.failed and (expect := expecting.step(run)):
        run.plan.findings += expecting.judge(run, (yield from on(run, run.deployed.source, expect)))
    stop_if_failed(run)


def _draft(run: Run) -> None:
    choose_target(run)
    if run.failed or not run.plan.target:
        raise Stopped
    planning.draft(run)


def find_edits(run: Run) -> Flow[None]:
    if step := planning.search_for_edits(run):
        planning.note_edits(run, step, (yield from on(run, run.deployed.acting or run.deployed.source, step)))


def prepare(run: Run) -> Flow[None]:
    yield from keep_in_step(run, Phase.PLANNED)
    yield from say(run, *preparation.build_lines(run))
    built = yield from each(run, Builds(run).steps())
    Builds(run).keep(built.ok)
    if built.failed:
        run.ending = Ending.NOT_BUILT
        raise Stopped
    needs = run.plan.prepared = preparation.needs(run)
    yield from take_measure(run, needs)
    if run.plan.guessed:  # Some packages depend on the release, which is known only now.
        choose_target(run)
        if run.plan.target and (further := preparation.needs(run)):
            yield from take_measure(run, further)


def settle_plan(run: Run) -> tuple[list[str], list[dict[str, str]]]:
    """Add what the live cluster takes. Returns the lines and the diff of the accounts and reservations."""
    run.plan.edits = rehearsing.extend_plan(run)
    (accounts, of_accounts), (reserved, of_reserved) = declarations.plan_accounts(run), plan_reservations(run)
    return [*accounts, *reserved], [*of_accounts, *of_reserved]


def announce(run: Run) -> Flow[None]:
    own, (accounts, accounts_diff) = run.plan, settle_plan(run)
    before = [*preparation.build_lines(run), *wording.remarks(run)]
    own.remarks = [*before, *accounts]
    diff = [*wording.diff(run), *accounts_diff]
    if run.mode == "preflight":
        yield Note(wording.as_text(diff) if run.shows_diff else ())
        diff = []
    yield from say(run, *before, *wording.headline(run), *own.edits, *accounts, diff=diff)
    if run.dry or not run.taking_part:
        run.note(health.of_untouched(run))


def keep_hosts_file(run: Run) -> Flow[None]:
    """A failure is a warning. The run's own checks decide whether Slurm can do without the names."""
    if run["slurm_hosts_file"] is None:
        return
    entries = hosts_file.entries(run.cluster, run.target.bundle, run.target.conf)
    step = KeepHostsFile(*entries) if run["slurm_hosts_file"] else KeepHostsFile([], [])
    step = replace(step, only_looks=run.mode in ("preflight", "drift"))
    replies = yield from each(run, dict.fromkeys(run.reached, step), lambda failure: True)
    run.plan.renamed = hostlist([host for host, texts in replies.ok.items() if texts])
    if run.plan.renamed:
        run.plan.remarks.append(f"updates {HOSTS_FILE} on {run.plan.renamed}, which no restore takes back")
    texts = next(filter(None, replies.ok.values()), None)
    yield Note(
        warnings=[
            f"{host}: {HOSTS_FILE} was not updated: {one.cause}" for host, one in replies.failed.items()
        ],
        diff=wording.diff_files({"hosts": texts[0]}, {"hosts": texts[1]}, "/etc")
        if texts and not step.only_looks
        else (),
    )


def check_scripts(run: Run) -> Flow[None]:
    """As much of the staging as changes nothing."""
    if run.taking_part:
        yield from keep_in_step(run, Phase.PREPARED)
    steps = orders.stagings(run, run.taking_part)
    replies = yield from each(run, {host: one for host, one in steps.items() if one.programs or one.scripts})
    staged = {**replies.ok, **(yield from try_staged(run))}
    run.note(folded({host: reply.findings for host, reply in staged.items()}))
