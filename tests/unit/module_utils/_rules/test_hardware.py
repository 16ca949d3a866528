import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.slurm_conf import read
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.hardware import check_hardware

CPU = {"cpus": 16, "boards": 1, "sockets": 2, "cores_per_socket": 4, "threads_per_core": 2}
HOST = {
    "slurm_memory": {"total_mb": 257000},
    "slurm_cpu": CPU,
    "slurm_tmp_disk": {"path": "/tmp", "total_mb": 1000},
}


def check(text, facts=None, release="24.11"):
    return check_hardware(read({"slurm.conf": text}), facts or {"n1": HOST}, release)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("NodeName=n1 RealMemory=257000 CPUs=16 TmpDisk=1000", []),
        ("NodeName=n1 RealMemory=257001", ["memory-overstated"]),
        ("nodename=default realmemory=257001\nNodeName=n1", ["memory-overstated"]),
        ("NodeName=n1 RealMemory=280000 State=CLOUD", []),
        ("NodeName=n1 RealMemory=290000 State=CLOUD", ["memory-overstated"]),
        ("SlurmctldParameters=node_reg_mem_percent=95\nNodeName=n1 RealMemory=270000", []),
        ("SlurmctldParameters=node_reg_mem_percent=95\nNodeName=n1 RealMemory=271000", ["memory-overstated"]),
        ("NodeName=n1 Procs=17", ["cpus-overstated"]),
        ("NodeName=n1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2", ["cpus-overstated"]),
        ("NodeName=n1 CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2", ["cpu-layout-overstated"]),
        ("NodeName=n1 Sockets=1 CoresPerSocket=16", []),
        ("NodeName=n1 CPUs=4", []),
        ("NodeName=n1 TmpDisk=1001", ["tmp-disk-overstated"]),
        ("TmpFS=/scratch\nNodeName=n1 TmpDisk=1001", []),
        ("SlurmdParameters=config_overrides\nNodeName=n1 CPUs=99 RealMemory=999999", []),
        ("NodeName=n1 RealMemory=lots CPUs=17", ["cpus-overstated"]),
        ("NodeName=n2 CPUs=99", []),
    ],
)
def test_a_node_is_judged_as_its_registration_would_be(text, rules):
    assert [finding.rule for finding in check(text)] == rules


@pytest.mark.parametrize(
    ("release", "setting", "faulty"),
    [("22.05", "", False), ("23.02", "", True), ("23.02", "SlurmdParameters=allow_ecores", False)],
)
def test_efficiency_cores_count_only_where_slurmd_counts_them(release, setting, faulty):
    hybrid = {"n1": {"slurm_cpu": {**CPU, "with_ecores": {**CPU, "cpus": 24}}}}

    findings = check(f"{setting}\nNodeName=n1 CPUs=24", hybrid, release)

    assert ["allow_ecores" in finding.fix for finding in findings] == [True] * faulty


def test_many_nodes_make_one_finding_with_a_value_that_fits_them_all():
    facts = {f"n{n}": {"slurm_memory": {"total_mb": 64000 + n}} for n in range(1, 10001)}

    (finding,) = check("ClusterName=a\nNodeName=n[1-10000] RealMemory=70000", facts)

    assert (finding.host, finding.line) == ("n[1-5999]", 2)
    assert "64001 to 69999 MiB" in finding.message
    assert "64001 or less" in finding.fix
