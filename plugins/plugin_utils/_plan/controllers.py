"""Which controllers a run stops, starts or reconfigures, and what each is told."""

from __future__ import annotations

from ...module_utils._config import releases, slurm_conf
from ...module_utils._steps.controller import Care, How, StartController, StateMove, StopController
from .._change.effects import BOTH, Effect
from .._checks import state_guards
from .._database import connection
from .._describe.render import ignored_rules
from .._run.run import Run
from . import rehearsing


def taking_part(run: Run) -> list[str]:
    """Those that take part and are to run slurmctld, the primary first."""
    taking_part, assignments = set(run.taking_part), run.target.assignments
    return [
        host for host in run.controllers if host in taking_part and "slurmctld" in assignments[host].services
    ]


def lead(run: Run) -> str:
    """The controller that takes part and is to be in charge, if there is one."""
    hosts, order = taking_part(run), run.controllers
    if hosts and (not run.deployed.acting or order.index(hosts[0]) <= order.index(run.deployed.acting)):
        return hosts[0]
    return ""


def reloads(run: Run) -> bool:
    host = lead(run)
    return bool(host) and (
        host != run.deployed.acting or bool(run.plan.effects & BOTH) or is_behind(run, host)
    )


def stops(run: Run) -> dict[str, StopController]:
    hosts = taking_part(run) if Effect.STOP_FIRST in run.plan.effects else []
    # Backups first, or they would take over.
    return {
        host: StopController(care(run), _state_move(run) if host == hosts[0] else None)
        for host in reversed(hosts)
    }


def care(run: Run) -> Care:
    ignored, rehearsal = ignored_rules(run.cluster), run.plan.rehearsal
    starting_afresh = not ignored.isdisjoint(each.name for each in state_guards.OF_A_START)
    return Care(
        keep=rehearsing.keep(run),
        must_save=state_guards.STATE_UNSAVABLE.name not in ignored,
        needs_state=run.deployed.has_state and not starting_afresh,
        expected=rehearsal.expected if rehearsal and run.plan.reloads and not run.change.restoring else {},
    )


def starts(run: Run, database_is_empty: bool) -> dict[str, StartController]:
    """Also for a controller that the run has stopped and then had to leave out, on the files it has."""
    hosts, effects, conf, acting = taking_part(run), run.plan.effects, run.target.conf, run.deployed.acting
    stranded = (host for host in run.change.stopped if host not in hosts and host not in run.change.silent)
    steps = {host: StartController("revive", care(run)) for host in stranded}
    for host in hosts:
        # A backup in standby takes no part in a reconfigure, and loses nothing by a restart.
        gentle = host == hosts[0] == acting and Effect.RESTART_CONTROLLER not in effects
        how: How = "reconfigure" if gentle else "restart"
        leads = host == lead(run)
        steps[host] = StartController(
            how=how if effects & BOTH or is_behind(run, host) else "nothing",
            care=care(run) if leads else Care(),
            position=_position(run, host),
            elsewhere=acting not in ("", host, *run.change.stopped),
            reexecutes=reexecutes(run, host),
            move=_state_move(run) if host == hosts[0] else None,
            forget_partitions=leads and "keeppartinfo" in conf.options("ReconfigFlags"),
            forget_id_in=conf.get("StateSaveLocation", "/var/spool") * connection.changes_database(run),
            forget_usage=host == hosts[0] and database_is_empty,
            push=_position(run, host) == 0 and bool(run.deployed.unvisited_nodes(conf)),
        )
    return {host: steps[host] for host in run.controllers if host in steps}


def _position(run: Run, host: str) -> int:
    names = [controller.name for controller in run.target.conf.controllers]
    own = run.cluster.hosts[host].network["hostname"]
    return names.index(own) if own in names else run.controllers.index(host)


def _state_move(run: Run) -> StateMove | None:
    """Where the saved state is, where it must be, and under which name, if either has changed."""

    def state_of(conf: slurm_conf.SlurmConf) -> tuple[str, str]:
        return conf.get("StateSaveLocation", "/var/spool"), conf.get("ClusterName")

    new = state_of(run.target.conf)
    if Effect.STOP_FIRST not in run.plan.effects:
        return None
    earlier = [run.change.attempted] if run.change.restoring else run.deployed.baselines()[::-1]
    olds = (state_of(slurm_conf.read(files)) for files in earlier)
    old = next((each for each in olds if each != new), None)
    return StateMove(old[0], new[0], new[1] if new[1] != old[1] else "") if old else None


def reexecutes(run: Run, host: str) -> bool:
    version = run.cluster.hosts[host].installed["version"] or run.plan.version
    return releases.parse(version) >= (23, 11)


def is_behind(run: Run, host: str) -> bool:
    """Its daemon may have loaded other files than the controller's, so the plan does not hold for it."""
    if host in run.plan.differing:
        return bool(run.plan.differing[host])
    status = run.status[host]
    on_disk = status.files.get(f"{run.cluster.config_dir}/slurm.conf", "").partition(":")[0]
    own = on_disk or status.fetched.get("slurm.conf")
    if host == run.deployed.source:
        return not status.settled and not run.deployed.journal
    missed = status.identity != run.target.assignments[host].meta["identity"] and not run.plan.changes
    missed = missed and run.deployed.current is not None and run.deployed.source not in run.taking_part
    return not status.settled or bool(status.edited) or own != run.deployed.digest or missed
