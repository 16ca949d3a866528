"""How a run ends when something breaks at each of its steps in turn."""

import base64

import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows import conductor, report
from tests.benchmarks import rehearsal, site

CHANGE = {"slurm_conf": {"SlurmdPort": 6828}}
DISTURBING = ["stop", "switch", "start", "reload", "verify"]


class Hosts(rehearsal.Hosts):
    """They note their steps, and give the controller's answers in `faults` in place of the real ones."""

    def __init__(self, members):
        super().__init__(members)
        self.steps, self.faults, self.stopped = [], {}, False
        for step in ("stage", "hold", *DISTURBING, "release", "settle", "unlock", "examine"):
            setattr(self, step, self._noting(step, getattr(self, step)))

    def _noting(self, step, answer):
        def noting(host, order):
            if host != site.CONTROLLER or (step == "verify" and "awaited" not in order):
                reply = answer(host, order)
            else:
                self.steps.append(step)
                self.last_order = order
                faults = self.faults.get(step)
                reply = (faults and faults.pop(0)) or answer(host, order)
                self.stopped = (self.stopped or step == "stop") and step != "start"
            if order.get("disturbed") and not reply.get("unreachable"):
                meta = self.current[host].meta
                running = [name for name in meta["services"] if name != "slurmctld" or not self.stopped]
                reply = {**reply, "left": {"identity": meta["identity"], "running": running}}
            return reply

        return noting


@pytest.fixture
def cluster(tmp_path):
    played = rehearsal.Rehearsal(tmp_path, site.nodes(100), Hosts)
    played.play()
    played.hosts.steps.clear()
    return played


def test_a_run_without_a_change_rehearses_nothing(cluster):
    cluster.play()
    assert "examine" not in cluster.hosts.steps

    cluster.play("preflight")
    assert cluster.hosts.last_order["script"] is None


@pytest.mark.parametrize("step", DISTURBING)
def test_a_fault_on_the_control_node_still_restores_and_unlocks(cluster, monkeypatch, step):
    real, before = conductor._AFTER[step], cluster.hosts.current[site.CONTROLLER].fingerprints

    def once(run, replies):
        monkeypatch.setitem(conductor._AFTER, step, real)
        raise KeyError("a secret")

    monkeypatch.setitem(conductor._AFTER, step, once)

    lines = report.closing_lines(cluster.play(**CHANGE))

    assert "a fault on the control node: KeyError in once" in lines[0]
    assert "a secret" not in "".join(lines)
    assert lines[-1].endswith("The previous files are back in place and verified.")
    assert cluster.hosts.current[site.CONTROLLER].fingerprints == before
    assert cluster.hosts.steps[-1] == "unlock"


@pytest.mark.parametrize("step", ["stage", "hold", *DISTURBING[:3], "verify", "release"])
def test_a_run_without_its_lock_takes_no_further_step(cluster, step):
    cluster.hosts.faults[step] = [{"error": "this run has lost its lock", "lock_lost": True}]

    run = cluster.play(**CHANGE)

    assert run.failed
    assert cluster.hosts.steps[cluster.hosts.steps.index(step) + 1 :] == ["unlock"]
    assert "has lost its lock" in report.closing_lines(run)[-1]


def test_a_controller_that_can_store_nothing_is_started_again(cluster):
    full = {"error": "No space left on device"}
    cluster.hosts.faults.update(switch=[full], stage=[None, full])

    lines = report.closing_lines(cluster.play(**CHANGE))

    assert f"bench: {site.CONTROLLER} left with the previous files, slurmctld running." in lines
    assert "NOT sound" in lines[-1]


def test_a_controller_that_stays_away_is_reported_as_last_seen(cluster):
    away = {"unreachable": True, "error": "No route to host"}
    cluster.hosts.faults.update(switch=[away], stage=[None, away], hold=[None, away], unlock=[away])

    lines = report.closing_lines(cluster.play(**CHANGE))

    assert (
        f"bench: {site.CONTROLLER} unreachable, last seen with the previous files, slurmctld STOPPED."
        in lines
    )
    assert lines[-2].endswith("left with the new files, slurmd running.")
    assert "Nothing was restored" in lines[-1]


def test_no_key_lies_readable_in_the_temporary_folder(cluster):
    key = cluster.hosts.current[site.CONTROLLER].key
    cluster.mailbox.save(cluster.play(**CHANGE))
    cluster.mailbox.post("stage", {"n1": {"key": key}}, {})

    stored = b"".join(path.read_bytes() for path in cluster.folder.rglob("*") if path.is_file())

    assert cluster.mailbox.order("stage", "n1")["key"] == key
    assert key.encode() not in stored
    assert base64.b64decode(key) not in stored


def test_the_munge_key_stays_while_a_dynamic_node_has_a_job(cluster):
    real = cluster.hosts.read

    def read(host, order):
        reply = real(host, order)
        reply["live"]["nodes"].append(("dyn1", "MIXED+DYNAMIC_NORM", True))
        reply["live"]["jobs"].append(("9999", "bob", "RUNNING", "batch", "dyn1"))
        return reply

    cluster.hosts.read = read

    (finding,) = cluster.play(slurm_munge_key_id="second").all_findings

    assert finding.rule == "key-misses-nodes"
    assert "At stake: job 9999 (bob, running)." in finding.message


def test_a_job_that_the_restore_costs_is_named_and_nothing_is_called_verified(cluster):
    hosts, newcomer = cluster.hosts, ("9999", "bob", "RUNNING", "fresh", "n000001")
    seen = rehearsal.Hosts.verify(hosts, site.CONTROLLER, {})
    hosts.faults.update(
        start=[{"error": "slurmctld refused the new files"}],
        hold=[None, {**seen, "jobs": [*seen["jobs"], newcomer]}],
        verify=[{**seen, "jobs": [*seen["jobs"], ("9999", "bob", "NODE_FAIL", "fresh", "")]}],
    )

    lines = report.closing_lines(cluster.play(**CHANGE))

    assert "The change has cost job 9999 (bob, running)." in lines[1]
    assert "verified" not in lines[-1]
