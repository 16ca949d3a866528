import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import typed
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.outcome import Outcome
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm import configured
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import parse_rows

NODE = """NodeName={} Arch=x86_64
   CPUAlloc=0 CPUTot=8
   AvailableFeatures=b,a
   Gres={}
   State={} TmpDisk=0 Weight=1
   Reason=set Weight=9 [root@2026-01-01T00:00:00]
"""


def noted(live, old, new):
    outcome = Outcome()
    typed.note(outcome, *({"settings": {}, **each} for each in (live, old, new)))
    return [tuple(each) for each in outcome.edits], outcome.expected


@pytest.mark.parametrize("gres", ["gpu:a100:2", "gpu:a100:2(S:0-1)", "gpu:a100:1(S:0,1),gpu:a100"])
def test_a_node_is_read_as_its_files_would_say_it(gres):
    found = configured.parse_nodes(
        NODE.format("n1", gres, "IDLE") + NODE.format("d", "", "IDLE+DYNAMIC_NORM")
    )

    assert found == {
        "node n1": {"CPUs": "8", "Features": "a,b", "Gres": "gpu:a100:2", "TmpDisk": "0", "Weight": "1"}
    }


def test_only_what_the_old_files_do_not_explain_is_a_run_time_edit():
    live, old, new = (
        {"partition p": {"MaxTime": time, "MaxNodes": nodes}} for time, nodes in ("19", "14", "24")
    )

    assert noted(live, old, new) == (
        [("partition p", "MaxNodes", "9", "4")],
        {"partition p": {"MaxNodes": "4", "MaxTime": "2"}},
    )


def test_a_setting_that_the_sandbox_replaces_is_not_expected():
    live = {"settings": {"KillWait": "30", "MessageTimeout": "4", "EpilogSlurmctld": "(null)"}}
    old = {"settings": {"KillWait": "30", "MessageTimeout": "100", "EpilogSlurmctld": "(null)"}}
    new = {"settings": {"KillWait": "31", "MessageTimeout": "100", "EpilogSlurmctld": "/bin/true"}}

    assert noted(live, old, new) == ([], {"settings": {"KillWait": "31"}})


def test_dynamic_members_are_no_difference_but_a_missing_partition_is():
    live = {"node n1": {}, "partition p": {"Nodes": "dyn1,n1", "MaxTime": "1"}}

    unmet = configured.unmet({"partition p": {"Nodes": "n1", "MaxTime": "2"}, "partition q": {}}, live)

    assert [each[:2] for each in unmet] == [("partition q", ""), ("partition p", "MaxTime")]


def test_users_text_may_hold_line_breaks_and_bars():
    rows = parse_rows("1|x|a\n|b|x|\n2|x|(null)|x|\n", ["JobID", "Account"], "|x|")

    assert rows == [{"JobID": "1", "Account": "a\n|b"}, {"JobID": "2", "Account": ""}]


@pytest.mark.parametrize(("typed", "differs"), [("gpu:2", False), ("gpu:t4:2", True), ("gpu:1", True)])
def test_a_type_of_gres_counts_where_the_files_give_one(typed, differs):
    assert (
        bool(configured.unmet({"node n1": {"Gres": typed}}, {"node n1": {"Gres": "gpu:a100:2"}})) == differs
    )
