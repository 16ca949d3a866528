import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._fabric.model import FabricError
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._fabric import lldp
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._fabric.discovery import discover


def sees(interface, name, identity, kind="Bridge"):
    chassis = {"id": {"type": "mac", "value": identity}, "capability": {"type": kind, "enabled": True}}
    port = {"id": {"type": "ifname", "value": "Ethernet1"}}
    return {interface: {"chassis": {name: chassis} if name else chassis, "port": port}}


def report(*neighbours):
    return {"lldp": {"interface": list(neighbours) if len(neighbours) > 1 else neighbours[0]}}


def homes(reports, hosts=(), **options):
    return discover(lldp.read(reports, hosts), {}, only_known=False, **options).homes


def test_a_switch_without_a_name_or_with_a_shared_one_is_named_by_its_chassis():
    reports = {
        "n1": report(sees("eth0", "", "02:00:00:00:00:0a")),
        "n2": report(sees("eth0", "switch", "02:00:00:00:00:0b")),
        "n3": report(sees("eth0", "switch", "02:00:00:00:00:0c")),
        "n4": {"lldp": {}},
    }

    assert homes(reports) == {
        "n1": ["sw-02000000000a"],
        "n2": ["switch-02000000000b"],
        "n3": ["switch-02000000000c"],
    }


def test_the_management_network_can_be_passed_over():
    reports = {"n1": report(sees("eno1", "mgmt", "a"), sees("ens1f0", "tor1.example.org", "b"))}

    assert homes(reports, devices="ens*") == {"n1": ["tor1"]}


def test_a_node_that_runs_a_bridge_is_no_switch():
    reports = {"tor": report(sees("swp1", "n1", "a"), sees("swp2", "n2", "b", "Station"))}

    assert homes(reports, ["n1", "n2"]) == {"n1": ["tor"], "n2": ["tor"]}


def test_a_host_that_also_hears_another_host_is_no_switch():
    reports = {"n1": report(sees("eth0", "tor", "a"), sees("eth0", "n2", "b", "Station"))}

    assert homes(reports) == {"n1": ["tor"]}


@pytest.mark.parametrize(
    "data", [[], {"lldp": "x"}, {"lldp": {"interface": {"eth0": {"chassis": {"a": 1}}}}}]
)
def test_other_json_is_refused(data):
    with pytest.raises(FabricError, match="report of n1"):
        lldp.read({"n1": data})
