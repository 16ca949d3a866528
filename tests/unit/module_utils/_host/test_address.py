from ipaddress import ip_address, ip_interface

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.address import describe, is_loopback
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.netlink import (
    Address,
    DefaultRoute,
    Link,
    read_network,
)


def on(name, cidr, *, up=True, carrier=True, **flags):
    interface = ip_interface(cidr)
    return Address(interface.ip, interface.network, Link(name, up, carrier, name == "lo"), **flags)


def via(interface, gateway=None, metric=0, source=None, version=4):
    return DefaultRoute(
        version, interface, metric, gateway and ip_address(gateway), source and ip_address(source)
    )


LOOPBACK = [on("lo", "127.0.0.1/8"), on("lo", "127.0.1.1/8"), on("lo", "::1/128"), on("eth0", "fe80::1/64")]
PUBLIC, PRIVATE, V6 = on("eth0", "192.0.2.7/24"), on("eth1", "10.20.0.7/16"), on("eth0", "fd00:20::7/64")
FLOATING = on("eth0", "192.0.2.5/24", secondary=True, label="eth0:1")


def facts(addresses, routes=(), network=None):
    return describe(LOOPBACK + addresses, routes, network, "gpu07")


@pytest.mark.parametrize(
    ("addresses", "routes", "network", "chosen"),
    [
        pytest.param([PUBLIC, PRIVATE], [via("eth0")], "10.20.0.0/16", PRIVATE, id="subnet"),
        pytest.param([PUBLIC, PRIVATE], [via("eth0")], " 10.20.0.1/16 ", PRIVATE, id="subnet-with-host-bits"),
        pytest.param([PUBLIC, PRIVATE], [via("eth0")], "eth1", PRIVATE, id="interface"),
        pytest.param([PUBLIC, V6], [], "FD00:20::/64", V6, id="ipv6-subnet"),
        pytest.param([V6, PUBLIC], [], "eth0", PUBLIC, id="dual-stack-interface"),
        pytest.param([PUBLIC, FLOATING], [], "eth0", PUBLIC, id="interface-without-its-alias"),
        pytest.param([PUBLIC, FLOATING], [], "eth0:1", FLOATING, id="alias"),
        pytest.param([PUBLIC, PRIVATE], [via("eth1")], None, PRIVATE, id="default-route"),
        pytest.param(
            [PUBLIC, PRIVATE], [via("eth0", metric=9), via("eth1")], "", PRIVATE, id="lowest-metric"
        ),
        pytest.param([FLOATING, PUBLIC], [via("eth0")], None, PUBLIC, id="not-the-floating-address"),
        pytest.param(
            [on("eth0", "10.9.9.9/32"), PUBLIC], [via("eth0", "192.0.2.1")], None, PUBLIC, id="gateway-subnet"
        ),
        pytest.param(
            [PUBLIC, on("lo", "10.0.0.7/32")],
            [via("eth0", source="10.0.0.7")],
            None,
            on("lo", "10.0.0.7/32"),
            id="routed-host",
        ),
        pytest.param([V6, PRIVATE], [via("eth0", version=6)], None, V6, id="ipv6-default-route"),
        pytest.param([V6, PUBLIC], [via("eth0", version=6)], None, PUBLIC, id="ipv6-route-on-dual-stack"),
        pytest.param([V6, on("eth0", "fd00:20::a1b2/64", fleeting=True)], [], None, V6, id="privacy-address"),
        pytest.param([PRIVATE], [], None, PRIVATE, id="only-candidate"),
        pytest.param([PRIVATE, on("docker0", "172.17.0.1/16")], [], None, PRIVATE, id="container-bridge"),
        pytest.param([PRIVATE, on("idrac", "169.254.1.2/24")], [], None, PRIVATE, id="link-local"),
        pytest.param([PRIVATE, on("ib0", "10.1.0.7/16", carrier=False)], [], None, PRIVATE, id="unplugged"),
    ],
)
def test_one_address_is_chosen(addresses, routes, network, chosen):
    found = facts(addresses, routes, network)

    assert (found["address"], found["interface"], found["problem"]) == (
        str(chosen.ip),
        chosen.link.name,
        None,
    )


@pytest.mark.parametrize(
    ("routes", "network", "trouble"),
    [
        ([], None, "2 equally good addresses"),
        ([via("eth0"), via("eth1")], None, "2 equally good addresses"),
        ([], "0.0.0.0/0", "2 equally good addresses in 0.0.0.0/0"),
        ([via("eth0")], "172.16.0.0/12", "no usable address in 172.16.0.0/12"),
        ([via("eth0")], "ib0", "no usable address on ib0"),
        ([via("eth0")], "lo", "no usable address on lo"),
        ([via("eth0")], "127.0.0.0/8", "no usable address in 127.0.0.0/8"),
    ],
)
def test_where_no_single_address_fits_the_host_and_its_candidates_are_named(routes, network, trouble):
    found = facts([PUBLIC, PRIVATE], routes, network)

    assert found["address"] is None
    assert found["candidates"] == ["10.20.0.7", "192.0.2.7"]
    assert found["problem"].startswith(f"gpu07 has {trouble}. Its candidates are 10.20.0.7 (eth1), 192.0.2.7")


def test_loopback_is_never_chosen():
    found = facts([on("eth1", "10.20.0.7/16", up=False)])

    assert (found["address"], found["candidates"]) == (None, [])
    assert "loopback does not count" in found["problem"]


@pytest.mark.parametrize("network", ["10.20.0.0/33", "10.20.0", "eth0,eth1", "eth0 eth1", "fd00:::1"])
def test_a_malformed_network_is_refused(network):
    with pytest.raises(ValueError, match="neither a subnet nor an interface"):
        facts([PUBLIC], network=network)


def test_the_kernel_lists_this_hosts_loopback():
    addresses, _ = read_network()

    assert [a.link.loopback for a in addresses if str(a.ip) == "127.0.0.1"] == [True]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.1.1", "::1", "[::1]", "[0::1]", "LocalHost"])
def test_loopback_is_known_however_it_is_written(host):
    assert is_loopback(host)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "10.0.0.1", "127.example.org", "portal"])
def test_nothing_else_is_loopback(host):
    assert not is_loopback(host)
