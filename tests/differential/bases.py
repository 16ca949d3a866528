"""Sound configurations to mutate. Each starts on every release, on the judge's host."""

_HEAD = """\
ClusterName=lab
SlurmctldHost=ctl1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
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
PartitionName=gpu Nodes=n[3-4] PriorityTier=5 OverSubscribe=NO MaxNodes=2
DownNodes=n4 State=DRAIN Reason="new fans due"
"""

_CGROUP = "ConstrainCores=yes\nConstrainRAMSpace=yes\nAllowedRAMSpace=100\nCgroupPlugin=autodetect\n"

_CLOUD = """\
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
SelectType=select/linear
SwitchType=switch/none
MpiDefault=none
Include nodes.conf
partitionname=batch nodes=n[1-4] default=yes Shared=FORCE:2 Priority=7
"""

BASES = {
    "small": {"slurm.conf": _HEAD + _SMALL},
    "site": {"slurm.conf": _HEAD + _SITE, "cgroup.conf": _CGROUP},
    "cloud": {"slurm.conf": _HEAD + _CLOUD, "gres.conf": _GRES},
    "tree": {"slurm.conf": f"{_HEAD}TopologyPlugin=topology/tree\n{_SMALL}", "topology.conf": _TREE},
    "old": {
        "slurm.conf": _OLD,
        "nodes.conf": "NodeName=n[1-4] NodeAddr=10.77.0.[21-24] Procs=4 Feature=ib\n",
    },
}
