import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import order
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import parse

OLDEST_PEERS = {
    "22.05": "20.11",
    "23.02": "21.08",
    "23.11": "22.05",
    "24.05": "23.02",
    "24.11": "23.02",
    "25.05": "23.11",
    "25.11": "24.05",
    "26.05": "24.11",
    "26.11": "25.05",
}


@pytest.mark.parametrize(("release", "oldest"), OLDEST_PEERS.items())
def test_the_window_ends_where_slurms_does(release, oldest):
    assert order.position(parse(release)) - order.window(parse(release)) == order.position(parse(oldest))


@pytest.mark.parametrize(
    ("release", "number", "protocol", "converts"),
    [
        ("24.11", 16, 10752, False),
        ("24.11", 16, 0, False),
        ("24.11", 15, 10752, True),
        ("22.05", 12, 9728, False),
        pytest.param("26.05", 16, 10752, True, id="same-number-but-only-older-controllers"),
    ],
)
def test_a_conversion_is_foreseen(release, number, protocol, converts):
    assert order.would_convert(parse(release), number, protocol) == converts
