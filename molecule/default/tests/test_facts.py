"""The fact modules and validate_node, on real hosts and against the real slurmd."""

import json
import re

import pytest
import yaml

from tests.sysfs import MACHINES, write_sysfs

TASKS = """
- slurmwright.cluster.memory_facts: {memory_reserve: "2.5%"}
  register: memory
- slurmwright.cluster.address_facts: {}
  register: address
- slurmwright.cluster.node_facts: {}
  register: node
- slurmwright.cluster.validate_node: {}
  register: installed
- slurmwright.cluster.validate_node:
    files:
      slurm.conf: NodeName=n3 RealMemory={{ memory.ansible_facts.slurm_memory.total_mb + 1 }}
  register: overstated
  ignore_errors: true
- command: ip address add 10.78.0.3/24 dev eth0
- slurmwright.cluster.address_facts: {}
  register: ambiguous
  ignore_errors: true
- slurmwright.cluster.address_facts: {network: 10.78.0.0/16}
  register: chosen
"""


@pytest.fixture(scope="module")
def results(cluster, tmp_path_factory):
    """What the tasks give on n3, which resolves its own name to 127.0.1.1, in a comma-decimal locale."""
    folder = tmp_path_factory.mktemp("facts")
    tasks = yaml.safe_load(TASKS)
    names = ", ".join(f"{task['register']!r}: {task['register']}" for task in tasks if "register" in task)
    save = {"content": f"{{{{ {{{names}}} | to_json }}}}", "dest": str(folder / "results.json")}
    play = {
        "hosts": "n3",
        "gather_facts": False,
        "environment": {"LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"},
        "tasks": [*tasks, {"copy": save, "delegate_to": "localhost", "environment": {"LC_ALL": "C.UTF-8"}}],
    }
    (folder / "play.yml").write_text(yaml.safe_dump([play]))
    try:
        cluster.play(folder / "play.yml")
    finally:
        cluster.attempt("n3", "ip address delete 10.78.0.3/24 dev eth0")
    return json.loads((folder / "results.json").read_text())


def hardware(output):
    numbers = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)(?!\S)", output)}
    numbers["Sockets"] = numbers["Boards"] * numbers["SocketsPerBoard"]
    layout = tuple(numbers[key] for key in ("CPUs", "Boards", "Sockets", "CoresPerSocket", "ThreadsPerCore"))
    return layout, numbers["RealMemory"]


def test_facts_are_the_integers_that_slurmd_finds_in_any_locale(cluster, results):
    layout, memory = hardware(cluster.run("n3", "slurmd -C"))
    facts = results["node"]["ansible_facts"]
    keys = ("cpus", "boards", "sockets", "cores_per_socket", "threads_per_core")
    counted = facts["slurm_cpu"].get("with_ecores") if cluster.release == "22.05" else None

    assert tuple((counted or facts["slurm_cpu"])[key] for key in keys) == layout
    assert facts["slurm_installed"]["version"].startswith(cluster.release)
    assert results["memory"]["ansible_facts"]["slurm_memory"] == {
        "total_mb": pytest.approx(memory, abs=1),
        "usable_mb": facts["slurm_memory"]["total_mb"] * 975 // 1000,
    }


def test_slurmd_counts_made_up_machines_as_the_unit_tests_expect(cluster):
    for name, (cpus, _) in MACHINES.items():
        write_sysfs(cluster.lab.shared / "sysfs" / name, cpus)
    commands = (f"HWLOC_FSROOT=/shared/sysfs/{name} slurmd -C | grep CPUs=" for name in MACHINES)

    # slurmd would rather read the topology that it has saved in its spool folder.
    script = f"mount -t tmpfs none /var/spool; {'; '.join(commands)}; rm -r /shared/sysfs"
    lines = cluster.run("n3", f"HWLOC_COMPONENTS=linux,stop unshare --mount sh -c '{script}'").splitlines()

    assert [hardware(line)[0] for line in lines] == [expected for _, expected in MACHINES.values()]


def test_the_address_is_the_real_one_and_not_debians_loopback(cluster, results):
    address = cluster.lab.hosts["n3"].address

    assert results["address"]["ansible_facts"]["slurm_address"] == {
        "address": address,
        "interface": "eth0",
        "hostname": "n3",
        "candidates": [address],
    }


def test_a_second_address_is_ambiguous_until_a_network_is_named(cluster, results):
    assert results["ambiguous"]["failed"]
    assert re.match(rf"n3 has 2 .*{cluster.lab.hosts['n3'].address} .*10.78.0.3", results["ambiguous"]["msg"])
    assert results["chosen"]["ansible_facts"]["slurm_address"]["address"] == "10.78.0.3"


def test_validate_node_passes_what_is_installed_and_refuses_one_mib_too_much(results):
    assert (results["installed"]["node"], results["installed"]["findings"]) == ("n3", [])
    assert results["overstated"]["failed"]
    assert [finding["rule"] for finding in results["overstated"]["findings"]] == ["memory-overstated"]
