import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from tests.inventories import facts, rendered


def run(totals, deployed=None, **variables):
    hosts = {name: facts(name, total_mb=total) if total else {} for name, total in totals.items()}
    bundle, findings = rendered(hosts, deployed=deployed and deployed.measured, **variables)
    memory = {
        name: int(node.get("RealMemory")) for name, node in slurm_conf.read(bundle.config).nodes.items()
    }
    return bundle, memory, [(each.rule, each.host) for each in findings]


def test_like_nodes_get_one_value_with_headroom():
    _, memory, findings = run({"n1": 257010, "n2": 257003, "n3": 257100}, slurm_memory_reserve="2G")

    assert (set(memory.values()), findings) == ({257003 - 2048}, [])


def test_a_node_far_below_its_group_is_named_and_does_not_lower_the_others():
    _, memory, findings = run({"n1": 64000, "n2": 64000, "n3": 48000})

    assert memory["n3"] < 48000 < memory["n1"] == memory["n2"] < 64000
    assert findings == [("memory-below-group", "n3")]


@pytest.mark.parametrize(
    "later", [{"n1": 63900, "n2": 64200}, {"n1": None, "n2": 64000}], ids=["wobble", "absent"]
)
def test_what_is_deployed_stays(later):
    first = run({"n1": 64000, "n2": 64010}, slurm_memory_reserve=1000)[0]

    second, _, findings = run(later, first, slurm_memory_reserve=1000)

    assert (second.config, second.measured, findings) == (first.config, first.measured, [])


def test_a_new_like_node_takes_the_deployed_value():
    first, memory, _ = run({"n1": 64000}, slurm_memory_reserve=1000)

    assert run({"n1": 64000, "n2": 63950}, first, slurm_memory_reserve=1000)[1] == {**memory, "n2": 63000}


def test_lost_memory_is_reported_until_it_is_accepted():
    first, memory, _ = run({"n1": 64000})

    assert run({"n1": 32000}, first)[1:] == (memory, [("hardware-lost", "n1")])
    assert run({"n1": 32000}, first, slurm_remeasure=["n[1-2]"])[1]["n1"] < 32000


def test_added_memory_and_a_new_reserve_count():
    first = run({"n1": 64000})[0]

    assert run({"n1": 128000}, first)[1]["n1"] > 64000
    assert run({"n1": 64000}, first, slurm_memory_reserve="50%")[1] == {"n1": 32000}


def test_lost_cpus_are_reported_not_redefined():
    first = rendered({"n1": facts("n1")})[0]

    second, findings = rendered({"n1": facts("n1", sockets=1)}, deployed=first.measured)

    assert (second.config, [each.rule for each in findings]) == (first.config, ["hardware-lost"])
