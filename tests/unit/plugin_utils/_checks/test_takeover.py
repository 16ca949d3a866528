import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._checks import takeover
from tests.surveys import faults, host, planned

CTL, NODE = "munged scontrol slurmctld", "munged scontrol slurmd"
FILES = {
    "slurm.conf": "# Ours.\nClusterName=cluster\nSlurmctldHost=ctl\nSlurmUser=sched\nInclude nodes.conf\n",
    "nodes.conf": "NodeName=n1 CPUs=1 RealMemory=100\nPartitionName=batch Nodes=n1 Default=YES\n",
    "cgroup.conf": "ConstrainCores=yes\n",
}
INVENTORY = {
    "slurm_defaults": False,
    "slurm_conf": {"SlurmUser": "sched", "SlurmctldHost": "ctl"},
    "slurm_node_groups": {"slurm_compute": {"CPUs": 1, "RealMemory": 100}},
    "slurm_partitions": {"batch": {"Default": True}},
    "slurm_cgroup_conf": {"ConstrainCores": True},
}


def taken_over(node=None, controller=None, **variables):
    hosts = {"ctl": controller or host(CTL, files=FILES), "n1": node or host(NODE, files=FILES)}
    return planned(hosts, FILES, **{**INVENTORY, **variables})[0]


def paths(run, name):
    return sorted(run.target.assignments[name].files.keys() - {"/etc/munge/munge.key"})


def test_files_that_mean_what_the_inventory_says_stay_as_they_are():
    run = taken_over(host(NODE, files={**FILES, "nodes.conf": f"# A copy.\n{FILES['nodes.conf']}"}))

    assert run.target.bundle.config == {name: FILES[name] for name in ("slurm.conf", "cgroup.conf")}
    assert (faults(run), str(run.plan), run.target.bundle.key) == ([], "no change", b"k" * 32)
    assert takeover.plan_lines(run) == ["takes over ctl,n1; nothing needs a restart"]


@pytest.mark.parametrize(
    ("node", "variables", "plan"),
    [
        (None, {"slurm_keep_found_files": False}, ""),
        (host(NODE, runs=False), {}, ""),
        (None, {"slurm_cgroup_conf": {}}, None),
        (None, {"slurm_partitions": {"batch": {"Default": True, "MaxNodes": 1}}}, "batch MaxNodes"),
    ],
    ids=["asked-for", "a-host-lacks-them", "unmanaged-file", "a-change"],
)
def test_they_are_replaced_when_that_is_needed(node, variables, plan):
    run = taken_over(node, **variables)

    assert str(run.plan).startswith(plan or "")
    assert str(run.plan).endswith(
        "no change" if plan is None else "replaces the hand-kept files; reconfigure"
    )


@pytest.mark.parametrize(
    "own",
    [
        {**FILES, "cgroup.conf": "ConstrainCores=no\n"},
        {**FILES, "nodes.conf": "NodeName=n1 CPUs=2\n"},
        {name: text for name, text in FILES.items() if name != "cgroup.conf"},
    ],
)
def test_a_nodes_own_setting_is_not_overwritten_unseen(own):
    assert faults(taken_over(host(NODE, files=own))) == [("hand-kept-file-differs", "n1")]


def test_a_file_that_only_a_node_has_stays():
    run = taken_over(host(NODE, files={**FILES, "gres.conf": "Name=gpu File=/dev/nvidia0\n"}))

    assert (faults(run), paths(run, "n1")) == ([], ["/etc/slurm/cgroup.conf", "/etc/slurm/slurm.conf"])


@pytest.mark.parametrize(
    ("node", "rule"),
    [
        ({"daemon": {"reads_instead": "/usr/local/etc/slurm.conf"}}, "daemon-reads-elsewhere"),
        ({"key_instead": "/secrets/munge.key"}, "daemon-reads-elsewhere"),
        ({"running": ["munge"]}, "daemon-outside-systemd"),
    ],
)
def test_a_daemon_that_the_run_would_misjudge_is_refused(node, rule):
    assert faults(taken_over(host(NODE, files=FILES, **node))) == [(rule, "n1")]


def test_a_site_keeps_its_units_for_a_prefix_and_is_not_moved_to_one_unasked():
    own = host(CTL, files=FILES, daemon={"in_prefix": True})

    run = taken_over(controller=own, slurm_prefix="/opt/slurm")

    assert paths(run, "ctl") == ["/etc/slurm/cgroup.conf", "/etc/slurm/slurm.conf"]
    assert "/etc/systemd/system/slurmd.service" in paths(run, "n1")
    assert faults(run) == [("daemon-outside-prefix", "n1")]


@pytest.mark.parametrize(("user", "amended"), [("sched", False), ("", False), ("slurm", True)])
def test_a_unit_is_amended_only_if_it_has_another_account(user, amended):
    run = taken_over(controller=host(CTL, files=FILES, unit={"user": user}))

    assert any("slurmctld.service.d" in path for path in paths(run, "ctl")) == amended


def test_a_node_that_fetches_its_files_goes_on_doing_so():
    run = taken_over(host(NODE, daemon={"fetches": True}))

    assert (faults(run), str(run.plan), paths(run, "n1")) == ([], "no change", [])
    assert set(run.target.assignments["n1"].fetch) == {"slurm.conf", "cgroup.conf"}
    assert run.target.assignments["n1"].remove == ["/etc/slurm/slurm.conf"]


def test_the_plan_names_a_file_that_only_the_controller_has():
    script = {"job_submit.lua": "return 0\n"}
    hosts = {"ctl": host(CTL, files={**FILES, **script}), "n1": host(NODE, files=FILES)}

    run, _ = planned(hosts, {**FILES, **script}, **INVENTORY, slurm_files=script)

    assert takeover.plan_lines(run) == [
        "takes over ctl,n1; nothing needs a restart",
        "copies job_submit.lua to n1",
    ]


def test_a_configless_node_may_not_remove_files_from_a_shared_folder():
    run = taken_over(host(NODE, files=FILES, shared=True), slurm_configless=True)

    assert faults(run) == [("config-folder-shared", "n1")]


def test_a_node_that_has_fetched_older_files_is_not_restarted_unannounced():
    node = host(NODE, daemon={"fetches": True}, fetched={"slurm.conf": "older"})

    assert faults(taken_over(node)) == [("hand-kept-file-differs", "n1")]
    assert faults(taken_over(node, slurm_keep_found_files=False)) == []
