"""How work, data and output grow with the cluster, in counts and bytes. Times are the benchmark's."""

import cProfile

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import releases
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import expand
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import NodeStatus
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._change.plan import compare
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.report import closing_lines
from tests import inventories, playing
from tests.benchmarks import site
from tests.benchmarks.rehearsal import Hosts, Rehearsal

SMALL, LARGE = 40, 160
SPOILT = frozenset(expand("n[000011-000034]"))


def calls(work):
    """How many functions, Python's own too, some work calls."""
    profile = cProfile.Profile()
    profile.runcall(work)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.fixture(scope="module")
def installed():
    """A small and a large cluster. Tests leave them as they are."""
    both = [Rehearsal(site.nodes(size)) for size in (SMALL, LARGE)]
    for each in both:
        assert closing_lines(each.play())[-1] == "Done and verified. Generation 1 is in force."
    return both


def test_a_rerun_sends_a_compute_host_one_order_whatever_the_size(installed):
    for each in installed:
        assert not each.play().all_findings

    small, large = installed
    assert list(large.orders) == ["survey"]
    assert large.sent == small.sent


def test_a_compute_host_tries_as_many_names_and_ports_whatever_the_size(installed):
    for each in installed:
        assert not each.doctor()

    small, large = (each.orders["probe"] for each in installed)
    assert len(large.ports) == len(small.ports)
    assert len(large.names) <= len(small.names) + 2  # Its own and the controller's may be in its share.


@pytest.mark.parametrize(
    "settings", [{}, {"SlurmdLogFile": "/var/log/slurm/%n.log", "SlurmdSpoolDir": "/var/spool/%h"}]
)
def test_an_install_grows_in_line_with_the_cluster(settings):
    def measured(size):
        rehearsal = Rehearsal(site.nodes(size))
        return calls(lambda: rehearsal.play(slurm_conf=settings)), rehearsal.sent, rehearsal.stored

    for small, large in zip(measured(SMALL), measured(LARGE)):
        assert large <= small * LARGE / SMALL


def test_each_node_gets_its_own_paths_beside_the_shared_files():
    rehearsal = Rehearsal(site.nodes(SMALL))

    rehearsal.play(slurm_conf={"SlurmdLogFile": "/var/log/slurm/%n.log", "SlurmdSpoolDir": "/var/spool/%h"})

    last = rehearsal.members[-1].name
    assert rehearsal.orders["switch"].logs == {"slurmd": f"/var/log/slurm/{last}.log"}
    assert (f"/var/spool/{last}", "root", 0o755) in rehearsal.orders["stage"].folders
    assert "/etc/slurm/slurm.conf" in rehearsal.orders["stage"].files


def test_preflight_and_doctor_grow_in_line_with_the_cluster(installed):
    for work in (lambda each: each.play("preflight", slurm_conf={}), Rehearsal.doctor):
        small, large = (calls(lambda: work(each)) for each in installed)  # noqa: B023

        assert large <= small * LARGE / SMALL * 1.05


def test_check_and_diff_grow_in_line_with_the_files():
    def work(size):
        old = site.config(site.nodes(size))
        new = {**old, "slurm.conf": old["slurm.conf"].replace("zen3", "zen3,new")}
        return calls(lambda: (check_config(new, site.VERSION), compare(old, new, releases.NEWEST)))

    work(SMALL)  # Fills what is kept from one use to the next.

    assert work(LARGE) <= work(SMALL) * LARGE / SMALL


# A fault on many nodes is one finding, even if each node has its own wrong value.


def only(findings, rule):
    (finding,) = findings
    assert finding.rule == rule
    assert set(expand(finding.host)) == SPOILT
    return finding


def number(name):
    return int(name[1:])


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        (lambda n: {"RealMemory": f"{n}.5"}, "inventory-value-invalid"),
        (lambda n: {"CPU": n}, "inventory-value-invalid"),
        (lambda n: {"CPUs": None}, "fact-missing"),
    ],
)
def test_a_fault_in_the_inventory(keys, rule):
    sound = {"CPUs": 4, "RealMemory": 8000}
    nodes = {
        name: {"slurm_node": {**sound, **(keys(number(name)) if name in SPOILT else {})}}
        for name in expand(f"n[000001-{SMALL}]")
    }

    only(inventories.rendered(nodes)[1], rule)


def test_a_wrong_switch_in_the_inventory():
    nodes = {
        name: {"slurm_switch": "top" if name in SPOILT else "leaf"} for name in expand(f"n[000001-{SMALL}]")
    }

    said = inventories.refusal(nodes, slurm_switches={"top": ["leaf"]}, **inventories.DECLARED)

    assert "n[000011-000034]: slurm_switch: top has child switches" in said


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        (lambda n: f"RealMemory={n}G", "invalid-value"),
        (lambda n: f"Memroy={n}", "unknown-key"),
        (lambda n: f"CPUs={n + 100} Sockets=2 CoresPerSocket=4", "cpu-layout"),
        (lambda n: f"NodeAddr=10.0.300.{n}", "malformed-address"),
    ],
)
def test_a_fault_in_the_files(keys, rule):
    lines = ["ClusterName=a", "SlurmctldHost=ctl", "SlurmUser=slurm", "PartitionName=a Nodes=ALL Default=YES"]
    lines += [
        f"NodeName={name} {keys(number(name)) if name in SPOILT else ''}"
        for name in expand(f"n[000001-{SMALL}]")
    ]

    finding = only(check_config({"slurm.conf": "\n".join(lines)}, site.VERSION), rule)

    assert finding.line == 15


def test_a_change_of_each_nodes_own_value_is_one_line_of_the_plan():
    members = site.nodes(SMALL)
    moved = [
        node._replace(address=f"10.1.0.{number(node.name)}") if node.name in SPOILT else node
        for node in members
    ]

    plan = compare(site.config(members), site.config(moved), releases.NEWEST)

    assert plan.sentences == ["n[000011-000034] NodeAddr changes"]


class LosingMemory(Hosts):
    spoilt = False

    def facts(self, host):
        found = super().facts(host)
        if self.spoilt and host in SPOILT:
            found["slurm_memory"]["total_mb"] = 64_000 + number(host)
        return found


def test_lost_memory_in_preflight_and_doctor():
    rehearsal = Rehearsal(site.nodes(SMALL), LosingMemory)
    rehearsal.play()
    rehearsal.hosts.spoilt = True

    planned, examined = rehearsal.play("preflight").all_findings, rehearsal.doctor()

    only([each for each in planned if each.rule == "hardware-lost"], "hardware-lost")
    # These stand at the lines of slurm.conf, of which each kind of hardware has one.
    for findings in ([each for each in planned if each.rule != "hardware-lost"], examined):
        assert {name for each in findings for name in expand(each.host)} == SPOILT
        assert len(findings) <= len(site.by_hardware(rehearsal.members))


def test_hosts_that_have_moved_in_doctor():
    rehearsal = Rehearsal(site.nodes(SMALL))
    rehearsal.play()
    facts = rehearsal.hosts.facts

    def moved(host):
        new = inventories.facts(host, f"10.1.0.{number(host)}") if host in SPOILT else facts(host)
        return {**facts(host), "slurm_address": new["slurm_address"]}

    rehearsal.hosts.facts = moved

    only([each for each in rehearsal.doctor() if "Slurm looks" in each.message], "address-not-the-hosts")


class Unreachable(Hosts):
    def stage(self, host, step):
        if host in SPOILT:
            raise playing.Unreachable(f"connect to host {self.address[host]} port 22: No route")
        return super().stage(host, step)


class Refused(Hosts):
    def live(self, host):
        live = super().live(host)
        for name in SPOILT:
            reason = f"Low RealMemory (reported:{number(name)} < 100.00% of configured:244000)"
            live.nodes[name] = NodeStatus(name, "IDLE+DRAIN+INVALID_REG", True, reason, "slurm")
        return live


@pytest.mark.parametrize(("hosts", "rule"), [(Unreachable, "host-failed"), (Refused, "node-not-in-service")])
def test_a_fault_during_an_install(hosts, rule):
    run = Rehearsal(site.nodes(SMALL), hosts).play()

    finding = only(run.all_findings, rule)

    assert "That is on n000011; the others differ only in their values." in finding.message
