"""What Slurm assumes for a key that is absent, so that spelling out a default is no change."""

from __future__ import annotations

from ...module_utils._config.releases import Release

_GLOBAL = {
    "AccountingStorageHost": "localhost",
    "AccountingStoragePort": "6819",
    "AccountingStorageType": "accounting_storage/none",
    "AuthType": "auth/munge",
    "BatchStartTimeout": "10",
    "BcastExclude": "/lib,/usr/lib,/lib64,/usr/lib64",
    "CompleteWait": "0",
    "CredType": "cred/munge",
    "DisableRootJobs": "NO",
    "EnforcePartLimits": "NO",
    "FastSchedule": "1",
    "FirstJobId": "1",
    "HealthCheckInterval": "0",
    "InactiveLimit": "0",
    "InteractiveStepOptions": "--interactive --preserve-env --pty $SHELL",
    "JobAcctGatherFrequency": "30",
    "JobAcctGatherType": "jobacct_gather/none",
    "JobCompType": "jobcomp/none",
    "JobContainerType": "job_container/none",
    "JobRequeue": "1",
    "KillOnBadExit": "0",
    "KillWait": "30",
    "MaxArraySize": "1001",
    "MaxJobCount": "10000",
    "MaxStepCount": "40000",
    "MaxTasksPerNode": "512",
    "MessageTimeout": "10",
    "MinJobAge": "300",
    "MpiDefault": "none",
    "OverTimeLimit": "0",
    "PrEpPlugins": "prep/script",
    "PreemptMode": "OFF",
    "PreemptType": "preempt/none",
    "ProctrackType": "proctrack/cgroup",
    "ResumeRate": "300",
    "ResumeTimeout": "60",
    "ReturnToService": "0",
    "SchedulerTimeSlice": "30",
    "SchedulerType": "sched/backfill",
    "SlurmUser": "root",
    "SlurmctldDebug": "info",
    "SlurmctldPidFile": "/var/run/slurmctld.pid",
    "SlurmctldPort": "6817",
    "SlurmctldTimeout": "120",
    "SlurmdDebug": "info",
    "SlurmdPidFile": "/var/run/slurmd.pid",
    "SlurmdPort": "6818",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmdTimeout": "300",
    "SlurmdUser": "root",
    "StateSaveLocation": "/var/spool",
    "SuspendRate": "60",
    "SuspendTimeout": "30",
    "SwitchType": "switch/none",
    "TCPTimeout": "2",
    "TaskPlugin": "task/none",
    "TmpFS": "/tmp",
    "UnkillableStepTimeout": "60",
    "WaitTime": "0",
}
NODE = {"RealMemory": "1", "State": "UNKNOWN", "TmpDisk": "0", "Weight": "1"}
PARTITION = {
    **dict.fromkeys(("AllowAccounts", "AllowGroups", "AllowQos"), "ALL"),
    **dict.fromkeys(
        ("Default", "ExclusiveUser", "Hidden", "LLN", "OverSubscribe", "ReqResv", "RootOnly"), "NO"
    ),
    **dict.fromkeys(("MaxCPUsPerNode", "MaxNodes", "MaxTime"), "UNLIMITED"),
    "GraceTime": "0",
    "PriorityJobFactor": "1",
    "PriorityTier": "1",
    "State": "UP",
}


def global_defaults(release: Release) -> dict[str, str]:
    modern = release >= (23, 11)
    return {
        **_GLOBAL,
        "SelectType": "select/cons_tres" if modern else "select/linear",
        "PriorityType": "priority/multifactor" if modern else "priority/basic",
        "TreeWidth": "16" if modern else "50",
    }
