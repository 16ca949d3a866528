"""Which controllers a run stops, starts or reconfigures, and what each is told."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._config import releases, slurm_conf
from .._change.effects import BOTH, Effect
from .._checks import state_guards
from .._database import connection
from .._describe.render import ignored_rules
from .._plan import rehearsing
from .._run.run import Orders, Run, same


def taking_part(run: Run) -> list[str]:
    """Those that take part and are to run slurmctld, the primary first."""
    taking_part, assignments = set(run.taking_part), run.aim.assignments
    return [
        host for host in run.controllers if host in taking_part and "slurmctld" in assignments[host].services
    ]


def lead(run: Run) -> str:
    """The controller that takes part and is to be in charge, if there is one."""
    hosts, order = taking_part(run), run.controllers
    return hosts[0] if hosts and (not run.acting or order.index(hosts[0]) <= order.index(run.acting)) else ""


def reloads(run: Run) -> bool:
    host = lead(run)
    return bool(host) and (host != run.acting or bool(run.plan.effects & BOTH) or is_behind(run, host))


def stop(run: Run) -> Orders:
    # Backups first, or they would take over.
    stopping = taking_part(run)[::-1] if Effect.STOP_FIRST in run.plan.effects else []
    hosts, run.disturbed = taking_part(run), True
    request = of_reload(run) if stopping else {}
    requests = {
        host: {**request, "state": _state_move(run) if host == hosts[0] else None} for host in stopping
    }
    run.stopped += [host for host in requests if host not in run.stopped]
    return Orders("stop", requests)


def of_reload(run: Run) -> dict[str, Any]:
    """What any step needs that may stop, start or reconfigure the controller in charge."""
    ignored = ignored_rules(run.cluster)
    starting_afresh = not ignored.isdisjoint(each.name for each in state_guards.OF_A_START)
    return {
        "keep": rehearsing.keep(run),
        "must_save": state_guards.STATE_UNSAVABLE.name not in ignored,
        "needs_state": run.deployed.has_state and not starting_afresh,
        "expected": run.rehearsal.expected if run.rehearsal and run.reloads and not run.restoring else {},
    }


def start(run: Run, database_is_empty: bool) -> Orders:
    forgetting = connection.changes_database(run)
    hosts, effects = taking_part(run), run.plan.effects
    requests: dict[str, Mapping[str, Any]] = {}
    for host in hosts:
        # A backup in standby takes no part in a reconfigure, and loses nothing by a restart.
        gentle = host == hosts[0] == run.acting and Effect.RESTART_CONTROLLER not in effects
        how = "restart" if not gentle else "reconfigure"
        if not effects & BOTH and not is_behind(run, host):
            how = "nothing"
        leads = host == lead(run)
        requests[host] = {
            **(of_reload(run) if leads else {"keep": None, "needs_state": False, "expected": {}}),
            "elsewhere": run.acting not in ("", host, *run.stopped),
            "forget_partitions": leads and "keeppartinfo" in run.aim.conf.options("ReconfigFlags"),
            "how": how,
            "position": _position(run, host),
            "reexecutes": reexecutes(run, host),
            "state": _state_move(run) if host == hosts[0] else None,
            "forget_id_in": run.aim.conf.get("StateSaveLocation", "/var/spool") if forgetting else "",
            "forget_usage": host == hosts[0] and database_is_empty,
            "push": _position(run, host) == 0 and bool(run.deployed.unvisited_nodes(run.aim.conf)),
        }
    return revive(run, requests)


def revive(run: Run, requests: Mapping[str, Mapping[str, Any]]) -> Orders:
    """Also start a controller that the run has stopped and then had to leave out, on the files it has."""
    stranded = [host for host in run.stopped if host not in requests and host not in run.silent]
    request = {**of_reload(run), "how": "revive"} if stranded else {}
    ordered = {**same(request, stranded), **requests}
    return Orders("start", {host: ordered[host] for host in run.controllers if host in ordered})


def _position(run: Run, host: str) -> int:
    names = [controller.name for controller in run.aim.conf.controllers]
    own = run.cluster.hosts[host].facts["slurm_address"]["hostname"]
    return names.index(own) if own in names else run.controllers.index(host)


def _state_move(run: Run) -> tuple[str, str, str] | None:
    """Where the saved state is, where it must be, and under which name, if either has changed."""

    def state_of(conf: slurm_conf.SlurmConf) -> tuple[str, str]:
        return conf.get("StateSaveLocation", "/var/spool"), conf.get("ClusterName")

    new = state_of(run.aim.conf)
    if Effect.STOP_FIRST not in run.plan.effects:
        return None
    earlier = [run.attempted] if run.restoring else run.deployed.baselines()[::-1]
    olds = (state_of(slurm_conf.read(files)) for files in earlier)
    old = next((each for each in olds if each != new), None)
    return old and (old[0], new[0], new[1] if new[1] != old[1] else "")


def reexecutes(run: Run, host: str) -> bool:
    version = run.cluster.hosts[host].facts["slurm_installed"]["version"] or run.version
    return releases.parse(version) >= (23, 11)


def is_behind(run: Run, host: str) -> bool:
    """Its daemon may have loaded other files than the controller's, so the plan does not hold for it."""
    if host in run.found_differing:
        return bool(run.found_differing[host])
    status = run.status[host]
    own = status.files.get(f"{run.cluster.config_dir}/slurm.conf", "").partition(":")[
        0
    ] or status.fetched.get("slurm.conf")
    if host == run.source:
        return not status.settled and not run.deployed.journal
    missed = status.identity != run.aim.assignments[host].meta["identity"] and not run.plan.changes
    missed = missed and run.deployed.current is not None and run.source not in run.taking_part
    return not status.settled or bool(status.edited) or own != run.deployed.digest or missed
