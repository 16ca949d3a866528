"""Faults that slurmd, slurmdbd or a job would show, each beside the sound case that is nearest to it."""

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.folder import read_folder
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.sources import read_source
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from tests.rule_examples import as_files

BATCH = "PartitionName=batch Nodes=ALL Default=YES"
NODES = "NodeName=n[1-4] CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000"
MEMORY = "SelectTypeParameters=CR_Core_Memory"
HELPERS = "NodeFeaturesPlugins=node_features/helpers\n# helpers.conf"
INFLUX = "AcctGatherProfileType=acct_gather_profile/influxdb\n# acct_gather.conf\nProfileInfluxDBHost=db"
INFLUX += "\nProfileInfluxDBDatabase=jobs"
IPMI = "AcctGatherEnergyType=acct_gather_energy/ipmi\n# acct_gather.conf"
OCI = "# oci.conf\nRunTimeKill=k\nRunTimeDelete=d"
LUA = (
    "JobSubmitPlugins=lua\n# job_submit.lua\nfunction slurm_job_submit() end function slurm_job_modify() end"
)
NAMESPACES = "NamespaceType=namespace/linux\nPrologFlags=Contain"
SHARDS = f"GresTypes=gpu,shard\n{NODES} Gres=gpu:2,shard:8\n# gres.conf\nName=gpu File=/dev/nvidia[0-1]"
GPUS = "\n# gres.conf\nName=gpu File=/dev/nvidia[0-1]"
USED = "AccountingStorageType=accounting_storage/slurmdbd"
DBD = "# slurmdbd.conf\nDbdHost=ctl1\nStorageType=accounting_storage/mysql"
CGROUP = "TaskPlugin=task/cgroup\n# cgroup.conf"
PREEMPT = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL"
TREE = "TopologyPlugin=topology/tree\n# topology.conf\nSwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]"


def rules(lines, release="24.11"):
    return [f"{finding.severity} {finding.rule}" for finding in check_config(as_files(lines), release)]


@pytest.mark.parametrize(
    ("expected", "template", "wrong", "right"),
    [
        ("error missing-setting", f"{INFLUX}\n@", "", "ProfileInfluxDBRTPolicy=autogen"),
        ("error invalid-value", f"{IPMI}\nEnergyIPMIPowerSensors=@", "Socket0=16", "Node=16,19;Socket0=16"),
        ("error plugin-not-loaded", f"{IPMI}\n@", "EnergyXCCFake=yes", "EnergyIPMIFrequency=10"),
        ("error invalid-value", f"{HELPERS}\nFeature=@ Helper=/bin/h", "mig-on", "mig=on,mig=off"),
        ("error conflicting-settings", f"{HELPERS}\nFeature=a Helper=/h\nFeature=a Helper=@", "/i", "/h"),
        ("warning ignored-option", f"{HELPERS}\nFeature=a Helper=/h Flags=@", "reboot", "rebootless"),
        ("warning oci-runtime-incomplete", f"{OCI}\nRunTimeRun=r\n@", "RunTimeStart=s", ""),
        ("warning unknown-option", f'{OCI}\nRunTimeRun="r $X {{{{.Id}}}}"\nCreateEnvFile=@', "nul", "null"),
        ("error plugstack-invalid", "# plugstack.conf\nrequired /opt/a.so@", "\r", " debug=1 # note"),
        ("error include-cycle", "# plugstack.conf\ninclude @", "plugstack.conf", "/opt/plugstack.conf"),
        ("warning include-missing", "# plugstack.conf\ninclude @", "more.conf", "more/*.conf"),
        ("warning file-unused", "@\n# helpers.conf\nBootTime=60", "", "NodeFeaturesPlugins=helpers"),
        ("error lua-script-invalid", f"{LUA}\nif a @ b then end", "!=", "~="),
        ("error lua-script-invalid", f"{LUA}\nif a then x() @ b then y() else z() end", "else if", "elseif"),
        ("error lua-script-invalid", f"{LUA}\nx = @", "'it\\'s", "'it\\'s' --[==[ if ]] ]==] .. [[ end ]]"),
        ("error lua-script-invalid", "JobSubmitPlugins=lua\n# job_submit.lua\n@", "x = 1", "require 'site'"),
        ("error gres-record-invalid", f"{SHARDS}\nName=shard Count=@", "4", "8"),
        ("warning gres-mismatch", f"{SHARDS}\nName=shard Count=8 File=/dev/nvidia[@]", "0-2", "0-1"),
        ("error gres-record-invalid", f"{SHARDS.replace('gpu:2', 'gpu:a100:2')} Type=@", "t4", "a100"),
        ("error gres-malformed", f"GresTypes=gpu,shard\n{NODES} Gres=@shard:8{GPUS}", "", "gpu:2,"),
        ("error gres-mismatch", f"{NODES} RestrictedCoresPerGPU=@", "1", "0"),
        ("warning impossible-limits", f"{MEMORY}\n{NODES}\nDefMemPerCPU=@", "4001", "4000"),
        ("warning impossible-limits", f"{MEMORY}\nMaxMemPerCPU=@", "999", "1000"),
        ("warning impossible-limits", f"{MEMORY}\n{BATCH} MaxMemPerNode=@", "7999", "8000"),
        ("warning impossible-limits", f"DefMemPerCPU=@\n{BATCH} OverSubscribe=EXCLUSIVE", "1001", "1000"),
        ("warning impossible-limits", "SelectTypeParameters=CR_Core\nDefMemPerNode=@", "8001", "8000"),
        (
            "warning impossible-limits",
            f"GresTypes=gpu\nDefMemPerGPU=@\n{NODES} Gres=gpu:2{GPUS}",
            "8001",
            "8000",
        ),
        ("warning impossible-limits", f"{BATCH} MaxCPUsPerNode=@", "0", "1"),
        ("warning impossible-limits", f"{BATCH} DefaultTime=@", "0", "1"),
        ("warning default-memory-missing", f"{MEMORY}\n{BATCH} OverSubscribe=@", "NO", "EXCLUSIVE"),
        ("warning partition-unusable", f"{BATCH} AllowGroups=@", '""', "users"),
        (
            "warning partition-unusable",
            f"{BATCH}\nPartitionName=b Nodes=n1 RootOnly=YES\n@",
            "DisableRootJobs=1",
            "",
        ),
        ("warning partition-unusable", f"{BATCH} AllocNodes=@", "ALL", "login1"),
        ("warning program-malformed", 'Prolog="/opt/@"', "prolog -v", "site scripts/prolog"),
        ("warning program-malformed", '@="/sbin/shutdown -r now"', "MailProg", "RebootProgram"),
        ("error program-malformed", "@=/etc/slurm/prolog.d/*", "PrologSlurmctld", "Prolog"),
        ("warning program-malformed", "Epilog=/etc/slurm/ends@\n# ends/a.conf", "", "/*"),
        ("warning too-few-ports", "SrunPortRange=60001-@", "60003", "60004"),
        ("warning too-few-ports", "SrunPortRange=60001-60005\nNodeName=n[1-@]", "49", "48"),
        ("warning too-few-ports", "MpiParams=ports=12001-@", "12008", "12009"),
        (
            "warning priority-ineffective",
            "PriorityType=priority/multifactor\n@",
            "",
            "PriorityWeightJobSize=1",
        ),
        (
            "warning preemption-ineffective",
            f"{PREEMPT}\nPartitionName=a Nodes=n1 Default=YES\nPartitionName=b PriorityTier=2 Nodes=@",
            "n2",
            "n[1-2]",
        ),
        ("warning preemption-ineffective", "PreemptExemptTime=@", "5:00", "00:00:00"),
        ("warning confinement-ineffective", f"{CGROUP}\nConstrainCores=yes\nAllowedRAMSpace=@", "90", "100"),
        ("warning misread-value", f"{CGROUP}\nConstrainRAMSpace=yes\nMaxRAMPercent=@", "0.95", "95"),
        (
            "warning archiving-ineffective",
            f"{DBD}\nArchiveJobs=yes\nPurgeJobAfter=1\n@",
            "",
            "ArchiveDir=/srv",
        ),
        ("error swallowed-key", f"{NODES}@{BATCH}", "", "\n"),
        ("warning swallowed-key", "CommunicationParameters=@=60", "EnableIPv6KillWait", "keepalivetime"),
        ("error accounting-mismatch", f"{USED}\n{DBD}\nDbdPort=@", "7031", "6819"),
        ("error accounting-mismatch", f"{DBD}\nStorageHost=ctl1\nStoragePort=@", "6819", "3306"),
        ("error malformed-address", f"{USED}\nAccountingStorageHost=@", "db:6819", "db"),
        (
            "error password-misplaced",
            f"{USED}\nAccountingStoragePass=@",
            "example",
            "/run/munge/other.socket",
        ),
        ("warning database-name-invalid", f"{USED}\nClusterName={'c' * 40}@", "c", ""),
        (
            "error database-name-invalid",
            "# slurmdbd.conf\n@\nDbdHost=a\nStorageType=accounting_storage/mysql\nStorageLoc=a-b",
            "",
            "# Written by slurmwright",
        ),
        (
            "warning address-order",
            "NodeName=r[1-2]c[1-2]n[1-2] NodeAddr=10.@",
            "0.0.[1-8]",
            "[1-2].[1-2].[1-2]",
        ),
        (
            "warning no-nodes",
            f"@\nNodeSet=s Feature=x\n{BATCH}\nPartitionName=b Nodes=s",
            "",
            "MaxNodeCount=9",
        ),
        ("warning misread-value", "ClusterName=@", "LabOne", "HPC"),
        (
            "warning topology-disconnected",
            f"{TREE}\nSwitchName=x Switches=a\n@",
            "",
            "SwitchName=y Switches=b",
        ),
        ("warning topology-disconnected", f"NodeName=n[1-2]\nNodeName=n[3-4] @\n{TREE}", "", "Features=ib"),
    ],
)
def test_a_fault_is_found_and_its_sound_neighbour_is_not(expected, template, wrong, right):
    found = rules(template.replace("@", wrong))

    assert expected in found
    assert rules(template.replace("@", right)) == []


def test_no_slurmd_dies_of_a_line_for_nodes_that_do_not_exist():
    assert rules("GresTypes=gpu\n# gres.conf\nNodeName=m1 Name=gpu File=nvidia0") == ["warning unknown-node"]


def test_a_file_given_twice_is_fatal_only_among_the_gpus_that_the_node_declares():
    lines = f"GresTypes=gpu\n{NODES} Gres=gpu:@{GPUS}\nName=gpu File=/dev/nvidia[1-2]"

    assert rules(lines.replace("@", "2")) == ["warning gres-mismatch"]
    assert rules(lines.replace("@", "4")) == ["error gres-record-invalid"]


def test_a_set_that_no_node_has_joined_yet_is_no_finding():
    assert rules("NodeSet=later Feature=cloud") == []


@pytest.mark.parametrize(
    ("lines", "before", "after"),
    [
        ("SlurmdParameters=conmgr_read_timeout=long", "25.11", "26.05"),
        ("SlurmUser=nobody", "25.05", "25.11"),
        ("BurstBufferType=burst_buffer/lua", "23.11", "24.05"),
        ("JobCompType=jobcomp/lua", "22.05", "23.02"),
        (f"{INFLUX}", "26.05", "25.11"),
        ("DefRuntimePlugin=runtime/oci", "26.11", "26.05"),
    ],
)
def test_what_is_fatal_depends_on_the_release(lines, before, after):
    fatal = [any(each.startswith("error") for each in rules(lines, release)) for release in (before, after)]

    assert fatal == [False, True]


@pytest.mark.parametrize(
    "lines",
    [
        f"{USED}\nAccountingStoragePass=hunter2",
        f"{DBD}\nStorageUser=slurmStoragePass=hunter2",
        f"{DBD}\nAuthInfo=hunter2",
        f"{IPMI}\nEnergyIPMIk_g=a hunter2",
        f"{IPMI}\nEnergyIPMIPasword=hunter2",
    ],
)
def test_a_misplaced_password_is_found_and_not_shown(lines, tmp_path, capsys):
    for name, text in as_files(lines).items():
        (tmp_path / name).write_text(text)

    status = main(["check", "--strict", "--slurm-version", "24.11", str(tmp_path)])

    assert status == 1
    assert "hunter2" not in capsys.readouterr().out


def test_a_folder_gives_the_files_of_its_plugins(tmp_path):
    lines = f"{LUA}\n# plugstack.conf\ninclude /etc/slurm/spank/*.conf\n# spank/a.conf\nrequire /opt/a.so"
    (tmp_path / "spank").mkdir()
    for name, text in as_files(lines).items():
        (tmp_path / name).write_text(text)

    whole = check_config(read_source(str(tmp_path)).files, "24.11")

    assert [(each.rule, each.file) for each in whole] == [("plugstack-invalid", "spank/a.conf")]
    assert check_config(read_folder(tmp_path), "24.11") == []


def test_a_plugins_file_may_exist_beside_a_lone_slurm_conf():
    assert check_config(as_files(f"JobSubmitPlugins=lua\n{NAMESPACES}"), "26.05", partial=True) == []
