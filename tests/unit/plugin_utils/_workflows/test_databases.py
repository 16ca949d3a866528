"""What a run decides for clusters that share a database, in states that the lab cannot cheaply reach."""

import os
from collections import defaultdict
from dataclasses import replace

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import checks
from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import (
    Found,
    Subject,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.directory import Directory
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Live, NodeStatus
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.database import (
    Consulted,
    Declared,
    Served,
    Setup,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.trying import Tried
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import Session
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan import health
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.install import (
    install_all,
    runs_of,
)
from tests import inventories, playing
from tests.benchmarks import rehearsal, site

HARMED = health.NODE_HARMED.finding("It is down.", "Mend it.")
CLUSTER_OF = {"a": "alpha", "a1": "alpha", "b": "beta", "b1": "beta"}
DAEMONS = ("slurmdbd", "mariadbd", "mysql")


class Hosts(rehearsal.Hosts):
    """Two clusters of a controller and a node, and a database host."""

    def __init__(self):
        super().__init__(site.nodes(1))
        self.address = {name: f"10.0.0.{number}" for number, name in enumerate((*CLUSTER_OF, "db"), 1)}
        self.histories, self.database = defaultdict(list), Found.new()
        self.versions, self.down, self.way, self.on_db = {}, set(), "closed", {}
        self.connected, self.empty, self.dying = False, False, []
        self.database.version = rehearsal.VERSION

    def facts(self, host):
        facts = super().facts(host)
        installed = facts["slurm_installed"]
        programs = {**installed["programs"], **dict.fromkeys(DAEMONS, "/usr/sbin/daemon")}
        version = self.versions.get(host, rehearsal.VERSION)
        return {**facts, "slurm_installed": {**installed, "programs": programs, "version": version}}

    def take(self, host, step, context):
        self.steps[host].append(rehearsal.name_of(step))
        self.orders[host, rehearsal.name_of(step)] = step
        if host in self.down:
            raise playing.Unreachable("No route to host")
        return super().take(host, step, context)

    def live(self, host):
        return Live({f"{host}1": NodeStatus(f"{host}1", "IDLE", True)}, [])

    def read_deployment(self, host, step):
        self.history = self.histories[host]
        return replace(
            super().read_deployment(host, step), version=self.versions.get(host, rehearsal.VERSION)
        )

    def settle(self, host, step):
        if self.current.get(host) is self.staged[host]:
            self.histories[host].append(self.current[host])
        return len(self.histories[host])

    def try_files(self, host, step):
        return Tried(peers=dict.fromkeys(step.peers, self.way), connected=list(step.peers) * self.connected)

    def read_database(self, host, step):
        files = self.current[host].files if host in self.current else {}
        conf = files.get("/etc/slurm/slurmdbd.conf")
        setup = Setup(
            key=self.current[host].key if files else b"a package's" * 9,
            address=self.address[host],
            installed=self.facts(host)["slurm_installed"],
            files={"slurmdbd.conf": conf.content.decode()} if conf else {},
            **dict.fromkeys(("ours", "running", "enabled", "mariadb_runs"), bool(conf)),
        )
        return Consulted(replace(setup, **self.on_db), self.database if conf or self.on_db else None)

    def read_directory(self, host, step):
        return Directory()

    def start_database(self, host, step):
        return Served(empty=self.empty)

    def declare_accounts(self, host, step):
        self.database.records = checks.outcome(step.wanted, self.database)
        for name in step.registering:
            self.database.cluster(name).update(RPC="10752", ControlHost=self.address[name[0]])
        return Declared(True, lost=self.dying)

    def install(self, limit=None, mode="install", **variables):
        """Returns each finding's rule and severity by cluster, and notes the steps that each host took."""
        own = {host: {"slurm_cluster_name": name} for host, name in CLUSTER_OF.items()}
        groups = {"slurm_controller": ["a", "b"], "slurm_compute": ["a1", "b1"], "slurm_database": ["db"]}
        clusters, findings = inventories.read({}, groups, own, **variables)
        assert not findings
        limit, self.steps = set(limit or self.address), defaultdict(list)
        self.orders = {}
        chosen = [each for each in clusters if limit & each.hosts.keys()]
        runs = runs_of(chosen, mode, limit)
        report, _ = playing.play(Session(install_all(runs, os.getpid()), "a"), sorted(limit), self.take)
        assert report.data, report.findings
        return {
            run.cluster.name: [f"{each.severity} {each.rule}" for each in run.all_findings]
            for run in runs
            if run.all_findings
        }

    @property
    def switched(self):
        return {host for host, steps in self.steps.items() if "switch" in steps}

    @property
    def keys(self):
        return {each.key for each in self.current.values()}


@pytest.fixture
def bare():
    return Hosts()


@pytest.fixture
def hosts(bare):
    assert bare.install() == {}
    return bare


def test_a_rerun_only_reads_the_database(hosts):
    assert hosts.install() == {}
    assert (hosts.steps["db"], hosts.switched, len(hosts.keys)) == (["survey", "read_database"], set(), 1)


def test_clusters_of_one_database_leave_munge_and_rotate_their_key_together(hosts):
    def keys():
        return {
            (path, file.content)
            for each in hosts.current.values()
            for path, file in each.files.items()
            if path.endswith((".key", ".jwks"))
        }

    own, alpha = {"slurm_auth": "slurm"}, ["a", "a1", "db"]
    assert "error auth-change-unsafe" in hosts.install(alpha, **own)["alpha"]
    assert hosts.install(**own) == {}
    (old,) = keys()

    assert hosts.install(alpha, **own, slurm_auth_key_id="2") == {"alpha": ["error database-key-differs"]}
    assert hosts.install(**own, slurm_auth_key_id="2") == {}

    assert {steps.count("switch") for steps in hosts.steps.values()} == {3}
    assert len(keys() - {old}) == len(keys()) == 1


def test_the_key_is_replaced_for_all_clusters_or_for_none(hosts):
    (old,) = hosts.keys

    assert hosts.install(["a", "a1", "db"], slurm_munge_key_id="2") == {
        "alpha": ["error database-key-differs"]
    }
    assert hosts.install(["b", "b1"], slurm_munge_key="a" * 44) == {"beta": ["error database-key-differs"]}
    assert hosts.keys == {old}
    assert hosts.install(slurm_munge_key_id="2") == {}
    assert len(hosts.keys - {old}) == len(hosts.keys) == 1


@pytest.mark.parametrize(
    ("versions", "refused"),
    [
        ({"b": "25.05.1"}, {"beta"}),
        ({"a1": "25.05.1"}, {"alpha"}),
        ({"b1": "22.05.8"}, {"beta"}),
        ({"b": "23.02.7", "b1": "22.05.8"}, {"beta"}),
        ({"b": "24.05.1", "b1": "23.02.7"}, set()),
    ],
    ids=str,
)
def test_versions_out_of_order_stop_every_cluster_of_the_database(bare, versions, refused):
    bare.versions = versions

    found = bare.install()

    assert found == {name: ["error version-out-of-order"] for name in refused}
    assert len(bare.switched) == (0 if refused else 5)


def test_an_upgraded_slurmdbd_is_not_restarted_but_the_old_one_may_go_on(hosts):
    hosts.versions = {"db": "25.05.1"}

    assert hosts.install(slurm_dbd_conf={"CommitDelay": 1}) == {"alpha": ["error database-would-convert"]}
    assert hosts.switched == set()
    assert hosts.install(slurm_conf={"KillWait": 9}) == {}


def test_install_leaves_a_database_alone_that_is_loaded_in_part(hosts):
    hosts.on_db = {"half_loaded": True}

    assert hosts.install(slurm_conf={"KillWait": 9})["alpha"] == ["error database-unavailable"]
    assert hosts.switched == set()


def test_clusters_are_changed_while_their_database_host_is_down(hosts):
    before = hosts.current["a"].meta["bundle"]["extras"]
    hosts.down = {"db"}

    found = hosts.install(slurm_conf={"KillWait": 9})

    assert found["beta"] == ["warning database-unavailable"]
    assert hosts.switched == set(CLUSTER_OF)
    assert hosts.current["a"].meta["bundle"]["extras"] == before
    assert "AccountingStorageHost=10.0.0.5" in hosts.current["b"].config["slurm.conf"]


@pytest.mark.parametrize("mode", ["install", "rollback"])
@pytest.mark.parametrize(
    ("way", "connected", "refused"),
    [("silent", True, True), ("silent", False, False), ("closed", True, False)],
)
def test_a_controller_that_waits_on_a_dead_connection_is_not_reconfigured(
    hosts, mode, way, connected, refused
):
    assert hosts.install(slurm_conf={"KillWait": 8}) == {}
    hosts.down, hosts.way, hosts.connected = {"db"}, way, connected

    found = hosts.install(mode=mode, slurm_conf={"KillWait": 9})

    assert ("error database-connection-dead" in found["beta"], not hosts.switched) == (refused, refused)


def test_an_undeclared_qos_is_caught_although_the_database_cannot_be_asked_yet(bare):
    found = bare.install(slurm_partitions={"batch": {"QOS": "short"}}, slurm_ignore_rules=["ignored-setting"])

    assert found == {"alpha": ["error accounting-name-unknown"], "beta": ["error accounting-name-unknown"]}


def test_a_new_cluster_needs_its_database_to_be_set_up(bare):
    assert bare.install(["b", "b1"]) == {"beta": ["error database-unavailable"]}


def test_a_controller_that_cannot_reach_slurmdbd_stops_the_install(bare):
    bare.way = "silent"

    assert bare.install() == {"alpha": ["error peer-unreachable"], "beta": ["error peer-unreachable"]}
    assert bare.switched == set()


def test_a_new_cluster_cannot_take_a_running_ones_name(bare):
    assert bare.install(["a", "a1", "db"]) == {}
    bare.database.records[Subject("cluster", "beta")] = {"RPC": "10752", "ControlHost": "10.9.9.9"}

    assert bare.install() == {"beta": ["error cluster-name-taken"]}


@pytest.mark.parametrize("described", [{}, {"CommitDelay": 1}], ids=["left-alone", "taken-over"])
def test_a_slurmdbd_from_before_keeps_its_file_or_at_least_its_password(bare, described):
    bare.on_db = {"files": {"slurmdbd.conf": "StoragePass=theirs\n"}, "running": True}

    assert bare.install(slurm_dbd_conf=described) == {}

    conf = bare.current["db"].files.get("/etc/slurm/slurmdbd.conf")
    assert b"StoragePass=theirs\n" in conf.content if described else conf is None


def test_nothing_comes_to_depend_on_a_database_that_is_down(hosts):
    hosts.down = {"db"}

    enforcing = hosts.install(slurm_users={"u": {"accounts": ["root"]}})
    naming = hosts.install(slurm_qos={"q": {}}, slurm_partitions={"batch": {"QOS": "q"}})

    assert "error database-unavailable" in enforcing["beta"]
    assert "error accounting-name-unknown" in naming["beta"]


def test_a_slurmdbd_from_before_is_not_moved_to_an_empty_database_by_default(bare):
    bare.on_db = {"files": {"slurmdbd.conf": "StorageLoc=theirs\n"}, "running": True}

    assert bare.install(slurm_dbd_conf={"CommitDelay": 1}) == {"alpha": ["error database-would-move"]}


def test_a_wiped_database_host_is_not_given_an_empty_database_unasked(hosts):
    del hosts.current["db"]

    assert hosts.install()["alpha"] == ["error database-missing"]
    assert not hosts.switched


@pytest.mark.parametrize(
    ("limit", "conf"),
    [
        (["a", "a1", "db"], {"DbdPort": 7000}),
        (["b", "b1"], {"DbdPort": 7000}),
        (["a", "a1", "db"], {"StorageLoc": "x"}),
        (["a1", "b1", "db"], {"StorageLoc": "x"}),
    ],
    ids=str,
)
def test_slurmdbd_moves_for_all_clusters_or_for_none(hosts, limit, conf):
    found = hosts.install(limit, slurm_dbd_conf=conf)

    errors = [each for own in found.values() for each in own if each.startswith("error")]
    assert errors == ["error database-change-strands-cluster"]
    assert hosts.install(slurm_dbd_conf=conf) == {}


def test_a_rollback_does_not_take_slurmdbd_from_another_cluster(bare):
    assert bare.install(slurm_conf={"AccountingStorageType": None}) == {}
    assert bare.install() == {}

    assert bare.install(["a", "a1", "db"], "rollback") == {"alpha": ["error database-change-strands-cluster"]}
    assert bare.install(mode="rollback") == {}


@pytest.mark.parametrize("rebuilt", [True, False], ids=["rebuilt-host", "other-database"])
def test_controllers_register_anew_with_a_new_database(hosts, rebuilt):
    if rebuilt:
        del hosts.current["db"]

    asked = (
        {"slurm_ignore_rules": ["database-missing"]}
        if rebuilt
        else {"slurm_dbd_conf": {"StorageLoc": "other"}}
    )

    assert hosts.install(**asked) == {}

    assert hosts.orders["db", "start_database"].wanted
    assert (
        hosts.orders["b", "start_controller"].how,
        bool(hosts.orders["b", "start_controller"].forget_id_in),
    ) == (
        "restart",
        True,
    )


@pytest.mark.parametrize("empty", [True, False], ids=["empty", "from-a-dump"])
def test_past_usage_is_set_aside_only_for_an_empty_database(hosts, empty):
    hosts.empty = empty

    assert hosts.install(slurm_dbd_conf={"StorageLoc": "other"}) == {}

    assert [hosts.orders[host, "start_controller"].forget_usage for host in "ab"] == [empty] * 2


def test_a_rollback_returns_to_the_database_from_before(bare):
    site = {"slurm_qos": {"q": {}}, "slurm_partitions": {"batch": {"QOS": "q"}}}
    site["slurm_ignore_rules"] = ["ignored-setting"]  # The QOS is not enforced.
    assert bare.install(**site) == {}
    assert bare.install(**site, slurm_dbd_conf={"StorageLoc": "other"}) == {}

    assert bare.install(mode="rollback", **site) == {}

    assert [bare.orders[host, "start_controller"].how for host in "ab"] == ["restart"] * 2


def test_a_controller_that_dies_of_a_change_to_the_accounts_fails_the_run(hosts):
    hosts.dying = ["beta"]

    assert hosts.install(slurm_qos={"q": {}}) == {"beta": ["error host-failed"]}


@pytest.mark.parametrize("down", [True, False])
def test_a_restore_keeps_the_clusters_id_while_slurmdbd_is_away(hosts, monkeypatch, down):
    hosts.down = {"db"} if down else set()
    monkeypatch.setattr(health, "judge", lambda run, reply: [] if run.change.restoring else [HARMED])

    hosts.install(slurm_conf={"KillWait": 77})

    assert bool(hosts.orders["b", "start_controller"].forget_id_in) is not down


def test_a_limited_run_deletes_no_qos(hosts):
    assert hosts.install(slurm_qos={"q": {}}) == {}

    assert hosts.install(["b", "b1"], slurm_qos={"q": {"state": "absent"}}) == {}

    assert Subject("qos", "q") in hosts.database.records


def test_clusters_with_a_second_munged_keep_keys_of_their_own(bare):
    assert bare.install(slurm_conf={"AccountingStoragePass": "/run/munge/global"}) == {}
    assert len(bare.keys) == 2


def test_a_cluster_that_names_another_host_than_its_own_database_is_refused(bare):
    found = bare.install(["a", "a1", "db"], slurm_conf={"AccountingStorageHost": "central"})

    assert found == {"alpha": ["error database-host-not-named"]}


@pytest.mark.parametrize("users", [["alice"], []], ids=["enforced", "never-enforced"])
def test_deleting_the_last_user_leaves_enforcement_as_it_was(bare, users):
    bare.install(slurm_accounts={"science": {"users": users}})

    assert bare.install(slurm_users={"alice": {"state": "absent"}}) == {}

    assert ("AccountingStorageEnforce" in bare.current["b"].config["slurm.conf"]) == bool(users)


def displays_federation(hosts):
    return "fed_display" in hosts.current["b"].config["slurm.conf"]


@pytest.mark.parametrize("down", [set(), {"db"}], ids=["asked", "database-down"])
def test_a_member_keeps_its_settings_when_the_variable_is_removed(bare, down):
    assert bare.install(slurm_federation="f") == {}
    bare.down = down

    assert "warning federation-not-declared" in bare.install()["beta"]
    assert (displays_federation(bare), bare.switched) == (True, set())

    bare.down = set()
    assert bare.install(slurm_federation=False) == {}
    assert not displays_federation(bare)
    assert bare.install() == {}


def test_a_cluster_that_was_taken_out_by_hand_loses_them(bare):
    assert bare.install(slurm_federation="f") == {}
    for name in ("alpha", "beta"):
        del bare.database.cluster(name)["Federation"]

    assert (bare.install(), displays_federation(bare)) == ({}, False)


@pytest.mark.parametrize(
    "undoing",
    [{"mode": "rollback", "slurm_federation": "f"}, {"slurm_conf": {"AccountingStorageType": None}}],
    ids=["rollback", "accounting-off"],
)
def test_files_that_no_longer_provide_for_the_federation_are_refused(hosts, undoing):
    assert hosts.install(slurm_federation="f") == {}

    assert hosts.install(**undoing)["beta"] == ["error federation-not-declared"]
    assert displays_federation(hosts)


@pytest.mark.parametrize(
    "change",
    [
        {"slurm_munge_key_id": "2"},
        {"slurm_dbd_conf": {"DbdPort": 7000}},
        {"slurm_dbd_conf": {"StorageLoc": "x"}},
    ],
    ids=str,
)
def test_a_cluster_of_another_inventory_is_not_cut_off_in_silence(hosts, change):
    hosts.database.records[Subject("cluster", "guest")] = {"RPC": "10752", "ControlHost": "10.9.9.9"}

    assert hosts.install(slurm_dbd_conf={"CommitDelay": 1}) == {}
    assert hosts.install(**change) == {"alpha": ["warning database-change-strands-cluster"]}


def test_an_association_for_a_partition_that_is_not_there_is_warned_of(hosts):
    def found(partition):
        users = {"u": {"accounts": {"root": {"partitions": [partition]}}}}
        return hosts.install(slurm_users=users, slurm_partitions={"Big": {}}).get("beta")

    assert (found("BIG"), found("bgi")) == (None, ["warning association-partition-unknown"])


def test_a_mysql_server_is_used_only_as_one_that_exists(bare):
    bare.on_db = {"mysql": True}

    assert "error database-not-mariadb" in bare.install()["alpha"]
    assert not bare.switched
    assert bare.install(slurm_database_install=False, slurm_database_password="secret") == {}
