"""How a run ends when something breaks at each of its steps in turn."""

from dataclasses import replace

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import expand
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import (
    DRAIN_REASON,
    Job,
    NodeStatus,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.holding import Held
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Failure, Left
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.verifying import Verified
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine import courier
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows import install, report
from tests import playing
from tests.benchmarks import rehearsal, site

CHANGE = {"slurm_conf": {"SlurmdPort": 6828}}


class Hosts(rehearsal.Hosts):
    """They note the controller's steps, and give its replies in `faults` in place of the real ones."""

    def __init__(self, members):
        super().__init__(members)
        self.steps, self.orders, self.faults, self.stopped = [], {}, {}, False

    def take(self, host, step, context):
        name, fault = rehearsal.name_of(step), None
        if host == site.CONTROLLER:
            self.steps.append(name)
            self.orders[name] = step
            fault = (self.faults.get(name) or [None]).pop(0)
            self.stopped = (self.stopped or name == "stop_controller") and name != "start_controller"
        if isinstance(fault, Exception):
            raise fault
        given = Answer(failure=fault) if isinstance(fault, Failure) else Answer(fault)
        answer = given if fault else super().take(host, step, context)
        if context.disturbed:
            meta = self.current[host].meta
            running = [name for name in meta["services"] if name != "slurmctld" or not self.stopped]
            answer.left = Left(meta["identity"], running, {})
        return answer


@pytest.fixture
def cluster():
    played = rehearsal.Rehearsal(site.nodes(100), Hosts)
    played.play()
    played.hosts.steps.clear()
    return played


def test_a_run_without_a_change_rehearses_nothing(cluster):
    cluster.play()
    assert "try_files" not in cluster.hosts.steps

    cluster.play("preflight")
    assert cluster.hosts.orders["try_files"].script is None


@pytest.mark.parametrize("step", ["stop", "switch", "start", "reload", "verify"])
def test_a_fault_on_the_control_node_still_restores_and_unlocks(cluster, monkeypatch, step):
    real, before = getattr(install, step), cluster.hosts.current[site.CONTROLLER].fingerprints

    def once(*arguments):
        monkeypatch.setattr(install, step, real)
        yield from real(*arguments)
        raise KeyError("a secret")

    monkeypatch.setattr(install, step, once)

    run = cluster.play(**CHANGE)

    (finding,), lines = run.all_findings, report.closing_lines(run)
    assert "a fault on the control node: KeyError in once" in finding.message
    assert "a secret" not in "".join([str(finding), *lines])
    assert lines[-1].startswith("The previous files are back in place and verified.")
    assert cluster.hosts.current[site.CONTROLLER].fingerprints == before
    assert cluster.hosts.steps[-1] == "release_lock"


@pytest.mark.parametrize(
    "step", ["stage", "hold", "stop_controller", "switch", "start_controller", "verify", "release"]
)
def test_a_run_without_its_lock_takes_no_further_step(cluster, step):
    cluster.hosts.faults[step] = [Failure("this run has lost its lock", lock_lost=True)]

    run = cluster.play(**CHANGE)

    assert run.failed
    assert cluster.hosts.steps[cluster.hosts.steps.index(step) + 1 :] == ["release_lock"]
    assert "has lost its lock" in report.closing_lines(run)[-1]


def test_a_controller_that_can_store_nothing_is_started_again(cluster):
    full = Failure("No space left on device")
    cluster.hosts.faults.update(switch=[full], stage=[None, full])

    lines = report.closing_lines(cluster.play(**CHANGE))

    assert f"{site.CONTROLLER} left with the previous files, slurmctld running." in lines
    assert "NOT sound" in lines[-1]


def test_a_controller_that_stays_away_is_reported_as_last_seen(cluster, monkeypatch):
    monkeypatch.setattr(courier, "_RETRY_PAUSE", 0.1)
    away = [playing.Unreachable("No route to host")] * 100
    cluster.hosts.faults.update(switch=away, stage=[None, *away], confirm_lock=away, release_lock=away)

    lines = report.closing_lines(cluster.play(**CHANGE, slurm_timeout=1))

    assert f"{site.CONTROLLER} unreachable, last seen with the previous files, slurmctld STOPPED." in lines
    assert lines[-2].endswith("left with the new files, slurmd running.")
    assert "Nothing was restored" in lines[-1]


def test_the_munge_key_stays_while_a_dynamic_node_has_a_job(cluster):
    live = cluster.hosts.live(site.CONTROLLER)
    live.nodes["dyn1"] = NodeStatus("dyn1", "MIXED+DYNAMIC_NORM", True)
    live.jobs.append(Job("9999", "bob", "RUNNING", "batch", "dyn1"))
    cluster.hosts.live = lambda host: live

    (finding,) = cluster.play(slurm_munge_key_id="second").all_findings

    assert finding.rule == "key-misses-nodes"
    assert "At stake: job 9999 (bob, running)." in finding.message


@pytest.mark.parametrize(
    ("faults", "left"), [([], "dyn1"), ([Failure("it died")], "")], ids=["done", "restored"]
)
def test_an_idle_dynamic_node_is_resumed_only_if_its_key_is_still_good(cluster, faults, left):
    live = cluster.hosts.live(site.CONTROLLER)
    live.nodes["dyn1"] = NodeStatus("dyn1", "IDLE+DYNAMIC_NORM", True)
    cluster.hosts.live = lambda host: live
    cluster.hosts.faults.update(start_controller=faults)

    cluster.play(slurm_munge_key_id="second")

    assert (cluster.hosts.orders["hold"].drain, cluster.hosts.orders["release"].old_key) == ("dyn1", left)


def test_a_restore_mends_a_node_that_the_run_itself_had_drained(cluster):
    live = cluster.hosts.live(site.CONTROLLER)
    drained = {
        "n000001": NodeStatus("n000001", "IDLE+DRAIN", True, DRAIN_REASON),
        "n000002": NodeStatus("n000002", "IDLE+DRAIN", True, "a fan"),
    }
    held = Held(live=replace(live, nodes={**live.nodes, **drained}))
    cluster.hosts.faults.update(hold=[held], start_controller=[Failure("it died")])

    cluster.play(**CHANGE)

    assert drained.keys() & expand(cluster.hosts.orders["verify"].mend) == {"n000001"}


def test_a_job_that_the_restore_costs_is_named_and_nothing_is_called_verified(cluster):
    hosts, newcomer = cluster.hosts, Job("9999", "bob", "RUNNING", "fresh", "n000001")
    seen = hosts.live(site.CONTROLLER)
    hosts.faults.update(
        start_controller=[Failure("slurmctld refused the new files")],
        confirm_lock=[replace(seen, jobs=[*seen.jobs, newcomer])],
        verify=[Verified(replace(seen, jobs=[*seen.jobs, newcomer._replace(state="NODE_FAIL", nodes="")]))],
    )

    run = cluster.play(**CHANGE)

    assert "The change has cost job 9999 (bob, running)." in run.all_findings[1].message
    assert "verified" not in report.closing_lines(run)[-1]
