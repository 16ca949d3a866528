import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import parse
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._change.plan import compare

BASE = """\
ClusterName=a
SlurmctldHost=ctl(10.0.0.1)
SelectType=select/cons_tres
SchedulerParameters=bf_continue,bf_window=60
NodeName=gpu[01-08] NodeAddr=10.0.1.[1-8] Sockets=2 CoresPerSocket=4 RealMemory=1024
PartitionName=batch Nodes=ALL Default=YES MaxTime=1-00:00:00
PartitionName=debug Nodes=gpu[01-02]
"""


def plan(*edits, release="24.11", old=None, new=None):
    text = BASE
    for before, after in zip(edits[::2], edits[1::2]):
        assert before in text
        text = text.replace(before, after) if before else f"{text}{after}\n"
    return compare({"slurm.conf": BASE, **(old or {})}, {"slurm.conf": text, **(new or {})}, parse(release))


def test_plan_reads_as_an_administrator_would_say_it():
    result = plan("", "NodeName=gpu[09-12]", "1-00:00:00", "2-0")

    assert str(result) == "adds gpu[09-12]; batch MaxTime 1 day -> 2 days; reconfigure"


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("Nodes=n1 Priority=5 PriorityTier=9", "Nodes=n1 PriorityJobFactor=5 PriorityTier=5", []),
        (
            "Nodes=n1 Priority=5 PriorityTier=9",
            "Nodes=n1 PriorityJobFactor=5 PriorityTier=9",
            ["p PriorityTier 5 -> 9"],
        ),
        ("Nodes=n1 OverTimeLimit=010", "Nodes=n1 OverTimeLimit=10", []),
        ("Nodes=n1", "Nodes=ALL", ["p takes in all dynamic nodes"]),
        ("Nodes=n1", "Nodes=n1,s", ["p takes in dynamic nodes with the feature f"]),
        ("Nodes=ALL", "Nodes=n1", ["p takes in no dynamic nodes"]),
    ],
)
def test_a_partition_is_compared_as_slurm_reads_it(old, new, changes):
    head = "MaxNodeCount=9\nNodeName=n1\nNodeSet=s Feature=f\nPartitionName=p"

    sides = ({"slurm.conf": f"{head} {keys}\n"} for keys in (old, new))

    assert compare(*sides, parse("24.11")).sentences == changes


def test_other_spellings_are_no_change():
    nodes = """\
nodename=default procs=8 sockets=2 corespersocket=4 realmemory=1k  # all alike
NodeName=gpu[05-08] NodeAddr=10.0.1.[5-8] Weight=1
NodeName=gpu[01-04] NodeAddr=10.0.1.[1-4] ThreadsPerCore=1
"""
    respelt = """\
ClusterName=A
ControlMachine=ctl
ControlAddr=10.0.0.1
SlurmctldPort=6817
AuthType=auth/munge
SchedulerParameters=BF_WINDOW=60,bf_continue
SelectType = select/cons_tres
Include nodes.conf
PartitionName=debug Nodes=gpu02,gpu01 State=up
PartitionName=batch Nodes=gpu[01-08] Default=true MaxTime=1440
"""
    old = {"slurm.conf": BASE, "gres.conf": "NodeName=gpu[01-02] Name=gpu File=/dev/nvidia[0-1]"}
    gres = "".join(f"NodeName=gpu0{n} Files=/dev/nvidia[0,1] Name=gpu\n" for n in (2, 1))
    new = {"slurm.conf": respelt, "nodes.conf": nodes, "gres.conf": gres, "cgroup.conf": "ConstrainCores=no"}

    result = compare(old, new, parse("22.05"))

    assert (result.sentences, result.action, result.hazards) == ([], "none", [])


@pytest.mark.parametrize(
    ("edit", "on_22_05", "on_24_05", "on_24_11"),
    [
        (("", "KillWait=5"), "reconfigure", "reconfigure", "reconfigure"),
        (("", "NodeName=new"), "restart", "restart", "reconfigure"),
        (("", "SlurmctldPort=7000"), "restart", "restart", "restart"),
        (("", "AuthType=auth/slurm"), "restart", "restart", "restart"),
        (("", "MaxJobCount=5"), "restart", "reconfigure", "reconfigure"),
        (("", "GresTypes=gpu"), "restart", "reconfigure", "reconfigure"),
        (("", "SlurmctldParameters=enable_configless"), "restart", "reconfigure", "reconfigure"),
        (("", "SlurmctldParameters=idle_on_node_suspend"), "reconfigure", "reconfigure", "reconfigure"),
        (("RealMemory=1024", "RealMemory=900"), "reconfigure", "reconfigure", "reconfigure"),
        (("CoresPerSocket=4", "CoresPerSocket=2"), "restart", "reconfigure", "reconfigure"),
    ],
)
def test_the_gentlest_action_depends_on_the_release(edit, on_22_05, on_24_05, on_24_11):
    actions = [plan(*edit, release=release).action for release in ("22.05", "24.05", "24.11")]

    assert actions == [on_22_05, on_24_05, on_24_11]


def test_old_releases_add_nodes_with_the_controller_stopped():
    assert (
        str(plan("", "NodeName=x", release="22.05"))
        == "adds x; stop slurmctld, restart slurmd, start slurmctld"
    )


def test_other_files_are_compared_too():
    assert (
        str(plan(new={"cgroup.conf": "ConstrainCores=yes"}))
        == "cgroup.conf ConstrainCores no -> yes; reconfigure"
    )
    assert str(plan(new={"job_container.conf": "BasePath=/x"})).endswith("; restart slurmd")
    assert plan(old={"job_submit.lua": "a"}, new={"job_submit.lua": "b"}).sentences == [
        "changes job_submit.lua"
    ]


def test_an_old_slurmd_reads_plugstack_conf_only_when_it_starts():
    actions = [
        plan(new={"plugstack.conf": "required a.so"}, release=each).action for each in ("23.02", "23.11")
    ]

    assert actions == ["restart", "reconfigure"]


def test_lists_members_and_addresses_say_what_differs():
    result = plan(
        "bf_window=60", "bf_window=90", "Nodes=gpu[01-02]", "Nodes=gpu[02-03]", "[1-8] ", "[1-7,9] "
    )

    assert result.sentences == [
        "gpu08 NodeAddr 10.0.1.8 -> 10.0.1.9",
        "debug gains gpu03",
        "debug loses gpu01",
        "SchedulerParameters bf_window=60 -> bf_window=90",
    ]


@pytest.mark.parametrize("line", ["JobCompPass=hunter2", "JobCompLoc=https://u:hunter2@db/x"])
def test_a_password_is_never_said(line):
    (change,) = plan("", line).sentences

    assert "hunter2" not in change


JOBS = [
    Job("1", "al", "RUNNING", "batch", "gpu[07-08]"),
    Job("2", "al", "PENDING", "batch,debug", ""),
    Job("3", "bo", "PENDING", "batch", "", "gpu08"),
    Job("4", "bo", "RUNNING", "debug", "gpu01"),
]


@pytest.mark.parametrize(
    ("edit", "rule", "at_stake"),
    [
        (("[01-08] NodeAddr=10.0.1.[1-8]", "[01-07] NodeAddr=10.0.1.[1-7]"), "node-removed", "13"),
        (("CoresPerSocket=4", "CoresPerSocket=2"), "node-reshaped", "14"),
        (("=debug", "=test"), "partition-removed", "24"),
        (("ClusterName=a", "ClusterName=b"), "cluster-name-changed", "1234"),
        (("", "StateSaveLocation=/new"), "state-location-changed", "1234"),
        (("", "SlurmdSpoolDir=/new"), "spool-dir-changed", "1234"),
        (("cons_tres", "linear"), "select-type-changed", "1234"),
        (("", "AuthType=auth/slurm"), "auth-type-changed", "14"),
    ],
)
def test_hazards_know_the_jobs_at_stake(edit, rule, at_stake):
    (hazard,) = plan(*edit).hazards

    assert hazard.offline().rule == rule
    assert "".join(job.id for job in JOBS if hazard.threatens(job)) == at_stake
    assert hazard.refusal(JOBS).severity == "error"


@pytest.mark.parametrize(
    ("line", "rule", "at_stake"),
    [
        ("DownNodes=gpu08 Reason=fans", "node-set-down", "1"),
        ("SlurmctldPort=6818-6820", "controller-port-changed", "14"),
        ("JobContainerType=job_container/tmpfs", "job-container-changed", "14"),
        ("PrologFlags=NoHold,Serial", "prolog-flags-changed", "14"),
        ("PrologFlags=contain", "prolog-flags-changed", "14"),
    ],
)
def test_some_hazards_threaten_only_jobs_that_have_started(line, rule, at_stake):
    (hazard,) = plan("", line).hazards

    assert (hazard.rule, "".join(job.id for job in JOBS if hazard.threatens(job))) == (rule, at_stake)


@pytest.mark.parametrize(
    "line",
    ["DownNodes=gpu08 State=DRAIN Reason=fans", "DownNodes=gpu08 State=FUTURE", "SlurmctldPort=6810-6817"],
)
def test_draining_and_further_ports_threaten_no_job(line):
    assert not plan("", line).hazards


@pytest.mark.parametrize(
    ("old", "new"), [("Alloc", "Contain"), ("Contain", "Serial"), ("Serial", "DeferBatch")]
)
def test_other_changes_to_prolog_flags_threaten_no_job(old, new):
    before, after = ({"slurm.conf": f"{BASE}PrologFlags={flags}\n"} for flags in (old, new))

    assert not plan(old=before, new=after).hazards


@pytest.mark.parametrize(
    ("line", "daemon"),
    [
        ("AccountingStorageTRES=gres/gpu", "slurmctld"),
        ("AuthAltParameters=jwt_key=/etc/slurm/other.key", "slurmctld"),
        ("ExtSensorsType=ext_sensors/rrd", "slurmctld"),
        ("PowerPlugin=power/cray_aries", "slurmctld"),
        ("PrioritySiteFactorPlugin=site_factor/ours", "slurmctld"),
        ("CoreSpecPlugin=core_spec/cray_aries", "slurmd"),
    ],
)
def test_what_old_daemons_read_only_when_they_start(line, daemon):
    assert plan("", line, release="23.02").effects == {"reconfigure", f"restart-{daemon}"}
    assert plan("", line, release="23.11").action == "reconfigure"
