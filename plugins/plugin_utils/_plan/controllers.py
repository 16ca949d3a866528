"""Which controllers a run stops, starts or reconfigures, and what each is told."""

from __future__ import annotations

from ...module_utils._config import releases, slurm_conf
from ...module_utils._config.hostlist import fold_sorted
from ...module_utils._config.values import leading_integer
from ...module_utils._findings import Finding, Rule
from ...module_utils._host.services import DAEMONS
from ...module_utils._steps.controller import Care, How, StartController, StateMove, StopController
from .._change.effects import BOTH, Effect
from .._checks import state_guards
from .._database import connection
from .._describe.render import ignored_rules
from .._run.run import Run
from . import health, keys, rehearsing

OUTLASTS = Rule(
    "restart-outlasts-timeout",
    "error",
    "Configless nodes could be out of the controller's reach for longer than SlurmdTimeout.",
    "After a change of SlurmdPort or SlurmUser, they restart only once slurmctld is back, and in Ansible's "
    "own time. Slurm ends the jobs of a node that is silent for longer than SlurmdTimeout.",
)
_MANY = 5


def taking_part(run: Run) -> list[str]:
    """Those that take part and are to run slurmctld, the primary first."""
    taking_part = set(run.taking_part)
    return [host for host in run.every_controller if host in taking_part and not _retires(run, host)]


def _retires(run: Run, host: str) -> bool:
    return "slurmctld" not in run.target.assignments[host].services


def lead(run: Run) -> str:
    """The controller that takes part and is to be in charge, if there is one."""
    hosts, order = taking_part(run), run.every_controller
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
    leaving = [host for host in run.every_controller if host in run.taking_part and _retires(run, host)]
    if run.former:  # In the order of the files that they have.
        hosts += sorted(leaving, key=lambda host: _rank(run, host))
    # Backups first, or they would take over.
    return {
        host: StopController(care(run), _state_move(run) if host == hosts[0] else None, host in leaving)
        for host in reversed(hosts)
    }


def switching_ahead(run: Run) -> list[str]:
    """The nodes that switch before slurmctld stops, if they are so many that it would be away for long."""
    plan, deployed = run.plan, run.deployed
    if Effect.STOP_FIRST not in plan.effects or run.change.restoring or run.former or run.restoring_from:
        return []
    # It is restarted on the files that it has, and would drain a node that registers with less.
    as_it_runs = (
        deployed.live and deployed.history and deployed.settled and not is_behind(run, deployed.source)
    )
    if not as_it_runs or deployed.acting != deployed.source or lead(run) != deployed.acting:
        return []
    if health.reshaped(run) or plan.touches("gres.conf"):
        return []
    hosts = [
        host
        for host in run.taking_part
        if DAEMONS.keys() & run.target.assignments[host].services == {"slurmd"}
        and not run.cluster.hosts[host].survey.existing.shared
    ]
    return hosts if len(hosts) >= _MANY else []


def outlasting_timeout(run: Run, seconds: float) -> list[Finding]:
    """`seconds` is what one task on all hosts has taken. Restarting them may take twice that."""
    new, old, live = run.target.conf, run.deployed.conf, run.deployed.live
    limit = leading_integer(new.get("SlurmdTimeout", "300"))
    if not (old and live and live.jobs and 0 < limit < 2 * seconds) or run.change.restoring:
        return []
    cut_off = any(old.get(key) != new.get(key) for key in ("SlurmdPort", "SlurmUser"))
    if not (cut_off and any(run.target.assignments[host].fetch for host in run.taking_part)):
        return []
    message = f"One task on all hosts took {seconds:.0f} s, and SlurmdTimeout is {limit} s."
    fix = f"Raise SlurmdTimeout to {3 * seconds:.0f} or more with this change, or raise Ansible's forks."
    return [OUTLASTS.finding(message, fix)]


def _rank(run: Run, host: str) -> int:
    names = [each.name for conf in run.deployed.confs[:1] for each in conf.controllers]
    own = run.cluster.hosts[host].network["hostname"]
    return names.index(own) if own in names else len(names)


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
    steps = {host: StartController("revive", care(run)) for host in stranded if not _retires(run, host)}
    for host in hosts:
        # A backup in standby takes no part in a reconfigure, and loses nothing by a restart.
        gentle = host == hosts[0] == acting and Effect.RESTART_CONTROLLER not in effects
        how: How = "reconfigure" if gentle else "restart"
        leads = host == lead(run)
        steps[host] = StartController(
            how=how if effects & BOTH or is_behind(run, host) else "nothing",
            care=care(run) if leads else Care(),
            position=position(run, host),
            elsewhere=acting not in ("", host, *run.change.stopped),
            reexecutes=reexecutes(run, host),
            move=_state_move(run) if host == hosts[0] else None,
            forget_partitions=leads and "keeppartinfo" in conf.options("ReconfigFlags"),
            forget_id_in=conf.get("StateSaveLocation", "/var/spool") * connection.changes_database(run),
            forget_usage=host == hosts[0] and database_is_empty,
            push=position(run, host) == 0
            and (bool(run.deployed.unvisited_nodes(conf)) or _old_gres_would_stay(run, host)),
            watch=fold_sorted(run.change.watched.values()) if leads else "",
        )
    return {host: steps[host] for host in run.every_controller if host in steps}


def _old_gres_would_stay(run: Run, host: str) -> bool:
    """A restarted slurmctld keeps the devices of a node's first registration, which precedes its reload."""
    early = Effect.STOP_FIRST in run.plan.effects
    return run.plan.touches("gres.conf") and bool(run.deployed.live) and not early and reexecutes(run, host)


def position(run: Run, host: str) -> int:
    names = [controller.name for controller in run.target.conf.controllers]
    own = run.cluster.hosts[host].network["hostname"]
    return names.index(own) if own in names else run.every_controller.index(host)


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
    if keys.must_restart(run, host):
        return True
    if host in run.plan.differing:
        return bool(run.plan.differing[host])
    status = run.status[host]
    on_disk = status.files.get(f"{run.cluster.config_dir}/slurm.conf", "").partition(":")[0]
    own = on_disk or status.fetched.get("slurm.conf")
    if run.stale(host):
        return True
    if host == run.deployed.source:
        return not status.settled and not run.deployed.journal
    missed = status.identity != run.target.assignments[host].meta["identity"] and not run.plan.changes
    missed = missed and run.deployed.current is not None and run.deployed.source not in run.taking_part
    return not status.settled or bool(status.edited) or own != run.deployed.digest or missed
