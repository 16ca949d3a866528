import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.hosts_file import (
    BEGIN,
    END,
    with_block,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import HostError

OWN = "127.0.0.1\tlocalhost\r\n# ours\n"


def test_the_block_is_added_replaced_in_place_and_removed():
    added = with_block(OWN, ["10.0.0.2 n2", "10.0.0.1 n1"])
    replaced = with_block(f"{added}10.9.9.9 later\n", ["10.0.0.3 n1"])

    assert added == f"{OWN}{BEGIN}\n10.0.0.1 n1\n10.0.0.2 n2\n{END}\n"
    assert with_block(added, ["10.0.0.1 n1", "10.0.0.2 n2"]) == added
    assert replaced == f"{OWN}{BEGIN}\n10.0.0.3 n1\n{END}\n10.9.9.9 later\n"
    assert with_block(added, []) == OWN


def test_a_host_that_was_not_reached_keeps_its_line():
    old = with_block(OWN, ["10.0.0.1 n1", "10.0.0.9 login"])

    assert with_block(old, ["10.0.0.1 n1"], {"login"}) == old


def test_a_last_line_without_its_end_stays_a_line():
    assert with_block("127.0.0.1 localhost", ["10.0.0.1 n1"]).startswith(f"127.0.0.1 localhost\n{BEGIN}\n")


def test_a_block_without_its_end_is_refused_so_that_no_line_is_lost():
    with pytest.raises(HostError, match="/etc/hosts:1"):
        with_block(f"{BEGIN}\n10.0.0.1 n1\n10.9.9.9 theirs\n", ["10.0.0.1 n1"])
