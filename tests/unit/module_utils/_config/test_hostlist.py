import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import (
    HostlistError,
    HostlistTooLarge,
    expand,
    fold,
    fold_sorted,
    has_suffix,
)

CORPUS = Path(__file__).parents[3] / "corpus" / "hostlists.jsonl"
CASES = [json.loads(line) for line in CORPUS.read_text().splitlines()]
GARBLED_BY_SLURM = {"n[[1-2]]", "n[99999999999999999998-99999999999999999999]", "n99999999999999999999"}

NAMES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["n", "n", "r1n", "10.0.0.", "fd00::", ""]),
    st.builds("{:0{}}".format, st.sampled_from([0, 1, 2, 3, 8, 9, 10, 11, 99, 100]), st.integers(1, 3)),
    st.sampled_from(["", "", "", "-ib"]),
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["expr"])
def test_expansion_agrees_with_slurm(case):
    if "count" in case:
        assert len(expand(case["expr"])) == case["count"]
    elif case["hosts"] is None or case["expr"] in GARBLED_BY_SLURM:
        with pytest.raises(HostlistError):
            expand(case["expr"])
    else:
        assert expand(case["expr"]) == case["hosts"]


@pytest.mark.parametrize("expr", ["n[1-65536]x[1-65536]", "n" * 2000, f"n[{'0' * 600}1][{'0' * 600}1]"])
def test_huge_expressions_are_refused_unexpanded(expr):
    with pytest.raises(HostlistTooLarge):
        expand(expr)


@pytest.mark.parametrize(
    ("names", "folded"),
    [
        ("", ""),
        ("n1", "n1"),
        ("n1 n2 n3 n5 login", "n[1-3,5],login"),
        ("n01 n2 n3", "n[01,2-3]"),
        ("n09 n10 n11", "n[09-11]"),
        ("n3 n1 n1", "n[3,1,1]"),
        ("n1-ib n2-ib", "n1-ib,n2-ib"),
        ("n n1 n2", "n,n[1-2]"),
    ],
)
def test_folding(names, folded):
    assert fold(names.split()) == folded


def test_folding_splits_ranges_that_slurm_would_refuse():
    assert fold(f"n{number}" for number in range(1, 100_001)) == "n[1-65536,65537-100000]"


@pytest.mark.parametrize("name", ["", "a b", "a,b", "n[1]", "n\n", "n99999999999999999999"])
def test_names_that_would_not_come_back_are_refused(name):
    with pytest.raises(HostlistError):
        fold([name])


def test_sorted_folding_is_unique_and_natural():
    assert fold_sorted(["n10", "n9", "gpu1", "n9"]) == "gpu1,n[9-10]"


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(NAMES, max_size=30))
def test_folding_round_trips_in_forms_that_every_release_reads(names):
    assert expand(fold(names)) == names
    assert not has_suffix(fold(names))


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("n[]-,+ 019²x\n", max_size=14))
def test_any_text_expands_or_is_refused(expr):
    try:
        names = expand(expr)
    except HostlistError:
        return
    assert expand(fold(names)) == names
