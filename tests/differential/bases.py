"""Sound configurations to mutate. On every release and on the judge's hosts, each starts and runs jobs."""

_HEAD = """\
ClusterName=lab
SlurmctldHost=ctl1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
SlurmdParameters=config_overrides
"""

_SMALL = """\
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
NodeName=n[1-4] NodeAddr=10.77.0.[21-24] CPUs=4 RealMemory=1000
PartitionName=batch Nodes=ALL Default=YES
"""

_SITE = """\
# A mid-sized site
AuthType=auth/munge
ProctrackType=proctrack/cgroup
TaskPlugin=task/affinity,task/cgroup
PrologFlags=Contain
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerType=sched/backfill
SchedulerParameters=bf_continue,bf_window=2880
PriorityType=priority/multifactor
PriorityDecayHalfLife=7-0
PriorityWeightPartition=1000
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
DefMemPerCPU=500
ReturnToService=1
SlurmctldPort=6817
SlurmctldDebug=info
Licenses=matlab:10
GresTypes=gpu
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64000 State=UNKNOWN
NodeName=n[1-2] NodeAddr=10.77.0.[21-22] CPUs=16 Features=ib,ssd Weight=10
NodeName=n[3-4] NodeAddr=10.77.0.[23-24] Gres=gpu:a100:2 Features=ib \\
    MemSpecLimit=1000 CoreSpecCount=1
NodeSet=fast Feature=ssd
PartitionName=DEFAULT MaxTime=1-00:00:00 State=UP
PartitionName=batch Nodes=fast,n3 Default=YES DefaultTime=01:00:00 TRESBillingWeights="CPU=1.0,Mem=0.25G"
PartitionName=gpu Nodes=n[3-4] PriorityTier=5 PriorityJobFactor=5 OverSubscribe=NO MaxNodes=2
DownNodes=n4 State=DRAIN Reason="new fans due"
"""

_CGROUP = "ConstrainCores=yes\nConstrainRAMSpace=yes\nAllowedRAMSpace=100\nCgroupPlugin=autodetect\n"

_CLOUD = """\
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
GresTypes=gpu,scratch
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=600
SuspendExcNodes=n[1-4]:2
NodeName=n[1-4] NodeAddr=10.77.0.[21-24] Sockets=2 CoresPerSocket=2 State=CLOUD Gres=gpu:a100:2,scratch:4G
PartitionName=batch Nodes=ALL Default=YES
"""

_GRES = """\
Name=gpu Type=a100 File=/dev/nvidia0 Cores=0-1
Name=gpu Type=a100 File=/dev/nvidia1 Cores=2-3
NodeName=n[1-4] Name=scratch Count=4G Flags=CountOnly
"""

_TREE = (
    "SwitchName=l1 Nodes=n[1-2]\nSwitchName=l2 Nodes=n[3-4] LinkSpeed=100\nSwitchName=top Switches=l[1-2]\n"
)

_OLD = """\
clustername = lab
ControlMachine=ctl1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
SlurmdParameters=config_overrides
proctracktype=proctrack/pgid
SelectType=select/linear
SwitchType=switch/none
MpiDefault=none
Include nodes.conf
partitionname=batch nodes=n[1-4] default=yes Shared=FORCE:2 Priority=7
"""

_TWO_GPUS = "Name=gpu Type=a100 File=/dev/nvidia[0-1]\n"

_GPUS = """\
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
GresTypes=gpu,shard
NodeName=DEFAULT CoresPerSocket=2 ThreadsPerCore=2 RealMemory=4000
NodeName=n[1-4] NodeAddr=10.77.0.[21-24] Gres=gpu:a100:2,shard:8
PartitionName=batch Nodes=ALL Default=YES MaxMemPerNode=3000
"""

_PLUGINS = """\
JobSubmitPlugins=lua
NodeFeaturesPlugins=node_features/helpers
AcctGatherProfileType=acct_gather_profile/influxdb
TaskProlog=/bin/true
SrunPortRange=60001-63000
"""

_PLUGIN_FILES = {
    "job_submit.lua": "function slurm_job_submit(job, partitions, uid)\n    return slurm.SUCCESS\nend\n"
    "function slurm_job_modify(job, record, partitions, uid)\n    return slurm.SUCCESS\nend\n",
    "helpers.conf": "Feature=fast Helper=/bin/true\nBootTime=60\n",
    "acct_gather.conf": "ProfileInfluxDBHost=ctl1:8086\nProfileInfluxDBDatabase=jobs\n"
    "ProfileInfluxDBRTPolicy=autogen\nProfileInfluxDBDefault=None\n",
    "plugstack.conf": "include plugstack.conf.d/*.conf\n",
    "plugstack.conf.d/site.conf": "optional /opt/site/spank.so mode=quiet\n",
    "oci.conf": "RunTimeQuery=true\nRunTimeRun=true\nRunTimeKill=true\nRunTimeDelete=true\n",
}

_SLURMDBD = """\
DbdHost=ctl1
DbdPort=6819
SlurmUser=slurm
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
StoragePass=lab
StorageLoc=slurm_acct_db
PurgeJobAfter=12months
"""

_ACCOUNTING = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=ctl1\n"

NO_CGROUPS = "CgroupPlugin=cgroup/v1"
"""With this and no cgroup plugin in slurm.conf, every release runs jobs on a host without cgroups."""

_BASES = {
    "small": {"slurm.conf": _HEAD + _SMALL},
    "site": {"slurm.conf": _HEAD + _SITE, "cgroup.conf": _CGROUP, "gres.conf": _TWO_GPUS},
    "cloud": {"slurm.conf": _HEAD + _CLOUD, "gres.conf": _GRES},
    "tree": {"slurm.conf": f"{_HEAD}TopologyPlugin=topology/tree\n{_SMALL}", "topology.conf": _TREE},
    "old": {
        "slurm.conf": _OLD,
        "nodes.conf": "NodeName=n[1-4] NodeAddr=10.77.0.[21-24] Procs=4 Feature=ib\n",
    },
    "gpus": {
        "slurm.conf": _HEAD + _GPUS,
        "gres.conf": f"{_TWO_GPUS}Name=shard Count=8 File=/dev/nvidia[0-1]\n",
    },
    "plugins": {"slurm.conf": _HEAD + _PLUGINS + _SMALL, **_PLUGIN_FILES},
    "accounting": {"slurm.conf": _HEAD + _ACCOUNTING + _SMALL, "slurmdbd.conf": _SLURMDBD},
}
BASES = {name: {"cgroup.conf": f"{NO_CGROUPS}\n", **files} for name, files in _BASES.items()}
