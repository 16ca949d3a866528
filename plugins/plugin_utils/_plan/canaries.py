"""Which hosts try a job's whole path before and after a change, and what their findings mean."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ...module_utils._canary.canary import LAUNCH, SUBMISSION, Baseline, Canary
from ...module_utils._canary.scripts import CONTEXTS, HEALTH
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._findings import Finding, Rule, Severity
from ...module_utils._steps.verifying import Verified
from ...module_utils._store.files import HOOKS, SERVED
from .._change.effects import Effect
from .._database.service import uses_slurmdbd
from .._describe.faults import Faults, hostlist
from .._run.run import Run
from .._run.visits import UNKNOWN

SCRIPT_FAILS = Rule(
    "script-fails",
    "error",
    "A prolog, task prolog, epilog or health check fails on a node where the present one does not.",
    "One node of each kind runs the staged scripts before any host switches, for a job that the controller "
    "does not know. Ignore this rule for a script that works only for real jobs.",
)
CANARY_FAILED = Rule(
    "canary-failed",
    "error",
    "After a change, a job cannot be submitted or a task cannot be launched where it could before.",
    "The change is undone. A refusal by the site's policy is no failure. What failed before the change too "
    "is a warning.",
)
JOB_SUBMIT_THROWS = Rule(
    "job-submit-throws",
    "error",
    "job_submit.lua throws an error for a plain job.",
    "Slurm logs it and accepts the job, so the site's policy is off. A change to the script is undone.",
)
DATABASE_CUT_OFF = Rule(
    "database-cut-off",
    "error",
    "After a change, the controller's host can no longer talk to slurmdbd.",
    "No job would be recorded, and no account or limit would reach the controller. The change is undone. "
    "AccountingStoragePass names a munge socket, and is not the database's password.",
)

TRIES = 3
"""The nodes of a kind that are tried until Slurm reaches one."""
_DOING = {SUBMISSION: "sbatch", LAUNCH: "srun"}


def choose(run: Run) -> list[str]:
    return one_of_each_kind(run, run.taking_part) if run.plan.changes else []


def one_of_each_kind(run: Run, hosts: Iterable[str]) -> list[str]:
    """An idle one if there is any."""
    live, node_of = run.deployed.live, run.target.bundle.node_of
    idle = {name for name, node in live.nodes.items() if "IDLE" in node.flags} if live else set()
    kinds: dict[object, str] = {}
    for host in sorted(hosts, key=lambda host: node_of.get(host) not in idle):
        own, daemons = run.cluster.hosts[host], run.target.assignments[host].daemons
        if host not in run.plan.already_down and node_of.get(host) not in run.target.conf.out_of_service:
            build = (own.survey.platform, own.installed["version"])
            kind = (run.target.assignments[host].meta["identity"], build, bool(own.facts["slurm_gpus"]))
            if daemons != ["slurmdbd"]:
                kinds.setdefault((kind, _is_running(run, host)), host)
    return list(kinds.values())


def kinds_left_to_slurm(run: Run) -> list[list[str]]:
    live, bundle, kinds = run.deployed.live, run.target.bundle, dict[object, list[str]]()
    nodes = (
        {host: live.nodes.get(bundle.node_of.get(host, "")) for host in sorted(run.carried)} if live else {}
    )
    sound = {host: node for host, node in nodes.items() if node and node.healthy and node.heard_from}
    for host in sorted(sound, key=lambda host: "IDLE" not in sound[host].flags) if run.plan.changes else ():
        if not run.deployed.visits.get(host, UNKNOWN).missed:
            own = run.target.assignments[host].meta["identity"]
            kinds.setdefault((own, sound[host].version, bool(bundle.measured[host].gpus)), []).append(host)
    return list(kinds.values())


def untried(run: Run, host: str, cause: str) -> Iterator[Finding]:
    """For a kind of node on which Slurm launches no task of ours."""
    scripts = (each.file == SERVED or each.file.startswith(f"{HOOKS}/") for each in run.plan.changes)
    if run.mode != "rollback" and (
        any(scripts) or _programs(run.target.conf) != _programs(run.deployed.confs[0])
    ):
        message = f"The new scripts cannot be tried through Slurm, as srun {cause}."
        yield SCRIPT_FAILS.finding(message, "Run with -e slurm_visit=all.", host=host)


def going_first(run: Run) -> list[str]:
    """The canaries that load new files before any other host has them, where a node can do so alone."""
    plan = run.plan
    together = plan.effects & {Effect.STOP_FIRST, Effect.EVERYWHERE} or any(
        each.redefines_nodes for each in plan.changes
    )
    if run.change.restoring or together or not any(each.is_for_nodes for each in plan.changes):
        return []

    def can(host: str) -> bool:
        own, shared = run.target.assignments[host], run.cluster.hosts[host].survey.existing.shared
        return own.daemons == ["slurmd"] and not (own.fetch or shared) and _is_running(run, host)

    return [host for host in run.change.canaries if host in run.taking_part and can(host)]


def _is_running(run: Run, host: str) -> bool:
    """Whether there is anything to compare with."""
    if host in run.carried:
        return True
    status, live = run.status[host], run.deployed.live
    if "slurmd" in run.target.assignments[host].services:
        return (
            live is not None and "slurmd" in status.running and run.target.bundle.node_of[host] in live.nodes
        )
    authenticates = run.target.assignments[host].services[0] in status.running
    return live is not None and authenticates and bool(status.files or status.fetched)


def orders(run: Run, *, switched: bool) -> Iterator[tuple[str, Canary]]:
    """Beside the chosen hosts, every node tries a health check of its own that has changed."""
    paths = () if switched else _programs(run.target.conf).get(HEALTH, ())
    named_anew = not run.deployed.confs or _programs(run.deployed.confs[0]).get(HEALTH) != paths
    for host in run.taking_part:
        own = run.target.assignments[host]
        if host in run.change.canaries:
            yield host, order(run, host, switched=switched)
        elif paths and "slurmd" in own.services and host not in run.plan.already_down:
            renewed = any(own.fingerprints.get(path) != run.status[host].files.get(path) for path in paths)
            if named_anew or renewed:
                yield host, order(run, host, switched=switched, whole=False)


def order(run: Run, host: str, *, switched: bool, whole: bool = True) -> Canary:
    conf, services = run.target.conf, run.target.assignments[host].services
    new = _programs(conf)
    old = _programs(run.deployed.confs[0]) if run.deployed.confs and not switched else {}
    return replace(
        of_host(run, conf, run.target.bundle.node_of[host] if "slurmd" in services else "", services),
        whole=whole,
        running=_is_running(run, host),
        old={key: old[key] for key in old if whole or key == HEALTH},
        new={key: new[key] for key in new if whole or key == HEALTH},
        tried=run.change.tried_scripts.get(host) if switched and not run.change.restoring else None,
    )


def of_host(run: Run, conf: SlurmConf, node: str, services: Iterable[str]) -> Canary:
    """A job's whole path, on a host that runs with these files."""
    return Canary(
        node=node,
        whole=True,
        running=True,
        old={},
        new=_programs(conf),
        tried=None,
        user=user(run, services),
        slurm_user=conf.get("SlurmUser", "root"),
        environment={
            "SLURM_CLUSTER_NAME": conf.get("ClusterName"),
            "SLURM_JOB_PARTITION": next(iter(conf.partitions), ""),
        },
    )


def user(run: Run, services: Iterable[str] = ()) -> str:
    """An epilog may well end all processes of the job's user."""
    shielded = run.cluster.slurm_user in ("root", "0") or {"slurmctld", "slurmdbd"} & {*services}
    return "nobody" if shielded else run.cluster.slurm_user


def _programs(conf: SlurmConf) -> dict[str, list[str]]:
    settings = conf.settings
    return {key: paths for key in CONTEXTS if (paths := list(filter(None, settings.get(key, ()))))}


def judge_staged(run: Run, results: Mapping[str, Baseline]) -> list[Finding]:
    faults = Faults()
    for host, tried in results.items():
        run.change.worked[host], run.change.tried_scripts[host] = tried.before, tried.staged
        for key, fault in tried.staged.items():
            was = tried.before.get(key)
            # The files of a rollback have been in force.
            if fault and fault != was and not (was and key == HEALTH) and run.mode != "rollback":
                fix = f"Correct it. If it needs a real job, add {SCRIPT_FAILS.name} to slurm_ignore_rules."
                faults.report(SCRIPT_FAILS, f"The new {key} {fault}.", fix, host)
    return faults.findings()


def judge(run: Run, results: Mapping[str, Mapping[str, str]]) -> list[Finding]:
    """A host that had nothing to compare with is excused by any other on which the same part failed."""
    faults, broken = Faults(), {part for each in run.change.worked.values() for part in each if each[part]}
    for host, tried in results.items():
        before = run.change.worked.get(host, {})
        for part, fault in ((part, fault) for part, fault in tried.items() if fault):
            known = before.get(part) if part in before else part in broken
            # The task cannot run where a script fails that was let through.
            accepted = any(run.change.tried_scripts.get(host, {}).values()) and part != SUBMISSION
            severity: Severity = "warning" if known or accepted else "error"
            message = f"{_DOING.get(part, f'The {part}')} {fault}.{' It failed before too.' * bool(known)}"
            rule = CANARY_FAILED if part in _DOING else SCRIPT_FAILS
            faults.report(rule, message, "Correct what it names.", host, severity=severity)
    return faults.findings()


def launch_lines(results: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    of_nodes = {host: tried for host, tried in results.items() if tried.keys() - {SUBMISSION}}
    if launched := [host for host, tried in of_nodes.items() if tried.get(LAUNCH) == ""]:
        yield f"a canary task has run on {hostlist(launched)}"
    if spared := [host for host, tried in of_nodes.items() if LAUNCH not in tried]:
        yield f"no canary task was launched on {hostlist(spared)}, whose prolog or state prevents it"


def judge_controller(run: Run, reply: Verified) -> Iterator[Finding]:
    if thrown := reply.lua_error:
        name, old = "job_submit.lua", run.deployed.loaded() if run.deployed.confs else {}
        same = old.get(name) == run.deployed.beside(run.target.bundle.config).get(name)
        used = same and run.deployed.confs[0].get("JobSubmitPlugins") == run.target.conf.get(
            "JobSubmitPlugins"
        )
        message = f"It throws an error, so Slurm lets every such job through: {thrown}."
        severity: Severity = "warning" if used else "error"
        if not run.change.restoring:
            yield JOB_SUBMIT_THROWS.finding(message, "Correct the script.", file=name, severity=severity)
    if trouble := reply.database_trouble:
        fix = (
            "Correct the AccountingStorage keys. The database's password belongs in slurm_database_password."
        )
        yield DATABASE_CUT_OFF.finding(f"slurmdbd cannot be asked any more: {trouble}.", fix)


def needs_database(run: Run) -> bool:
    """Whether the controller has been using a slurmdbd that is known to answer, and is to go on so."""
    confs = (*run.deployed.confs[:1], run.target.conf)
    return (
        len(confs) > 1
        and all(map(uses_slurmdbd, confs))
        and (not run.accounting or run.accounting.found is not None)
    )
