"""The collection's rehearsal, guards and verification, joined as `install` joins them but without Ansible."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from pathlib import Path

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import releases, slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy.keeping import Keeper, lift_fences
from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import losses
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.outcome import Outcome
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.rehearsal import Script, rehearse
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm import configured
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Client, Live
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.saved_state import SavedState
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.controller import still_old
from ansible_collections.slurmwright.cluster.plugins.module_utils._trial.trial import trial_start
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._change import effects
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._change.effects import Effect
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._change.plan import Plan, compare
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan import (
    grace,
    keeping,
    policy,
    preemption,
    proof,
    stakes,
)
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.preemption import Rules

_LOG = Path("/var/log/slurm/slurmctld.log")


@dataclass
class Verdict:
    old: slurm_conf.SlurmConf
    new: slurm_conf.SlurmConf
    files: dict[str, str]
    plan: Plan
    outcome: Outcome = field(default_factory=Outcome)
    refusals: list[tuple[str, str]] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    rejected: str = ""


def judge_change(old: dict[str, str], new: dict[str, str], release: str) -> Verdict:
    version, absent = releases.parse(release), old.keys() - new.keys()
    verdict = Verdict(slurm_conf.read(old), slurm_conf.read(new), new, compare(old, new, version))
    before, after, plan = verdict.old, verdict.new, verdict.plan
    renaming = before.get("ClusterName") != after.get("ClusterName")
    if failures := errors(trial_start(new, absent=absent, installing=True, renaming=renaming).findings):
        verdict.rejected = failures[0].message
        return verdict

    live = Client().look()
    outcome = verdict.outcome = rehearse(Script(old, new, absent), "/etc/slurm", Client())
    if outcome.skipped or outcome.unseen:
        raise RuntimeError(f"Not rehearsed: {outcome.skipped or outcome.unseen}")
    plan.hazards = [each for each in plan.hazards if not each.is_in_force(live.settings)]
    findings = stakes.of_hazards(plan.hazards, live)
    unlisted = stakes.of_live_partitions(live, [before, after])
    plan.hazards += unlisted
    findings += [stakes.live_partition_refusal(each, live) for each in unlisted]
    findings += stakes.judge(outcome, live, after, plan.hazards)
    policies = (policy.Policy.of(before, None, False, live.partitions), policy.Policy.of(after, None, False))
    findings += stakes.stranded(policy.stranded(live.jobs, *policies, outcome.open_ended))
    findings += stakes.lost(dict(grace.withdrawn(live, after)))
    findings += preemption.refusals(live.jobs, Rules.live(live, None), Rules.typed(after, None))
    verdict.refusals = [(each.rule, each.message) for each in errors(findings)]

    keep = keeping.going_forward([before], after, live, ())
    verdict.named = [*plan.sentences, *stakes.edit_lines(outcome), *keeping.edit_lines(keep, live, before)]
    if keeping.overrides_files(after, live, outcome):
        plan.effects |= effects.CONTROLLER
    return verdict


def apply_change(verdict: Verdict, daemons) -> list[str]:
    client, takes, expected = Client(), verdict.plan.effects, verdict.outcome.expected
    before, since, offset = client.look(), time.time(), _LOG.stat().st_size
    keep = keeping.going_forward([verdict.old], verdict.new, before, verdict.outcome.lifted)
    keeper = Keeper(keep, {}, lambda: None)

    def start_again() -> None:
        daemons.stop_controller()
        if "keeppartinfo" in verdict.new.options("ReconfigFlags"):
            SavedState.of(verdict.new).forget_partitions()
        daemons.start_controller()
        configured.mend(client, expected)

    keeper.protect(client)
    if Effect.STOP_FIRST in takes:
        daemons.stop_controller()
    daemons.write(verdict.files)
    if Effect.STOP_FIRST in takes:
        daemons.restart_nodes()
    if Effect.RESTART_CONTROLLER in takes:
        start_again()
    else:
        daemons.reconfigure()
        if still_old(client, expected):
            start_again()
    keeper.reinstate(client)
    if Effect.STOP_FIRST not in takes and takes & {Effect.RESTART_NODES, Effect.RESTART_CONTROLLER}:
        daemons.restart_nodes()
    daemons.wait_for_nodes()
    keeper.finish(client)
    lift_fences(client)

    causes = losses.causes(_LOG.read_bytes()[offset:].decode(errors="replace"))
    after: Live = client.look(ended=True)
    findings = [
        *proof.lost(before, after, causes, time.time() - since, verdict.outcome, verdict.plan.hazards),
        *proof.not_applied(configured.await_expected(client, expected, 20)),
    ]
    return [each.message for each in findings]
