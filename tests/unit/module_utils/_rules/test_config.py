"""Each fault gives exactly one finding, and sound configurations give none."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import RELEASES
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config

HEAD = "ClusterName=lab\nSlurmctldHost=ctl1\nSlurmUser=slurm\n"
NODES = "NodeName=n[1-4] CPUs=4 RealMemory=8000"
PARTITION = "PartitionName=batch Nodes=n[1-4] Default=YES"
POWER = "SuspendProgram=/bin/s\nResumeProgram=/bin/r\nSuspendTime=600"
GPUS = {"more": "GresTypes=gpu", "node": "Gres=gpu:2"}
CONTAINER = "JobContainerType=job_container/tmpfs\nPrologFlags=Contain"
DBD = "DbdHost=db\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\n"


def config(more="", node="", partition="", **others):
    text = f"{HEAD}{NODES} {node}\n{PARTITION} {partition}\n{more}\n"
    return {"slurm.conf": text, **{f"{name}.conf": text for name, text in others.items()}}


def rules(files, version="24.11"):
    return [f"{finding.severity} {finding.rule}" for finding in check_config(files, version)]


FAULTS = [
    ("error syntax-error", config("MaxJobCount=5 KillWait=5")),
    ("error syntax-error", config(" Include nodes.conf\nPartitionName=b Nodes=m1")),
    ("error include-missing", config("Include nodes.conf\nPartitionName=b Nodes=m1")),
    ("error include-unterminated", {"slurm.conf": config()["slurm.conf"] + "Include a", "a": ""}),
    ("error include-invalid", config("Include conf.d/*.conf")),
    ("error unknown-key", config("NodeNam=m1 CPUs=2\nPartitionName=b Nodes=m1")),
    ("error unknown-key", config("PreemptTyp=preempt/qos\nPreemptMode=CANCEL")),
    ("error unknown-key", config(node="Sokets=2 CoresPerSocket=3")),
    ("error removed-key", config("CacheGroups=0")),
    (
        "error duplicate-node",
        config("NodeName=a NodeHostname=b\nNodeName=b NodeHostname=c\nPartitionName=b Nodes=a,b"),
    ),
    (
        "error duplicate-node",
        {"slurm.conf": f"{HEAD}NodeName=localhost,n1 NodeAddr=a,b\nPartitionName=p Nodes=ALL Default=YES\n"},
    ),
    ("error key-too-new", config("NamespaceType=namespace/none")),
    ("warning defunct-key", config("LaunchType=launch/slurm")),
    ("warning duplicate-key", config("KillWait=1\nkillwait=2")),
    ("warning renamed-key", config("KeepAliveTime=60")),
    ("error hostlist-invalid", config("NodeName=m[2-1]\nPartitionName=b Nodes=m1")),
    ("warning hostlist-invalid", config("DownNodes=n[2-1]")),
    ("error limit-exceeded", config("NodeName=m[1-65536]x[1-65536]")),
    ("warning swallowed-key", config(node="Features= Weight=5")),
    ("error swallowed-key", config(node="Weight= Features=ib")),
    ("error stray-quote", config("PartitionName=b Nodes='n1'")),
    ("warning value-cut-by-comment", config(node="Reason=bug#12")),
    ("error template-residue", config(node="Features=['ib', 'ssd']")),
    ("warning invisible-character", config(node="Features=ib\xa0")),
    ("warning operator-ignored", config("DebugFlags+=Steps")),
    ("error invalid-value", config("PriorityCalcPeriod=0")),
    ("warning invalid-value", config("PartitionName=DEFAULT MaxTime=1d")),
    ("warning misread-value", config(partition="MaxTime=12:00")),
    ("warning misread-value", config("KillWait=010")),
    ("warning misread-value", config(POWER + "m")),
    ("error out-of-range", config("MaxDBDMsgs=9999")),
    ("warning out-of-range", config("MinJobAge=1")),
    ("warning relative-path", config("SlurmdSpoolDir=spool")),
    ("error unknown-option", config("PrologFlags=Contian\nSlurmctldParameters=enable_stepmgr")),
    ("warning ignored-option", config("SchedulerParameters=bf_continue=false")),
    ("warning ignored-option", config("SchedulerParameters=bf_window=2d")),
    ("warning ignored-option", config("SlurmctldParameters=cloud_reg_addrs")),
    ("error unknown-plugin", config("SelectType=select/cons_res\nMaxNodeCount=9")),
    ("error missing-setting", config("JobContainerType=job_container/tmpfs", job_container="BasePath=/s\n")),
    ("error conflicting-settings", config("SelectTypeParameters=CR_Memory")),
    ("warning ignored-setting", config("ControlMachine=ctl1")),
    ("warning ignored-setting", config(node="Procs=2")),
    ("warning ignored-setting", config("NodeName=DEFAULT Weight=5")),
    ("warning impossible-limits", config(partition="MaxTime=0")),
    (
        "warning impossible-limits",
        config("SelectTypeParameters=CR_Core_Memory\nNodeName=m1\nPartitionName=b Nodes=m1"),
    ),
    ("warning misread-value", config(partition="MaxTime=48:00")),
    ("warning misread-value", config("DebugFlags=Task")),
    ("warning misread-value", config("RequeueExit=300")),
    ("warning misread-value", config("Epilog=/bin/e,")),
    (
        "warning gres-mismatch",
        config(**GPUS, gres="Name=gpu File=/dev/g0 Cores=0-1\nName=gpu File=/dev/g1\n"),
    ),
    ("error duplicate-controller", config("SlurmctldHost=ctl1(10.0.0.1)")),
    ("warning needs-accounting", config("PriorityWeightFairshare=10")),
    ("error untracked-tres", config(partition="TRESBillingWeights=Memory=1")),
    ("error duplicate-node", config("NodeName=n[4-5]")),
    ("error invalid-name", config("NodeSet=n1 Nodes=n2")),
    ("error list-length-mismatch", config(node="NodeAddr=10.0.0.[1-3]")),
    ("warning not-inherited", config("PartitionName=DEFAULT ExclusiveUser=YES")),
    ("warning cpu-layout", config(node="Sockets=3")),
    ("warning specialization-invalid", config(node="CPUSpecList=4")),
    ("error unknown-node", config("NodeSet=s Nodes=m1\nPartitionName=b Nodes=s\nPartitionName=c Nodes=s")),
    ("warning no-nodes", config("NodeSet=s Feature=IB", "Features=ib")),
    ("error too-many-nodes", config("MaxNodeCount=3")),
    ("error duplicate-partition", config("PartitionName=batch Nodes=n1")),
    ("warning no-partitions", {"slurm.conf": HEAD + NODES}),
    ("warning default-partition", config("PartitionName=b Nodes=n1 Default=YES")),
    ("warning unknown-partition", config(partition="Alternate=Batch")),
    ("warning impossible-limits", config(partition="MaxTime=60 DefaultTime=61")),
    ("warning impossible-limits", config("DefMemPerCPU=8001")),
    ("warning power-saving-off", config("SuspendTime=600\nSuspendProgram=/bin/s")),
    ("warning power-saving-off", config(node="State=CLOUD")),
    ("warning power-timing", config(f"{POWER}\nResumeTimeout=0")),
    ("warning shared-endpoint", config(node="NodeAddr=10.0.0.1")),
    ("warning loopback-node-address", config("NodeName=m1 NodeAddr=127.0.1.1", "NodeAddr=10.0.0.[1-4]")),
    ("warning malformed-address", config(node="NodeAddr=10.0.0.[253-256]")),
    ("warning malformed-address", config(node="NodeAddr=fd00::[1-4]")),
    ("warning ports-overlap", config("SrunPortRange=60001-63000\nMpiParams=ports=63000-63999")),
    ("warning ports-overlap", config("SlurmdPort=6817")),
    ("warning dynamic-nodes-conflict", config("MaxNodeCount=9\nTopologyParam=RouteTree")),
    ("warning gres-undeclared", config(node="Gres=gpu:1")),
    ("warning gres-malformed", config("GresTypes=gpu", "Gres=gpu:2x")),
    ("error gres-record-invalid", config(**GPUS, gres="Name=gpu File=/dev/g[0-1] Count=3\n")),
    (
        "warning gres-mismatch",
        config(**GPUS, gres="Name=gpu Type=t4 File=/dev/g0\nName=gpu Type=t4 File=/dev/g1\n"),
    ),
    ("warning gres-mismatch", config(**GPUS, gres="Name=gpu File=/dev/g0\n")),
    ("error unknown-key", config(**GPUS, gres="Name=gpu Fiel=/dev/g[0-1]\n")),
    ("error conflicting-settings", config(cgroup="CgroupPlugin=disabled\n")),
    ("warning companion-file-missing", config("JobContainerType=job_container/tmpfs\nPrologFlags=X11")),
    ("warning conflicting-settings", config(CONTAINER, job_container="BasePath=/tmp\n")),
    ("error missing-setting", config(CONTAINER, job_container="NodeName=n1 AutoBasePath=true\n")),
    ("error unknown-key", config(CONTAINER, job_container="BasePath=/s\nInitScript=/bin/true\n")),
    ("error invalid-value", config(slurmdbd=f"{DBD}PurgeJobAfter=1year\n")),
    ("error missing-setting", config(slurmdbd="DbdHost=db\n")),
    (
        "warning accounting-mismatch",
        config("AccountingStorageType=accounting_storage/slurmdbd", slurmdbd=f"{DBD}DbdPort=7031\n"),
    ),
]

PRODUCTION = {
    "slurm.conf": """\
ClusterName=alpha
SlurmctldHost=ctl1(10.0.0.1)
SlurmctldHost=ctl2(10.0.0.2)
SlurmUser=slurm
SlurmctldPort=6820-6823
SrunPortRange=60001-63000
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key=/var/spool/slurmctld/jwt.key
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu,gres/gpu:a100
AccountingStoreFlags=job_comment
JobAcctGatherType=jobacct_gather/cgroup
JobAcctGatherFrequency=30
TaskPlugin=task/cgroup,task/affinity
PrologFlags=Contain,X11
Epilog=/etc/slurm/epilog.d/*
MpiDefault=pmix
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE
SchedulerParameters = bf_continue,bf_window=10080,bf_max_job_user=50,default_queue_depth=500
PriorityType=priority/multifactor
PriorityFlags=FAIR_TREE,MAX_TRES
PriorityWeightFairshare=100000
PreemptType=preempt/qos
PreemptMode=REQUEUE
PrivateData=jobs,usage
PropagateResourceLimitsExcept=MEMLOCK
InteractiveStepOptions="--interactive --preserve-env --pty $SHELL"
DefMemPerCPU=2000
GresTypes=gpu,shard
# Größe der Knoten
NodeName=DEFAULT Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=250000
NodeName=node-1[01-36] Feature=ib,avx2
NodeName=gpu[1-2] CPUs=32 Gres=gpu:a100:4,shard:32
NodeName=login1
PartitionName=DEFAULT MaxTime=2-00:00:00 DefaultTime=30:00 State=UP
PartitionName=cpu Nodes=node-1[01-36] Default=YES Shared=NO AllowGroups=ALL QOS=cpu
PartitionName=gpu Nodes=gpu[1-2] TRESBillingWeights="CPU=1.0,Mem=0.25G,GRES/gpu=8" AllowQos=gpu
""",
    "gres.conf": "NodeName=gpu[1-2] Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-15\n"
    "NodeName=gpu[1-2] Name=gpu Type=a100 File=/dev/nvidia[2-3] Cores=16-31\n"
    "NodeName=gpu[1-2] Name=shard Count=32\n",
    "cgroup.conf": "ConstrainCores=yes\nConstrainRAMSpace=yes\nAllowedSwapSpace=0\n",
    "slurmdbd.conf": f"{DBD}StoragePass=s3cret\nPurgeJobAfter=12months\n",
}


@pytest.mark.parametrize(("expected", "files"), FAULTS, ids=[expected for expected, _ in FAULTS])
def test_one_fault_is_one_finding(expected, files):
    assert rules(files) == [expected]


@pytest.mark.parametrize("release", [str(release) for release in RELEASES])
def test_a_production_configuration_gets_no_finding(release):
    assert check_config(PRODUCTION, release) == []


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (f"{POWER}\nTreeWidth=3", ["warning relay-lacks-addresses"]),
        (f"{POWER}\nTreeWidth=4", []),
        (f"{POWER}\nTreeWidth=3\nSlurmctldParameters=cloud_dns", []),
        (f"{POWER}\nSelectType=select/cons_tres\nMaxNodeCount=51", ["warning relay-lacks-addresses"]),
        (
            f"{POWER}\nSelectType=select/cons_tres\nMaxNodeCount=9\nSlurmctldParameters=cloud_dns",
            ["warning dynamic-nodes-conflict"],
        ),
    ],
)
def test_relays_lack_addresses_only_up_to_23_02(more, expected):
    files = config(more, "State=CLOUD")

    assert (rules(files, "23.02"), rules(files, "23.11")) == (expected, [])


def test_a_hostlist_suffix_needs_23_11():
    files = config(node="NodeAddr=n[1-4]-ib")

    assert (rules(files, "23.02"), rules(files, "23.11")) == (["error hostlist-suffix"], [])


def test_independent_faults_are_all_reported_in_order():
    findings = check_config(config("SchedulerType=backfill", "Weight=x TmpDisk=1G", "MaxTime=1d"), "24.11")

    assert [(finding.line, finding.severity) for finding in findings] == [
        (4, "error"),
        (4, "error"),
        (5, "error"),
        (6, "error"),
    ]


def test_a_fault_on_many_lines_is_one_finding_with_a_hostlist():
    lines = "".join(f"NodeName=m{number:04} RealMemory=64G\n" for number in range(3000))

    (finding,) = check_config(config(lines), "24.11")

    assert (finding.host, finding.line) == ("m[0000-2999]", 6)
    assert "RealMemory=65536" in finding.fix


def test_a_flood_of_different_faults_is_cut_short():
    lines = (
        f"NodeName=m{size} RealMemory={'x' * (size // 20)}{'y' * (size % 20)}\n" for size in range(1, 301)
    )

    findings = check_config(config("".join(lines)), "24.11")

    assert (len(findings), findings[-1].host) == (51, "m[51-300]")


def test_a_removed_key_names_its_release_and_successor():
    (finding,) = check_config(config("AccountingStoreJobComment=YES"), "24.11")

    assert "21.08" in finding.message
    assert "AccountingStoreFlags=job_comment" in finding.fix


def test_for_an_unknown_release_an_unknown_key_only_warns():
    assert rules(config("FutureKey=1"), "27.05") == ["warning unknown-release", "warning unknown-key"]


def test_a_rule_can_be_ignored():
    assert check_config(config("JobSubmitPlugins=ours"), "24.11", ignore=["unknown-plugin"]) == []


WORDS = """NodeName= PartitionName= NodeSet= DownNodes= Name= SwitchName= BasePath= Include Nodes=
    NodeAddr= CPUs= Gres= Port= State= MaxTime= File= Count= Cores= Default= MemSpecLimit= DefMemPerCPU=
    SuspendExcNodes= GresTypes= PriorityDecayHalfLife= TRESBillingWeights= SlurmctldHost= DEFAULT ALL
    CLOUD gpu n1 n[1-2] 1 - : , [ ] " \\ # ²"""
TEXTS = st.lists(st.sampled_from([*WORDS.split(), " ", " ", "\n", "\n"]), max_size=14).map("".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(TEXTS, TEXTS, TEXTS, TEXTS, st.sampled_from(["22.05", "26.05"]))
def test_any_text_gives_findings_and_never_a_crash(more, node, partition, other, version):
    files = config(more, node, partition, gres=other, job_container=other, slurmdbd=other)

    for finding in check_config(files, version):
        assert finding.message.endswith((".", "?"))
        assert finding.fix


@pytest.mark.parametrize("release", ["22.05", "24.11", "26.05"])
def test_mpi_default_takes_no_prefix(release):
    assert rules(config("MpiDefault=mpi/pmi2"), release) == ["error unknown-plugin"]
    assert not rules(config("MpiDefault=pmi2"), release)
