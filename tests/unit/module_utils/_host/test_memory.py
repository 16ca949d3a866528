import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.memory import (
    memory_facts,
    parse_mib,
    usable_mb,
)


@pytest.mark.parametrize(
    ("typed", "mib"),
    [
        (64000, 64000),
        ("64000", 64000),
        (64000.0, 64000),
        (" 62G ", 63488),
        ("62 GiB", 63488),
        ("62gb", 63488),
        ("512M", 512),
        ("1.5T", 1572864),
        ("0.1G", 102),
    ],
)
def test_memory_is_read_as_users_type_it(typed, mib):
    assert parse_mib(typed) == mib


@pytest.mark.parametrize("typed", ["", "lots", "62,5G", -1, True, None, [1], "5%", "1e6", "62.5", "9" * 5000])
def test_anything_else_is_refused(typed):
    with pytest.raises(ValueError, match="MiB"):
        parse_mib(typed)


@pytest.mark.parametrize(
    ("reserve", "usable"),
    [
        (0, 64000),
        (1000, 63000),
        ("1000", 63000),
        ("2G", 61952),
        ("5%", 60800),
        ("2.5 %", 62400),
        (None, 60672),
    ],
)
def test_the_reserve_is_taken_off(reserve, usable):
    assert usable_mb(64000, reserve) == usable


@pytest.mark.parametrize("reserve", [64000, "100%", "1T", "some", "-5%"])
def test_a_reserve_that_leaves_nothing_or_means_nothing_is_refused(reserve):
    with pytest.raises(ValueError, match="reserve"):
        usable_mb(64000, reserve)


@settings(derandomize=True)
@given(st.integers(min_value=128, max_value=2**25))
def test_the_default_leaves_headroom_and_wastes_little(total):
    assert total * 0.93 < usable_mb(total) <= total - min(total * 0.05, 8192)
    assert usable_mb(total) <= usable_mb(total + 1)


def test_like_machines_get_one_value():
    assert len({usable_mb(total) for total in (257560, 257578, 257601)}) == 1


def test_total_memory_is_rounded_down(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text("MemTotal:        2098175 kB\nMemFree:  1000 kB\n")

    assert memory_facts(48, tmp_path) == {"total_mb": 2048, "usable_mb": 2000}
