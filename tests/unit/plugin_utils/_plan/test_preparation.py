import hashlib
import http.server
import threading
from functools import partial
from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy.building import Archive
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.packages import PackagePlan
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.platforms import KINDS, PLATFORMS
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.surroundings import BuildRecord
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.preparation import PlanPackages
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan import preparation
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.builds import Builds
from tests.surveys import faults, host, planned

CTL, NODE = "munged scontrol slurmctld", "munged scontrol slurmd"


def installs(hosts, **variables):
    run, _ = planned(hosts, **variables)
    assert faults(run) == []
    return {name: " ".join(each.packages) for name, each in preparation.needs(run).items()}


def test_enterprise_linux_10_builds_without_the_libraries_that_it_lacks():
    nine, ten = (set(PLATFORMS["RedHat"].to_build(f"rocky-{each}-x86_64")) for each in ("9.10", "10.0"))

    assert nine - ten == {"libjwt-devel", "http-parser-devel"}


def test_every_set_names_every_kind():
    for platform in PLATFORMS.values():
        for name in platform.sets:
            assert set(platform.names(name, {})) == set(KINDS)


@pytest.mark.parametrize(
    ("family", "chosen", "expected"),
    [
        ("Debian", None, "slurm-client munge slurmd"),
        ("Debian", "SchedMD", "slurm-smd-client munge slurm-smd-slurmd"),
        ("RedHat", None, "slurm munge slurm-slurmd"),
        ("RedHat", "openhpc", "slurm-ohpc munge slurm-slurmd-ohpc"),
    ],
)
def test_a_bare_node_gets_its_platforms_packages(family, chosen, expected):
    hosts = {"ctl": host(family=family), "n1": host(family=family)}

    assert installs(hosts, slurm_package_set=chosen)["n1"] == expected


def test_a_new_node_gets_the_packaging_that_its_family_has_in_the_cluster():
    hosts = {"ctl": host(CTL, packages=["slurm-smd-client"]), "n1": host(), "n2": host(family="RedHat")}

    assert installs(hosts) == {
        "n1": "slurm-smd-client munge slurm-smd-slurmd",
        "n2": "slurm munge slurm-slurmd",
    }


def test_a_site_names_its_own_packages():
    names = {"client": "site-slurm", "slurmd": ["site-slurm", "site-units"]}

    assert installs({"ctl": host(CTL), "n1": host()}, slurm_package_names=names) == {
        "n1": "site-slurm munge site-units"
    }


@pytest.mark.parametrize(
    ("node", "variables", "rule"),
    [
        (host(family="Suse"), {}, "platform-unsupported"),
        (host(), {"slurm_package_set": "openhpc"}, "platform-unsupported"),
        (host(), {"slurm_prefix": "/opt/slurm"}, "prefix-incomplete"),
    ],
)
def test_a_host_that_cannot_get_slurm_is_refused(node, variables, rule):
    run, planning = planned({"ctl": host(CTL, runs=False), "n1": node}, **variables)

    assert (faults(run), planning.stopped) == ([(rule, "n1")], True)


def test_with_a_prefix_only_munge_is_a_package_and_files_go_where_the_build_reads():
    built = {"runs": False, "compiled_config_dir": "/sw/etc"}
    hosts = {"ctl": host(CTL, **built), "n1": host("scontrol slurmd", **built)}

    run, _ = planned(hosts, slurm_prefix="/sw/")

    assert installs(hosts, slurm_prefix="/sw") == {"n1": "munge"}
    assert "/sw/etc/slurm.conf" in run.target.assignments["n1"].files
    assert run.target.conf.get("Prolog") == "/sw/etc/hooks/prolog"


@pytest.mark.parametrize(("user", "made"), [("sched", ["sched", "munge"]), ("root", ["munge"])])
def test_the_account_that_is_made_is_slurm_user(user, made):
    run, _ = planned({"ctl": host(CTL), "n1": host()}, slurm_conf={"SlurmUser": user})

    assert preparation.needs(run)["n1"].accounts == [{"name": name, "uid": 900, "gid": 900} for name in made]


def test_only_hosts_with_something_to_protect_are_asked_before_an_install():
    hosts = {"ctl": host(), "n1": host("munged scontrol", packages=["slurm-client"])}
    run, planning = planned(hosts)
    assert planning.steps == {"n1": PlanPackages(["slurmd"])}

    planning.answer({"n1": Answer(PackagePlan(harm="Installing slurmd would take slurm-client from 1 to 2"))})

    assert faults(run) == [("package-would-upgrade", "n1")]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "slurm.tar").write_bytes(b"source")
    return {
        "slurm_source_tarball": str(tmp_path / "slurm.tar"),
        "slurm_source_checksum": f"SHA256:{hashlib.sha256(b'source').hexdigest().upper()}",
        "slurm_build_cache": str(tmp_path / "cache"),
    }


def test_a_tarball_is_built_once_for_each_platform_and_then_kept(source):
    rocky = host(family="RedHat", platform="rocky-9.6-x86_64")
    hosts = {"ctl": host(), "n1": host(), "login": host(), "n2": rocky, "n3": rocky}
    run, _ = planned(hosts, groups={"slurm_login": ["login"]}, **source)

    builds = Builds(run).steps()
    assert list(builds) == ["login", "n2"]
    assert builds["n2"].options == ("--prefix=/opt/slurm", "--sysconfdir=/etc/slurm")
    for each in builds.values():
        Path(each.archive).touch()
    Builds(run).keep({name: Archive(name, [f"lib-{name}"]) for name in builds})
    sent = preparation.needs(run)

    assert (sent["n1"].packages, sent["n3"].packages) == (["munge", "lib-login"], ["munge", "lib-n2"])
    assert sent["n3"].build.path == builds["n2"].archive
    assert Builds(run).builders() == []


@pytest.mark.parametrize(
    "wrong", [{"slurm_source_checksum": "0" * 128}, {"slurm_source_tarball": "/no/such.tar"}]
)
def test_an_unusable_tarball_ends_the_run_before_any_host_is_changed(source, wrong):
    run, planning = planned(
        {"ctl": host(), "n1": host()}, **{**source, **wrong}, slurm_ignore_rules=["source-unusable"]
    )

    assert (faults(run), planning.stopped) == ([("source-unusable", None)], True)


def test_a_tarball_is_downloaded_and_its_token_is_not_shown(source, tmp_path):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        runs = [
            planned(
                {"ctl": host(), "n1": host()},
                **{
                    **source,
                    "slurm_source_tarball": f"http://127.0.0.1:{server.server_port}/{name}?token=s3cret",
                },
            )[0]
            for name in ("absent.tar", "slurm.tar")
        ]
        server.shutdown()

    assert "absent.tar cannot be read: File not found" in str(runs[0].all_findings)
    assert "s3cret" not in str(runs[0].all_findings)
    assert Path(Builds(runs[1]).steps()["ctl"].tarball).read_bytes() == b"source"


@pytest.mark.parametrize("record", [None, BuildRecord("another", [], True)])
def test_a_prefix_in_use_is_never_overwritten(source, record):
    run, _ = planned({"ctl": host(CTL, runs=False, build=record), "n1": host()}, **source)

    assert faults(run) == [("prefix-holds-other-build", "ctl")]
