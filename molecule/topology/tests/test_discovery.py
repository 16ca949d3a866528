"""The discover playbook, against real ibnetdiscover on a simulated fabric and against real lldpd."""

import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from lab.cluster import wait_until
from lab.judge import Judge

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from tests.fabrics import untidy_fat_tree

INSTALL = "apt-get update -qq && apt-get install -qqy --no-install-recommends"
SLURM_CONF = """\
ClusterName=lab
SlurmctldHost=ctl1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
TopologyPlugin=topology/tree
NodeName=n[1-3] NodeAddr=10.77.0.[21-23]
PartitionName=batch Nodes=ALL
"""
ETHERNET = {"tor1": ("n1", "n3"), "tor2": ("n2", "n4"), "core": ("tor1", "tor2")}


def discover(cluster, tmp_path, variables, **changes):
    result = cluster.play("discover", variables={**variables, "slurm_discover_dir": str(tmp_path)}, **changes)
    [written] = tmp_path.glob("*.yml")
    [group] = yaml.safe_load(written.read_text()).values()
    homes = {host: own["slurm_switch"] for host, own in group["hosts"].items()}
    return result, group["vars"]["slurm_switches"], homes


def words(result):
    return " ".join(result.output.split())


@pytest.fixture(scope="module")
def infiniband(cluster):
    """ibsim on the controller, and on n4 the part of sysfs in which its nameless adapters would show."""
    wiring, nameless = untidy_fat_tree()
    (cluster.lab.shared / "fabric").write_text(wiring.dump())
    cluster.run("ctl", f"{INSTALL} ibsim-utils infiniband-diags")
    cluster.run("ctl", "systemd-run --unit=ibsim ibsim --start --no-console /shared/fabric")
    wait_until(lambda: "sim:ctl" in cluster.run("ctl", "cat /proc/net/unix"))
    cluster.run("n4", "mount -t tmpfs tmpfs /sys/class")
    for number, adapter in enumerate(nameless):
        folder, guid = f"/sys/class/infiniband/mlx5_{number}", adapter.guid.to_bytes(8, "big").hex(":", 2)
        cluster.run("n4", f"mkdir -p {folder} && echo {guid} > {folder}/node_guid")
    yield {"slurm_discover_host": "ctl", "slurm_discover_command": "ibsim-run ibnetdiscover"}
    cluster.run("n4", "umount /sys/class")
    cluster.run("ctl", "systemctl stop ibsim")


@pytest.fixture(scope="module")
def ethernet(cluster):
    hosts = {*ETHERNET, *(host for below in ETHERNET.values() for host in below)}
    for switch, below in ETHERNET.items():
        cluster.run(switch, "ip link add br0 type bridge && ip link set br0 up")
        for port, host in enumerate(below, 1):
            cluster.lab.cable(switch, f"swp{port}", host, "uplink")
            cluster.run(switch, f"ip link set swp{port} master br0")
    # eth0 leads to the lab's own bridge, which is no part of this fabric.
    lines = ("lldp tx-interval 1", "lldp tx-hold 120", "system interface pattern *,!eth0")
    settings = shlex.quote("\n".join(f"configure {line}" for line in lines))
    setup = f"echo {settings} > /etc/lldpd.conf && {INSTALL} lldpd"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: cluster.run(host, setup), hosts))
    expected = {host: len(ETHERNET.get(host, ())) + (host != "core") for host in hosts}
    wait_until(lambda: {host: cluster.run(host, "lldpctl").count("SysName") for host in hosts} == expected)
    return {"slurm_discover_from": "lldp"}


def test_ibnetdiscover_on_an_untidy_fat_tree_gives_one_rail_of_each_node(cluster, infiniband, tmp_path):
    result, switches, homes = discover(cluster, tmp_path, infiniband)

    assert homes == {"n1": "rack1-rail0", "n2": "rack2-rail0", "n3": "rack1-rail0", "n4": "rack2-rail0"}
    assert list(switches.values()) == [["rack1-rail0", "rack2-rail0"]] * 2
    assert "not nodes: oss[1-2],ufm1" in words(result)
    assert "miscabled" not in result.output
    assert "unmatched" not in result.output
    assert not discover(cluster, tmp_path, infiniband)[0].changed


def test_slurmctld_reads_what_the_command_makes_of_a_saved_dump(cluster, infiniband, tmp_path, capsys):
    dump = tmp_path / "fabric.txt"
    dump.write_text(cluster.run("ctl", "ibsim-run ibnetdiscover"))

    assert main(["topology", str(dump), "--nodes", "n[1-4]", "--format", "conf"]) == 0

    printed = capsys.readouterr()
    with Judge(os.environ["SUITE"]) as judge:
        verdict = judge({"slurm.conf": SLURM_CONF, "topology.conf": printed.out}, ["scontrol show topology"])
    assert "SwitchName=rack1-rail0 Level=0 LinkSpeed=1 Nodes=n[1,3]" in verdict.outputs[0]
    assert verdict.outputs[0].count("Level=1 LinkSpeed=1 Nodes=n[1-3]") == 2
    assert "2 adapter(s) match no host" in printed.err
    assert "No adapter was found for n4" in printed.err


def test_lldp_gives_the_tree_and_shows_a_miscabled_node(cluster, ethernet, tmp_path):
    variables = {**ethernet, "slurm_discover_switches": "ethernet"}

    result, switches, homes = discover(
        cluster, tmp_path, variables, host_variables={"n4": {"slurm_switch": "left"}}
    )

    assert homes == {"n1": "tor1", "n2": "tor2", "n3": "tor1", "n4": "tor2"}
    assert switches == {"core": ["tor1", "tor2"]}
    assert "n4 is declared on left, but cabled to tor2 (port swp2), which is declared as right" in words(
        result
    )


def test_lldp_from_nodes_alone_invents_no_root_and_survives_a_node_that_is_down(cluster, ethernet, tmp_path):
    absent = {"slurm_compute": {"hosts": {"n5": {"ansible_host": "10.77.0.99"}}}}

    result, switches, homes = discover(cluster, tmp_path, ethernet, groups=absent)

    assert homes == {"n1": "tor1", "n2": "tor2", "n3": "tor1", "n4": "tor2"}
    assert switches == {}
    assert "No link was found between the parts below tor[1-2]" in words(result)
    assert "No adapter was found for n5" in words(result)


@pytest.mark.parametrize("layout", ["json", "json0"])
def test_the_command_tells_switches_from_hosts_in_saved_reports(cluster, ethernet, tmp_path, capsys, layout):
    for host in (*ETHERNET, "n1", "n2"):
        (tmp_path / f"{host}.json").write_text(cluster.run(host, f"lldpctl -f {layout}"))

    assert main(["topology", str(tmp_path), "--format", "json"]) == 0

    [topology] = json.loads(capsys.readouterr().out)["topologies"]
    found = {each["name"]: (each["level"], each["nodes"]) for each in topology["switches"]}
    assert found == {"tor1": (0, "n[1,3]"), "tor2": (0, "n[2,4]"), "core": (1, "n[1-4]")}


def test_a_host_without_the_tool_gets_one_clear_error(cluster, tmp_path):
    result = cluster.play("discover", variables={"slurm_discover_dir": str(tmp_path / "out")}, fails=True)

    assert "n1: ibnetdiscover is not installed. Install infiniband-diags" in words(result)
    assert not (tmp_path / "out").exists()
