from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from tests.differential.bases import BASES
from tests.differential.mutations import FAMILIES, case

CASES = [case(0, number) for number in range(300)]


def test_a_seed_fixes_the_cases():
    assert case(0, 7) == CASES[7]
    assert [case(1, number).files for number in range(5)] != [each.files for each in CASES[:5]]


def test_every_family_and_base_is_used_and_every_case_is_a_change():
    assert {family for each in CASES for family in each.family.split("+")} == set(FAMILIES)
    assert {each.base for each in CASES} == set(BASES)
    assert [each.name for each in CASES if each.files == BASES[each.base]] == []


def test_the_bases_are_sound_and_the_cases_are_mixed():
    refused = sum(bool(errors(check_config(each.files, "24.11"))) for each in CASES)

    assert [finding for files in BASES.values() for finding in check_config(files, "24.11")] == []
    assert 0.3 < refused / len(CASES) < 0.7
