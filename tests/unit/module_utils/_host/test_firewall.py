import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host import firewall
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.firewall import Opening

ZONES = """\
drop (active)
  target: DROP
  sources: 192.0.2.0/24
  services:
  rich rules:

internal (active)
  target: default
  sources: 10.20.0.0/16 ipset:logins
  services: ssh
  source-ports:

public (default, active)
  target: default
  interfaces: eth0
  sources:

strict (active)
  target: DROP
  sources: 10.30.0.0/16
  services:
  rich rules:
\trule service name="ssh" accept

trusted (active)
  target: ACCEPT
  sources: 10.40.0.0/16
"""


def test_zones_bound_by_source_need_our_ports_unless_they_admit_all_or_ban():
    assert firewall.zones_by_source(ZONES) == {
        "internal": ["10.20.0.0/16", "ipset:logins"],
        "strict": ["10.30.0.0/16"],
    }


@pytest.mark.parametrize(
    ("source", "expected"), [("", True), ("10.0.0.0/8", True), ("10.21.0.0/16", False), ("fd00::/8", False)]
)
def test_a_zone_gets_the_openings_for_its_sources(source, expected):
    assert firewall.overlaps(source, ["10.20.0.0/16"]) == expected


def test_a_port_in_the_sites_range_is_open_already():
    found = firewall.parse_firewalld(
        '  ports: 6000-7000/tcp\n\trule port port="7001" protocol="tcp" accept\n'
    )

    assert [firewall.is_open(Opening(each, ""), found) for each in ("6818", "6999-7001", "7001-7002")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(("listed", "removed"), [("6818", True), ("6817-6818", True), ("6000-7000", False)])
def test_a_plain_port_of_an_earlier_release_is_not_cut_out_of_the_sites_range(listed, removed):
    ours = [Opening("6817", ""), Opening("6818", "")]

    assert firewall.is_ours_alone(ours[1], ["22", listed], ours) == removed


def test_a_range_of_ours_that_is_to_close_does_not_stand_in_for_a_narrower_one():
    old = [Opening("60001-63000", "")]

    assert not firewall.is_open(Opening("60001-62000", ""), old, going=old)
