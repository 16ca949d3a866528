"""Between reading and changing a cluster: the plan, and what hosts need before files can be staged."""

from __future__ import annotations

from ...module_utils._host.packages import UPGRADE_FIX
from ...module_utils._steps.preparation import HOSTS_FILE, KeepHostsFile, Prepare
from ...module_utils._steps.step import Failure
from .._database import declarations
from .._describe import hosts_file
from .._describe.faults import hostlist
from .._engine.flow import Flow, Note
from .._plan import health, planning, preparation, rehearsing, wording
from .._plan.builds import Builds
from .._plan.targets import choose_target
from .._run.run import Ending, Run
from .applying import stagings
from .asking import Phase, Stopped, blame, each, folded, in_turn, keep_in_step, say, stop_if_failed
from .opening import measure


def plan(run: Run) -> Flow[None]:
    choose_target(run)
    if run.failed or not run.plan.target:
        raise Stopped
    planning.draft(run)
    if not run.failed and (step := planning.trial(run)):
        if step.nodes:
            yield from say(
                run,
                f"waits to hear whether slurmd answers on {hostlist(step.nodes)}, which this run leaves out",
            )
        for host, reply in (yield from in_turn(run, {run.deployed.source: step})).ok.items():
            if not run.note(folded({host: reply.findings})):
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
    stop_if_failed(run)


def prepare(run: Run) -> Flow[None]:
    yield from keep_in_step(run, Phase.PLANNED)
    yield from say(run, *preparation.build_lines(run))
    built = yield from each(run, Builds(run).steps())
    Builds(run).keep(built.ok)
    if built.failed:
        run.ending = Ending.NOT_BUILT
        raise Stopped
    needs = run.plan.prepared = preparation.needs(run)
    yield from measure(run, needs)


def announce(run: Run) -> Flow[None]:
    own = run.plan
    own.edits = rehearsing.extend_plan(run)
    accounts, accounts_diff = declarations.plan_accounts(run)
    before = [*preparation.build_lines(run), *wording.remarks(run)]
    own.remarks = [*before, *accounts]
    diff = [] if run.mode == "preflight" else [*wording.diff(run), *accounts_diff]
    yield from say(run, *before, *wording.headline(run), *own.edits, *accounts, diff=diff)
    if run.dry or not run.taking_part:
        run.note(health.of_untouched(run))


def keep_hosts_file(run: Run) -> Flow[None]:
    """A failure is a warning. The run's own checks decide whether Slurm can do without the names."""
    if run["slurm_hosts_file"] is None or run.mode == "preflight":
        return
    entries = hosts_file.entries(run.cluster, run.target.bundle, run.target.conf)
    step = KeepHostsFile(*entries) if run["slurm_hosts_file"] else KeepHostsFile([], [])
    replies = yield from each(run, dict.fromkeys(run.reached, step), lambda failure: True)
    run.plan.renamed = hostlist([host for host, texts in replies.ok.items() if texts])
    if run.plan.renamed:
        run.plan.remarks.append(f"updates {HOSTS_FILE} on {run.plan.renamed}, which no restore takes back")
    texts = next(filter(None, replies.ok.values()), None)
    yield Note(
        warnings=[
            f"{host}: {HOSTS_FILE} was not updated: {one.cause}" for host, one in replies.failed.items()
        ],
        diff=wording.diff_files({"hosts": texts[0]}, {"hosts": texts[1]}, "/etc") if texts else (),
    )


def check_scripts(run: Run) -> Flow[None]:
    """As much of the staging as changes nothing."""
    if run.taking_part:
        yield from keep_in_step(run, Phase.PREPARED)
    replies = yield from each(
        run, {host: one for host, one in stagings(run).items() if one.programs or one.scripts}
    )
    run.note(folded({host: reply.findings for host, reply in replies.ok.items()}))
