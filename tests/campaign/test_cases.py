from random import Random

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from tests.campaign import inventory_cases
from tests.campaign.cases import case
from tests.campaign.changes import set_key
from tests.campaign.site import plain_site
from tests.campaign.values import RECORDS, working_keys

RELEASES = ("22.05", "24.11", "26.05")


def test_a_seed_fixes_the_cases():
    assert case(1, 7, "24.11") == case(1, 7, "24.11") != case(2, 7, "24.11")
    assert inventory_cases.case(1, 7) == inventory_cases.case(1, 7) != inventory_cases.case(2, 7)


@pytest.mark.parametrize("release", RELEASES)
def test_every_case_is_a_change_between_sound_files(release):
    for each in (case(1, number, release) for number in range(15)):
        assert each.old != each.new
        assert errors(check_config(each.old, release) + check_config(each.new, release)) == []


@pytest.mark.parametrize("release", RELEASES)
def test_every_key_that_the_release_reads_is_drawn(release):
    random, drawn = Random(1), set()
    for _ in range(5000):
        drawn.add(set_key(random, plain_site(), release).split()[-1].partition("=")[0])

    assert {key.name for record in RECORDS for key in working_keys(record, release)} - drawn == set()


def test_a_case_through_install_starts_where_the_last_one_ended():
    cases = [inventory_cases.case(1, number) for number in range(40)]

    assert all(each.old != each.new for each in cases)
    assert sum(later.old == earlier.new for earlier, later in zip(cases, cases[1:])) > 35
