"""Values that an administrator might give to each key of slurm.conf."""

from __future__ import annotations

import platform
import re
from functools import cache
from random import Random

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import keys, releases
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.keys import Key, Kind
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules import vocabulary
from tests.differential.samples import HOST_WORDS

from .site import PACE, STATE_FOLDERS

RECORDS = (keys.GLOBAL, "NodeName", "PartitionName", "DownNodes", "NodeSet")

_PROGRAM = re.compile(r"Prog(ram)?$|(Prolog|Epilog)(Slurmctld)?$|Script$")
# The host has no cgroups, special hardware or PMIx, and the judge relies on a quick scheduler.
_UNUSABLE = HOST_WORDS | {
    *("cgroup", "ibmaem", "pm_counters", "rapl", "lustre", "sysfs", "cncu", "cray_shasta", "example"),
    *("pmix", "pmix_v2", "pmix_v3", "pmix_v4", "pmix_v5", "pmix_v6", "NoInAddrAny", "EnableIPv6"),
    *("bf_interval", "sched_interval", "batch_sched_delay", "sched_min_interval", "bf_yield_interval"),
    *("NetRaw", "NetworkRaw", "slurmstepd_memlock", "slurmstepd_memlock_all"),
}
_KEPT = {"SchedulerParameters": PACE, "SlurmdParameters": "config_overrides"}
_BY_KIND = {
    Kind.INTEGER: "30 60 120 600",
    Kind.SWITCH: "0 1",
    Kind.BOOLEAN: "YES YES NO",
    Kind.TIME: "00:30:00 12:00:00 1-00:00:00 14-00:00:00",
}
# A name may stand for a key of any kind of line, or be preceded by that of one kind.
_BY_NAMES = {
    "AccountingStorageBackupHost AccountingStorageHost JobCompHost": "ctl1",
    "AccountingStorageExternalHost": "ctl1:6819",
    "AccountingStoragePass JobCompPass": "/run/munge/munge.socket.2",
    "AccountingStoragePort JobCompPort SlurmdPort": "7100",
    "AccountingStorageTRES": "gres/gpu license/matlab",
    "AccountingStorageUser JobCompUser SlurmUser SlurmdUser": "root",
    "AllocNodes": "ctl1 n1 ALL",
    "AllowAccounts DenyAccounts": "physics chemistry",
    "AllowGroups": "physics carol root ALL",
    "AllowQos DenyQos QOS": "normal high",
    "Alternate SuspendExcParts": "batch gpu",
    "AuthAltTypes": "auth/jwt",
    "AuthInfo": "ttl=600 cred_expire=60",
    "AuthType": "auth/munge",
    "BackupAddr": "10.77.0.12",
    "BackupController": "ctl2",
    "BcastAddr NodeAddr": "10.77.0.31",
    "BcastExclude": "none /lib,/usr/lib",
    "Boards": "1 2",
    "BurstBufferParameters CertgenParameters CertmgrParameters CliFilterParameters": "verbose",
    "BurstBufferType": "burst_buffer/lua",
    "CertgenType": "certgen/script",
    "CertmgrType": "certmgr/script",
    "ClusterName": "other",
    "ControlAddr SlurmctldAddr": "10.77.0.11",
    "ControlMachine": "ctl1",
    "CoreSpecCount RestrictedCoresPerGPU": "1",
    "CoresPerSocket CPUs Procs": "1 2 4",
    "CpuBind": "none core socket thread",
    "CPUSpecList": "0 1",
    "CredType CryptoType": "cred/munge",
    "DataParserParameters": "v0.0.42+fast",
    "DefCPUPerGPU": "1 2 4",
    "DefMemPerCPU DefMemPerGPU DefMemPerNode": "100 1000 3000 6000 9000",
    "DownNodes.State": "DRAIN DOWN FAIL",
    "EnforcePartLimits": "ALL ANY NO",
    "Feature Features": "ib ssd big ib,ssd,new",
    "FirstJobId": "5 1000",
    "Gres": "gpu:a100:1 gpu:a100:2 gpu:a100:4 gpu:t4:2 gpu:2",
    "GresConf": "Name=gpu,File=/dev/nvidia0",
    "GresTypes": "gpu,shard gpu,scratch scratch",
    "InteractiveStepOptions": "--interactive",
    "JobCompLoc": "/var/log/slurm/completed",
    "JobCredentialPrivateKey JobCredentialPublicCertificate": "/etc/slurm/credential",
    "JobCompParams PrEpParameters PriorityParameters PrioritySiteFactorParameters": "verbose",
    "JobCompType": "jobcomp/filetxt jobcomp/none",
    "JobContainerType": "job_container/tmpfs job_container/none",
    "Licenses": "matlab:4 matlab:1,ansys:2 matlab:8,ansys:2,comsol:1",
    "MailDomain": "example.org",
    "MaxArraySize": "0 2 5 10001",
    "MaxCPUsPerNode MaxCPUsPerSocket MaxNodes MinNodes MaxTasksPerNode": "1 1 2 4",
    "MaxDBDMsgs": "20000",
    "MaxJobCount": "5 12 30 20000",
    "MaxJobId": "8 100000 1000000",
    "MaxMemPerCPU MaxMemPerNode": "400 1000 3000 8000",
    "MaxNodeCount": "3 4 64",
    "MCSParameters": "ondemand,select enforced,select enforced,noselect",
    "MemSpecLimit": "100 1500 3500",
    "MessageTimeout": "20 30",
    "MetricsAuthUsers": "alice",
    "MinJobAge SlurmctldTimeout SlurmdTimeout": "400 600",
    "MpiDefault": "pmi2 mpi/pmi2",
    "MpiParams": "ports=12000-12999",
    "NamespaceType": "namespace/tmpfs",
    "NodeFeaturesPlugins": "node_features/helpers",
    "NodeHostname": "other",
    "NodeName.State": "UNKNOWN DRAIN DOWN FAIL FUTURE",
    "Nodes SuspendExcNodes": "n1 n1,n2 n2,n3 n4 n1,n2,n3,n4",
    "OverSubscribe Shared": "NO YES:2 FORCE:2 EXCLUSIVE",
    "OverTimeLimit": "0 10 UNLIMITED",
    "Parameters": "l3cache_as_socket",
    "PartitionName.SelectTypeParameters": "CR_Core CR_Socket CR_Core_Memory CR_Socket_Memory",
    "PartitionName.State": "UP DOWN DRAIN INACTIVE",
    "PluginDir": f"/usr/lib/{platform.machine()}-linux-gnu/slurm-wlm:/usr/local/lib",
    "PlugStackConfig": "/etc/slurm/other-plugstack.conf",
    "Port": "7011",
    "PowerParameters SwitchParameters TLSParameters": "verbose",
    "PreemptMode": "OFF CANCEL REQUEUE GANG SUSPEND,GANG",
    "PrEpPlugins": "prep/script",
    "PriorityWeightTRES TRESBillingWeights TRESWeights": "CPU=1 CPU=2,Mem=1",
    "ProctrackType": "proctrack/linuxproc",
    "PropagatePrioProcess ReturnToService": "0 1 2",
    "PropagateResourceLimits PropagateResourceLimitsExcept": "MEMLOCK CORE,STACK",
    "RealMemory": "1000 2500 5000 16000",
    "Reason": "repairs",
    "RequeueExit RequeueExitHold": "100 100-110",
    "SelectTypeParameters": "CR_Core CR_CPU CR_CPU_Memory CR_Socket_Memory CR_Core_Memory,CR_LLN",
    "SlurmctldDebug SlurmctldSyslogDebug SlurmdDebug SlurmdSyslogDebug": "error verbose debug",
    "SlurmctldHost": "ctl1(10.77.0.11)",
    "SlurmctldHttpAuthParameters SlurmdHttpAuthParameters": "disable_token_creation",
    "SlurmctldLogFile SlurmSchedLogFile": "/var/log/slurm/other.log",
    "SlurmctldPidFile": "/run/slurm/other.pid",
    "SlurmctldPlugstack": "nonstop",
    "SlurmctldPort": "6820 6817-6818 6820-6821",
    "SlurmdLogFile": "/var/log/slurm/other-%n.log",
    "SlurmdPidFile": "/run/slurm/other-%n.pid",
    "SlurmdSpoolDir": "/var/spool/slurmd/other-%n",
    "SlurmSchedLogLevel": "0 1",
    "Sockets SocketsPerBoard ThreadsPerCore": "1 2",
    "SrunPortRange": "60001-63000",
    "StateSaveLocation": STATE_FOLDERS[1],
    "SuspendTime": "3600 INFINITE",
    "TmpDisk": "0 10 200",
    "TmpFS": "/var/tmp",
    "Topology": "default",
    "TopologyPlugin": "topology/tree",
    "VSizeFactor": "0 1000",
}
_BY_NAME = {name: values.split() for names, values in _BY_NAMES.items() for name in names.split()}
_LISTS = {**vocabulary.STRICT_LISTS, **vocabulary.LAX_LISTS}


@cache
def working_keys(record: str, release: str) -> list[Key]:
    """Return the keys that a release reads on one kind of line of slurm.conf."""
    known = keys.section("slurm.conf", record).values()
    return [key for key in known if releases.parse(release) in key.releases and key.kind is not Kind.RECORD]


def draw_value(random: Random, key: Key, release: str) -> str:
    if listed := _BY_NAME.get(f"{key.record}.{key.name}") or _BY_NAME.get(key.name):
        return random.choice(listed)
    if plugins := vocabulary.PLUGINS.get(key.name):
        return f"{plugins.prefix}/{random.choice(_words(plugins.names, release)).name}"
    if key.name in vocabulary.ONE_OF:
        return random.choice(vocabulary.ONE_OF[key.name].split())
    if key.name in _LISTS:
        words = _words(_LISTS[key.name], release)
        drawn = [
            f"{word.name}={random.choice((30, 100))}" if word.argument == "#" else word.name
            for word in random.sample(words, min(len(words), random.choice((1, 1, 2))))
        ]
        return ",".join(filter(None, (_KEPT.get(key.name), *drawn)))
    if _PROGRAM.search(key.name):
        return "/bin/true"
    return random.choice(_BY_KIND[key.kind].split())


def _words(listed: str, release: str) -> list[vocabulary.Word]:
    current = set(vocabulary.current(listed, releases.parse(release)))
    words = [word for word in vocabulary.words(listed).values() if word.name in current]
    usable = [word for word in words if word.name not in _UNUSABLE and word.argument != "*"]
    return usable or words or list(vocabulary.words(listed).values())
