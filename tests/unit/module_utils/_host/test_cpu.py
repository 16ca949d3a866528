from dataclasses import astuple

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.cpu import (
    cpu_facts,
    layout_for,
    parse_cpu_list,
)
from tests.sysfs import HYBRID, MACHINES, write_sysfs


@pytest.mark.parametrize("name", MACHINES)
def test_processors_are_counted_as_slurmd_counts_them(name, tmp_path):
    cpus, expected = MACHINES[name]

    assert astuple(layout_for(cpu_facts(write_sysfs(tmp_path, cpus)), "24.11")) == expected


@pytest.mark.parametrize(
    ("release", "parameters", "expected"),
    [
        ("22.05", [], (12, 1, 1, 8, 1)),
        ("23.02", [], (8, 1, 1, 4, 2)),
        ("24.11", ["Allow_ECores"], (12, 1, 1, 8, 1)),
    ],
)
def test_efficiency_cores_count_only_where_slurm_counts_them(release, parameters, expected, tmp_path):
    write_sysfs(tmp_path, HYBRID)
    (tmp_path / "sys/devices/cpu_core").mkdir()
    (tmp_path / "sys/devices/cpu_core/cpus").write_text("0-7\n")

    assert astuple(layout_for(cpu_facts(tmp_path), release, parameters)) == expected


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [("l3cache_as_socket", (64, 1, 16, 2, 2)), ("numa_node_as_socket", (64, 1, 8, 4, 2))],
)
def test_caches_or_numa_nodes_can_stand_for_sockets(parameter, expected, tmp_path):
    facts = cpu_facts(write_sysfs(tmp_path, MACHINES["epyc-nps4"][0]))

    assert astuple(layout_for(facts, "24.11", [parameter])) == expected


def test_an_ordinary_machine_has_one_layout(tmp_path):
    facts = cpu_facts(write_sysfs(tmp_path, MACHINES["two-sockets-with-threads"][0]))

    assert facts == {"cpus": 32, "boards": 1, "sockets": 2, "cores_per_socket": 8, "threads_per_core": 2}


def test_a_missing_sysfs_is_named(tmp_path):
    with pytest.raises(ValueError, match="Mount sysfs"):
        cpu_facts(tmp_path)


def test_cpu_lists_hold_ranges():
    assert parse_cpu_list("0-2,8,10-11\n") == {0, 1, 2, 8, 10, 11}
    assert parse_cpu_list("\n") == set()
