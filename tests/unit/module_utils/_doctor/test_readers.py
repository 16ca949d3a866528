import socket
import threading

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._doctor import controller, files
from ansible_collections.slurmwright.cluster.plugins.module_utils._host import network
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.processes import (
    Process,
    listening_ports,
)

NODES = """\
NodeName=c1 Arch=x86_64 CoresPerSocket=1
   NodeAddr=10.0.0.7 NodeHostName=vm3 Port=7000 Version=24.11.5
   State=IDLE+CLOUD ThreadsPerCore=1
   Partitions=batch,burst
   BootTime=2026-01-05T10:00:00 SlurmdStartTime=2026-01-05T10:00:09
   Comment=NodeAddr=elsewhere

NodeName=c2 CoresPerSocket=1
   NodeAddr=c2 NodeHostName=c2
   State=IDLE+CLOUD+POWERED_DOWN ThreadsPerCore=1
"""


def test_an_open_port_is_told_from_a_closed_one():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        listening, closed = server.getsockname(), unused.getsockname()

        assert network.knock([listening, closed]) == {listening: network.OPEN, closed: network.CLOSED}
        assert {listening[1], closed[1]} & listening_ports() == {listening[1]}


def test_a_lookup_that_hangs_is_abandoned_and_the_others_are_kept():
    release = threading.Event()

    answers = network.within(lambda name: name == "slow" and release.wait(), ["slow", "a", "b"], 0.5)

    release.set()
    assert answers == {"a": False, "b": False}


@pytest.mark.parametrize(
    ("arguments", "option", "value"),
    [
        (["-D", "-N", "n1"], "-N", "n1"),
        (["-Nn1"], "-N", "n1"),
        (["--conf-server=ctl"], "--conf-server", "ctl"),
        (["--conf-server", "ctl"], "--conf", None),
    ],
)
def test_a_daemons_options_are_read_in_each_spelling(arguments, option, value):
    assert Process(0, arguments).option(option) == value


def test_the_addresses_that_the_controller_has_learnt_are_read():
    awake, asleep = controller.parse_node_details(NODES)

    assert (awake.address, awake.hostname, awake.port) == ("10.0.0.7", "vm3", 7000)
    assert (awake.version, awake.partitions) == ("24.11.5", ["batch", "burst"])
    assert (asleep.address, asleep.version, asleep.partitions) == ("c2", None, [])


def test_the_last_reconfigure_is_no_later_than_the_log_allows():
    first, last = "[2026-01-05T10:00:00.100] started\n", "[2026-01-05T12:00:00.100] sched: done\n"
    request = "[2026-01-05T11:00:00.100] Processing Reconfiguration Request\n"

    assert (
        controller.last_reconfigure(first + request + last)
        == controller.last_reconfigure(first + last) + 3600
    )
    assert controller.last_reconfigure("") is None


def test_comments_change_a_files_text_but_not_its_meaning(tmp_path):
    def summary(included):
        (tmp_path / "slurm.conf").write_text("Include nodes.conf\n")
        (tmp_path / "nodes.conf").write_text(included)
        return files.summarise(files.read(str(tmp_path / "slurm.conf")))

    plain, noted, other = map(summary, ("NodeName=n[1-2]\n", "nodename=n[1-2] # ours\n", "NodeName=n1\n"))

    assert plain.text != noted.text
    assert plain.meaning == noted.meaning != other.meaning
    assert (plain.nodes, other.nodes) == ("n[1-2]", "n1")
