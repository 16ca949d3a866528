"""The doctor's judgement of what hosts have answered. The cloud scenario covers the answering."""

from dataclasses import replace

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._doctor.controller import (
    ControllerState,
    LiveNode,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._doctor.files import Summary
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import NodeStatus
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.diagnosis import Probed, Seen
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Failure
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor import diagnosis, report
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor.inventory import read_clusters
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._doctor.picture import Picture
from tests.inventories import Variables, facts


class Site:
    """A healthy cluster that goes by names. Tests spoil one thing, and then examine it."""

    def __init__(self, count=3, version="24.11.5"):
        self.nodes = [f"n{number}" for number in range(1, count + 1)]
        self.hosts = ["ctl", "login", *self.nodes]
        self.address = {host: f"10.0.{n // 250}.{n % 250 + 1}" for n, host in enumerate(self.hosts)}
        self.text = (
            f"ClusterName=a\nSlurmctldHost=ctl\nSlurmUser=slurm\nNodeName=n[1-{count}] RealMemory=1000\n"
        )
        self.text += "PartitionName=batch Nodes=ALL Default=YES\n"
        self.live = ControllerState(version=version)
        self.looks = {host: self._look(host, version) for host in self.hosts}
        self.states = {node: {} for node in self.nodes}
        self.names, self.ports, self.keys, self.uids, self.variables = {}, {}, {}, {}, {}
        self.received, self.failures, self.others = {}, {}, []

    def _look(self, host, version):
        daemon = {"ctl": "slurmctld", "login": "clients"}.get(host, "slurmd")
        installed = {"version": version, "programs": {daemon: ""}}
        return Seen(
            hostname=host,
            measured={**facts(host, self.address[host]), "slurm_installed": installed},
            clock=(1000.2, 1000.4),
            resolver="same",
            started={} if host == "login" else {daemon: 100},
            listening={"ctl": [6817], "login": []}.get(host, [6818]),
            ephemeral=[32768, 60999],
            configs={
                daemon: Summary("/etc/slurm/slurm.conf", False, "t", "m", 10, f"n[1-{len(self.nodes)}]")
            },
            credential=host,
            key="k",
            reconfigured=50,
        )

    def add_live(self, name, address, state):
        self.others.append(LiveNode(NodeStatus(name, state, True), address, name, None, None, []))

    def change_config(self, host, **change):
        self.looks[host].configs["slurmd"] = self.looks[host].configs["slurmd"]._replace(**change)

    def _probe(self, host, step):
        resolved = {name: self.names.get((host, name), self.address.get(name)) for name in step.names}
        places = [(resolved.get(lookup, lookup), port, allowed) for lookup, port, allowed in step.ports]
        return Probed(
            resolved,
            [self.ports.get((host, at, port), "open") if at in ours else None for at, port, ours in places],
            {maker: self.keys.get(maker) == self.keys.get(host) for maker in step.credentials},
            {name: {"uid": self.uids.get(host, 64030)} for name in step.accounts},
        )

    def examine(self, limit=None):
        groups = {"slurm_controller": ["ctl"], "slurm_login": ["login"], "slurm_compute": self.nodes}
        (cluster,), faults = read_clusters(groups, Variables({}, self.variables))
        assert not faults
        self.picture = Picture(cluster, frozenset(limit or self.hosts))
        states = (replace(NodeStatus(name, "IDLE", True), **own) for name, own in self.states.items())
        self.live.nodes = [
            *(LiveNode(each, each.name, each.name, None, None, []) for each in states),
            *self.others,
        ]
        self.looks["ctl"].texts, self.looks["ctl"].live = {"slurm.conf": self.text}, self.live
        answers = {
            host: Answer(
                self.looks[host], self.failures.get(host), sent=1000, received=self.received.get(host, 1001)
            )
            for host in diagnosis.looks(self.picture)
        }
        diagnosis.note_looks(self.picture, answers)
        self.requests = diagnosis.probes(self.picture, "run")
        diagnosis.note_probes(
            self.picture, {host: Answer(self._probe(host, each)) for host, each in self.requests.items()}
        )
        self.findings = diagnosis.judge(self.picture)
        return [(finding.severity, finding.rule, finding.host) for finding in self.findings]


@pytest.fixture
def site():
    return Site()


def test_a_healthy_cluster_gets_no_finding_whatever_other_roles_call_their_variables(site):
    site.variables = {"slurm_config": {}, "slurm_partitions": [{"name": "batch"}]}

    assert site.examine() == []
    assert report.text(site.picture, []) == "cluster: No findings on 5 hosts."


def test_a_misspelt_variable_of_the_doctors_is_refused():
    _, faults = read_clusters({"slurm_controller": ["ctl"]}, Variables({}, {"slurm_doctor_usr": "alice"}))

    assert [finding.fix for finding in faults] == ["Did you mean slurm_doctor_user?"]


@pytest.mark.parametrize(
    ("where", "answer", "finding"),
    [
        ("login", None, ("error", "name-unresolved", "n2")),
        ("n1", "192.0.2.9", ("error", "address-not-the-hosts", "n2")),
        ("ctl", "127.0.1.1", ("error", "name-resolves-to-loopback", "n2")),
        ("n2", "127.0.1.1", ("warning", "name-resolves-to-loopback", "n2")),
    ],
)
def test_a_name_that_goes_wrong_on_one_host_is_found(site, where, answer, finding):
    site.names[where, "n2"] = answer

    assert site.examine() == [finding]
    assert f"on {'the host itself' if where == 'n2' else where}" in site.findings[0].message


def test_a_name_that_slurm_never_looks_up_need_not_resolve(site):
    site.text = site.text.replace("RealMemory", "NodeAddr=10.0.0.[3-5] RealMemory")
    site.names = {(host, "n2"): None for host in site.hosts}

    assert site.examine() == []


def test_an_address_that_is_not_the_hosts_is_named_and_never_contacted(site):
    site.text = site.text.replace("RealMemory", "NodeAddr=10.0.0.3,192.0.2.9,10.0.0.5 RealMemory")

    assert site.examine() == [("error", "address-not-the-hosts", "n2")]
    assert not any("192.0.2.9" in allowed for each in site.requests.values() for _, _, allowed in each.ports)


def test_hosts_with_one_address_are_named_together(site):
    site.looks["n3"].measured["slurm_address"]["candidates"].append(site.address["n1"])

    assert site.examine() == [("error", "address-shared", "n[1,3]")]


def test_a_host_whose_name_is_not_its_nodes_is_found(site):
    site.looks["n2"].hostname = "debian"

    assert site.examine() == [("error", "host-not-a-node", "n2")]


@pytest.mark.parametrize(
    ("sources", "target", "port", "answer", "host", "words"),
    [
        (["ctl", "login", "n1", "n3"], "n2", 6818, "silent", "n2", "from other hosts"),
        (["ctl", "login", "n1", "n3"], "n2", 6818, "closed", "n2", "although the daemon listens"),
        (["n3"], "ctl", 6817, "rejected", "ctl,n3", "from n3"),
        (["ctl", "n1", "n2", "n3"], "login", 60999, "no route", "login", "SrunPortRange"),
    ],
)
def test_a_blocked_port_is_found_in_each_direction(site, sources, target, port, answer, host, words):
    site.ports = {(source, site.address[target], port): answer for source in sources}

    assert site.examine() == [("error", "port-blocked", host)]
    assert words in site.findings[0].message


@pytest.mark.parametrize("host", ["n2", "ctl", "login"])
def test_the_host_that_differs_from_the_rest_is_blamed_even_if_it_is_the_controller(site, host):
    site.keys[host], site.uids[host] = "other", 999
    site.looks[host].clock = [1400, 1400]

    assert site.examine() == [
        ("error", rule, host) for rule in ("auth-key-differs", "clock-skew", "account-id-differs")
    ]


def test_a_slow_connection_is_not_taken_for_a_wrong_clock(site):
    site.looks["n1"].clock, site.received["n1"] = (1058, 1059), 1060

    assert site.examine() == []


def test_a_key_file_that_munged_has_not_loaded_yet_is_a_warning(site):
    site.looks["n1"].key = "other"

    assert site.examine() == [("warning", "auth-key-differs", "n1")]


def test_a_silent_node_is_explained_by_its_dead_daemon(site):
    site.states["n2"].update(state="DOWN+NOT_RESPONDING", reason="Not responding", reason_by="slurm")
    vars(site.looks["n2"]).update(started={}, listening=[], logs={"slurmd": ["fatal: no cgroup"]})
    site.looks["n2"].configs = site.looks["login"].configs

    assert site.examine() == [("error", "daemon-down", "n2"), ("error", "node-out-of-service", "n2")]
    assert "fatal: no cgroup" in site.findings[0].message
    assert "The cause is daemon-down" in site.findings[1].message


def test_invalid_nodes_are_explained_by_their_memory(site):
    for node, total in (("n1", 900), ("n2", 901)):
        reason = f"Low RealMemory (reported:{total} < 100.00% of configured:1000)"
        site.states[node].update(state="IDLE+DRAIN+INVALID_REG", reason=reason, reason_by="slurm")
        site.looks[node].measured["slurm_memory"]["total_mb"] = total

    assert site.examine() == [
        ("error", "memory-overstated", "n[1-2]"),
        ("error", "node-out-of-service", "n[1-2]"),
    ]


def test_a_node_that_a_person_drained_is_only_a_warning(site):
    site.states["n1"].update(state="IDLE+DRAIN", reason="new fan", reason_by="root")

    assert site.examine() == [("warning", "node-out-of-service", "n1")]


@pytest.mark.parametrize(("state", "findings"), [("IDLE", 1), ("IDLE+POWERED_DOWN", 0)])
def test_a_host_that_is_down_is_a_finding_unless_slurm_powered_it_down(site, state, findings):
    site.failures["n3"] = Failure("ssh: connect to host n3 port 22: No route to host", unreachable=True)
    site.states["n3"]["state"] = state

    assert site.examine() == [("error", "host-not-examined", "n3")] * findings


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"meaning": "other", "nodes": "n1"}, ("error", "config-differs", "n1")),
        ({"text": "other"}, ("warning", "config-differs", "n1")),
        ({"changed": 101}, ("warning", "config-not-loaded", "n1")),
    ],
)
def test_stale_files_and_daemons_are_told_apart(site, change, finding):
    site.change_config("n1", **change)

    assert site.examine() == [finding]


@pytest.mark.parametrize(
    ("reconfigured", "verified", "findings"), [(150, 0, 1), (250, 0, 0), (None, 0, 0), (150, 250, 0)]
)
def test_an_old_slurmd_reloads_with_the_controller_or_by_an_install(reconfigured, verified, findings):
    site = Site(version="22.05.8")
    site.looks["ctl"].reconfigured, site.looks["n1"].verified = reconfigured, verified
    site.change_config("n1", changed=200)

    assert site.examine() == [("warning", "config-not-loaded", "n1")] * findings


@pytest.mark.parametrize(
    ("own", "severities"),
    [("24.11.1", []), ("23.02.7", ["warning"]), ("22.05.8", ["error"]), ("25.05.1", ["error"])],
)
def test_a_release_is_judged_by_whether_it_can_talk_to_the_controller(site, own, severities):
    site.looks["login"].measured["slurm_installed"]["version"] = own

    assert site.examine() == [(severity, "version-skew", "login") for severity in severities]


@pytest.mark.parametrize(("line", "findings"), [("", 0), ("SlurmctldParameters=cloud_dns\n", 1)])
def test_awake_cloud_nodes_must_resolve_only_with_cloud_dns(site, line, findings):
    site.text += f"{line}NodeName=c[1-2] State=CLOUD\nSuspendTime=9\nResumeProgram=/a\nSuspendProgram=/a\n"
    site.add_live("c1", "10.9.0.1", "IDLE+CLOUD")
    site.add_live("c2", "c2", "IDLE+CLOUD+POWERED_DOWN")

    assert site.examine() == [("error", "name-unresolved", "c1")] * findings


def test_with_a_limit_only_the_chosen_hosts_and_the_controller_are_visited_and_judged(site):
    site.states["n3"].update(state="DOWN", reason="Not responding")
    site.keys["n1"] = "other"

    assert site.examine(limit=["n1"]) == [("error", "auth-key-differs", "n1")]
    assert list(site.requests) == ["ctl", "n1"]


def test_the_work_grows_in_line_with_the_nodes_and_still_covers_every_name():
    def work(site):
        site.examine()
        return sum(len(each.names) + len(each.ports) for each in site.requests.values())

    small, large = Site(100), Site(1000)

    assert work(large) < 11 * work(small)
    assert {name for node in large.nodes for name in large.requests[node].names} >= set(large.nodes)
    assert large.findings == []
