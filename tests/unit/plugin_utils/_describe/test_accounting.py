import subprocess

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import document, slurm_conf
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe import wrappers
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.render import render
from tests.inventories import DECLARED, conf_of, read, refusal, render_clusters, rendered

NODES = {"n1": DECLARED}
DATABASE = {"slurm_database": ["db"]}


def two_clusters(alpha=None, beta=None, db=None, **variables):
    nodes = {
        "a": {**DECLARED, "slurm_cluster_name": "alpha", **(alpha or {})},
        "b": {**DECLARED, "slurm_cluster_name": "beta", **(beta or {})},
    }
    groups = {"slurm_controller": ["a", "b"], **DATABASE}
    return read(nodes, groups, {"db": db or {}}, slurm_version="24.11", **variables)


def slurmdbd_conf(bundle):
    return document.load({"slurmdbd.conf": bundle.secret("slurmdbd.conf").decode()}, "slurmdbd.conf")


def test_one_unnamed_database_host_serves_every_cluster_and_lends_them_its_variables():
    db = {"slurm_node": {"NodeAddr": "10.0.0.5"}, "slurm_dbd_conf": {"DbdPort": 7000}, "slurm_uid": 500}
    clusters, findings = two_clusters(db=db, alpha={"slurm_accounts": {"x": {"users": ["u"]}}})

    bundles = [render(cluster, "24.11").bundle for cluster in clusters]

    confs = [slurm_conf.read(bundle.config) for bundle in bundles]
    assert findings == []
    assert {(conf.get("AccountingStorageHost"), conf.get("AccountingStoragePort")) for conf in confs} == {
        ("10.0.0.5", "7000")
    }
    assert [conf.get("AccountingStorageEnforce") for conf in confs] == ["associations,limits,qos", ""]
    assert [bundle.services.get("slurmdbd") for bundle in bundles] == [{"db"}, None]
    assert [cluster.variables["slurm_uid"] for cluster in clusters] == [500, 500]


@pytest.mark.parametrize(
    ("alpha", "beta", "complaint"),
    [
        ({"slurm_munge_key": "a" * 44}, {"slurm_munge_key": "b" * 44}, "differs between alpha,beta"),
        (
            {"slurm_qos": {"q": {"Priority": 1}}},
            {"slurm_qos": {"q": {"Priority": 2}}},
            "slurm_qos.q.Priority",
        ),
        ({}, {"slurm_cluster_name": "Alpha"}, "alpha and Alpha are the same cluster"),
        ({}, {"slurm_cluster_name": "beta.example"}, "cannot store a cluster named beta.example"),
        ({}, {"slurm_cluster_name": "b" * 41}, "cannot store a cluster named"),
        ({"slurm_conf": {"AccountingStorageType": None}}, {}, "Give db the slurm_cluster_name beta"),
        ({}, {"slurm_conf": {"AccountingStorageType": None}, "slurm_federation": "f"}, "has no accounting"),
        (
            {"slurm_federation": "f"},
            {"slurm_federation": "F", "slurm_conf": {"AccountingStorageHost": "elsewhere"}},
            "use different databases",
        ),
        ({"slurm_accounting_prune": ["user"]}, {}, "'user' cannot be pruned"),
        ({"slurm_federation": "True"}, {}, "slurm_federation: This must be text"),
    ],
)
def test_clusters_that_cannot_share_a_database_get_one_error(alpha, beta, complaint):
    _, (finding,) = two_clusters(alpha, beta)

    assert complaint in str(finding)


@pytest.mark.parametrize(
    "password", ["a#b", " two words ", "back\\slash\\", "it's", 'mid"dle', "ü=$x`", "{{x}}"]
)
def test_slurmdbd_reads_the_password_as_it_was_typed(password):
    bundle, _ = rendered(NODES, DATABASE, slurm_database_password=password)

    assert slurmdbd_conf(bundle).get("StoragePass") == password


@pytest.mark.parametrize(
    "password", ["", '"secret', 'sec ret"', "sec\nret", "secret" * 50, 123456, ["secret"]]
)
def test_a_password_that_cannot_work_is_refused_and_not_shown(password):
    error = refusal(NODES, DATABASE, slurm_database_password=password)

    assert "slurm_database_password" in error
    assert not {"secret", "123456", "ret"} & set(error.replace('"', " ").split())


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"slurm_dbd_conf": {"storagepass": "x"}}, "Give it as slurm_database_password"),
        ({"slurm_dbd_conf": {"PurgeJobsAfter": "1month"}}, "Did you mean PurgeJobAfter?"),
        ({"slurm_dbd_conf": {"StorageLoc": "a;drop"}}, "cannot use this name in SQL"),
        ({"slurm_dbd_conf": {"StorageUser": "root"}}, "replace the password of MariaDB's root"),
        (
            {"slurm_dbd_conf": {"StorageHost": "sql"}, "slurm_database_install": True},
            "would not use the MariaDB",
        ),
        ({"slurm_mariadb_conf": {"user": "a b"}}, "no plain setting of MariaDB"),
        ({"slurm_restd": True, "slurm_restd_listen": "0.0.0.0:80"}, "with a port from 1024"),
        ({"slurm_restd": True, "slurm_jwt_key": "c2hvcnQ="}, "slurm_jwt_key: This must be 32"),
        ({"slurm_cluster_wrappers": True, "slurm_cluster_wrappers_dir": "/usr/bin/"}, "Slurm's own commands"),
    ],
)
def test_bad_settings_are_refused(variables, complaint):
    assert complaint in refusal(NODES, DATABASE, **variables)


def test_an_existing_server_gets_no_mariadb():
    bundle, _ = rendered(NODES, DATABASE, slurm_dbd_conf={"StorageHost": "sql"})

    assert [extra.path for extra in bundle.extras if "db" in extra.hosts] == ["/etc/slurm/slurmdbd.conf"]
    assert "mariadb" not in bundle.packages


@pytest.mark.parametrize("word", [False, "false", "No"])
@pytest.mark.parametrize("conf", [{}, {"AccountingStorageHost": "elsewhere"}], ids=["ours", "someone-elses"])
def test_false_leaves_a_federation_also_as_text(word, conf):
    clusters, _ = two_clusters(beta={"slurm_federation": word, "slurm_conf": conf})

    assert list(clusters[1].declared.records.values()) == [{"Federation": ""}]


def test_a_sites_own_token_key_is_used():
    bundle, _ = rendered(
        NODES, DATABASE, slurm_restd=True, slurm_conf={"AuthAltParameters": "jwks=/etc/keys"}
    )

    assert slurm_conf.read(bundle.config).get("AuthAltTypes") == "auth/jwt"
    assert not [extra for extra in bundle.extras if extra.path.endswith(".key")]


def test_someone_elses_slurmdbd_needs_only_its_name():
    conf = conf_of(NODES, slurm_conf={"AccountingStorageHost": "dbd"})

    assert conf.get("AccountingStorageType") == "accounting_storage/slurmdbd"


def test_limits_without_users_are_warned_of_and_their_resources_are_tracked():
    bundle, (finding,) = rendered(NODES, DATABASE, slurm_qos={"q": {"MaxTRESPerUser": "license/x=1,cpu=2"}})

    assert finding.rule == "limits-not-enforced"
    assert slurm_conf.read(bundle.config).get("AccountingStorageTRES") == "license/x"


def test_render_catches_a_partitions_undeclared_qos_and_writes_no_password(tmp_path):
    def attempt(qos):
        variables = {"slurm_render_dir": str(tmp_path), "slurm_database_password": "hunter2"}
        clusters, _ = two_clusters(
            {"slurm_qos": {"short": {}}}, {"slurm_partitions": {"p": {"AllowQos": qos}}}, **variables
        )
        return render_clusters(clusters)

    (finding,) = attempt("normal,shrt")[0].findings
    rendering, diff = attempt("normal,Short")

    assert "named by the partition p of beta. Fix: Did you mean short?" in str(finding)
    assert rendering.findings == []
    text = (tmp_path / "alpha/slurmdbd.conf").read_text()
    assert "StorageLoc=slurm_acct_db" in text
    assert "hunter2" not in text + str(diff)


@pytest.mark.parametrize(
    ("version", "wrapped"), [("20.02.3", True), ("20.02", True), ("20.02.4", False), ("24.11", False)]
)
def test_scancel_is_wrapped_only_where_it_ignores_the_variable(version, wrapped):
    bundle, _ = rendered(NODES, DATABASE, version=version, slurm_cluster_wrappers=True)

    assert bool(bundle.secret("scancel")) == wrapped
    assert b"program=/usr/bin/sacct\n" in bundle.secret("sacct")


@pytest.mark.parametrize(
    ("clusters", "arguments", "added"),
    [
        ("b c*", ["-j", "1 2", "*", ""], True),
        ("b", ["-uMary", "-oMaxRSS", "--name=-M"], True),
        ("", ["-j", "1"], False),
        *(
            ("b", ["-n", word], False)
            for word in ("-M", "-Ma", "-nPMa", "--clusters=a", "--cluster", "-XL", "--local")
        ),
    ],
)
def test_a_wrapper_adds_the_cluster_unless_the_caller_has_chosen(tmp_path, clusters, arguments, added):
    real = tmp_path / "real sacct"
    real.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 3\n')
    real.chmod(0o755)
    text = wrappers.script(str(real), *wrappers.ignoring("24.11")["sacct"])

    done = subprocess.run(
        ["/bin/sh", "-c", text, "sacct", *arguments],
        env={"SLURM_CLUSTERS": clusters},
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stdout.splitlines()) == (3, ["-M", clusters] * added + arguments)


def test_a_databases_name_may_have_a_dash():
    bundle, _ = rendered(NODES, DATABASE, slurm_dbd_conf={"StorageLoc": "slurm-acct"})

    assert slurmdbd_conf(bundle).get("StorageLoc") == "slurm-acct"


def test_slurmrestd_does_not_also_listen_where_the_packages_unit_says():
    bundle, _ = rendered({"n1": {**DECLARED, "slurm_restd": True}})

    assert b"\nUnsetEnvironment=SLURMRESTD_LISTEN\n" in bundle.secret("slurmwright-listen.conf")
