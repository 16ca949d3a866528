"""Workflows that know nothing of Slurm, on hosts that only answer."""

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.locking import ReleaseLock, RenewLock
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Context, Failure
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.switching import Settle
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.flow import (
    Focus,
    Note,
    Report,
    ask,
    meet,
    together,
)
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import NO_ANSWER, Session
from tests import playing

HOSTS = ("a", "b", "c")


def numbered(number, hosts=HOSTS, **options):
    """Any step would do that carries a number."""
    return ask(dict.fromkeys(hosts, Settle(number)), Context("run-1"), **options)


def played(flow, hosts=HOSTS):
    """The report, and the steps that were taken. A host doubles a number, and fails at a negative one."""
    taken = []

    def take(host, step, context):
        taken.append(f"{host}{step.keep}")
        return Answer(failure=Failure("negative")) if step.keep < 0 else Answer(2 * step.keep)

    return playing.play(Session(flow, hosts[0]), hosts, take)[0], taken


def tasks(flow):
    """What each task is for, when no host answers."""
    session, found = Session(flow, "a"), []
    while not (turn := session.turn(number := str(len(found) + 1), "a")).finished:
        due = [turn.host] if turn.alone else [host for host in HOSTS if session.turn(number, host).due]
        found.append("".join(due))
    return found


def ended(flow):
    return Report(data={"result": (yield from flow)})


def test_a_workflow_may_repeat_a_step_hundreds_of_times():
    def flow():
        total = 0
        for number in range(500):
            total += sum((yield from numbered(number)).ok.values())
        return total

    report, taken = played(ended(flow()))

    assert report.data == {"result": 3 * 2 * sum(range(500))}
    assert taken == [f"{host}{number}" for number in range(500) for host in HOSTS]


def test_a_step_in_turn_goes_in_its_own_order_and_to_hosts_outside_the_play():
    report, taken = played(ended(numbered(1, ["far", "c", "a"], in_turn=True)))

    assert taken == ["far1", "c1", "a1"]
    assert report.data["result"].ok == {"far": 2, "c": 2, "a": 2}


def test_a_step_for_no_host_costs_no_task():
    assert tasks(ended(numbered(1, []))) == []


def test_a_host_that_fails_or_does_not_answer_is_a_failure_among_the_replies():
    steps = {"a": Settle(1), "b": Settle(-1), "gone": Settle(1)}

    replies = played(ended(ask(steps, Context())))[0].data["result"]

    assert (replies.ok, replies.failed) == ({"a": 2}, {"b": Failure("negative"), "gone": NO_ANSWER})


def test_a_workflow_that_raises_takes_the_steps_of_its_finally_and_fails_without_the_errors_text():
    def flow():
        try:
            yield from numbered(1, "a")
            raise KeyError("a secret")
        finally:
            yield from numbered(2, "a")

    report, taken = played(flow())

    (finding,) = report.findings
    assert taken == ["a1", "a2"]
    assert (finding.rule, finding.severity) == ("run-unfinished", "error")
    assert "KeyError in flow" in finding.message
    assert "a secret" not in str(report)


@pytest.mark.parametrize("turns", [0, 1])
def test_a_report_before_the_end_is_a_failure_and_no_step_follows_it(turns):
    def flow():
        yield from numbered(1)
        yield from ask({"a": ReleaseLock()}, Context())
        return Report()

    session = Session(flow(), "a")
    for number in range(turns):
        session.turn(str(number + 1), "a")

    (finding,) = session.report()[0].findings

    assert (finding.rule, finding.severity) == ("run-unfinished", "error")
    assert (Settle, ReleaseLock)[turns].title in finding.message
    assert session.turn("9", "a").finished


def test_asking_again_or_looking_ahead_takes_no_step():
    session = Session(ended(numbered(1, "ab", in_turn=True)), "a")

    hosts = [session.turn(turn, "c").host for turn in ("", "", "1", "1", "", "", "2", "2")]

    assert hosts == list("aaaabbbb")


def test_notes_and_diffs_are_given_out_once():
    def flow():
        yield Note(["a line"], diff=[{"before": "x"}])
        yield from numbered(1)
        yield from numbered(2, "ab", in_turn=True)

    session = Session(flow(), "a")

    assert [session.turn("1", host).notes for host in "ab"] == [(Note(["a line"]),), ()]
    assert [session.order(host)[2] for host in "ab"] == [[], []], "no node bears the cluster's diff"
    session.turn("2", "a")
    assert [session.order("a")[2] for _ in "12"] == [[{"before": "x"}], []]


@pytest.mark.parametrize("can_focus", [True, False])
def test_a_focus_ends_the_play_only_where_another_can_follow(can_focus):
    def flow():
        yield Focus(["c"])
        yield from numbered(1, "c")

    session = Session(flow(), "a", can_focus=can_focus)

    assert session.turn("1", "c").leaves_play == can_focus
    assert session.focus() == (["a", "c"] if can_focus else ["a"])


@pytest.mark.parametrize(("hosts", "last_play"), [("bc", []), ("bcdefgh", list("abcdefgh"))])
def test_hosts_outside_an_early_focus_take_their_step_in_turn_or_get_the_last_play(hosts, last_play):
    def flow():
        yield Focus(["b"], early=True)
        yield from ask({"b": RenewLock()}, Context())
        yield from ask(dict.fromkeys(hosts, RenewLock()), Context())

    session = Session(flow(), "a", can_focus=True)
    assert session.focus(early=True) == ["a", "b"]
    assert not session.turn("1", "b").alone

    assert session.turn("", "a").leaves_play == bool(last_play)
    assert (sorted(set(session.focus())) if last_play else []) == last_play
    assert session.turn("2", "b").alone != bool(last_play)


def test_after_a_heartbeat_has_lost_the_lock_only_steps_that_need_none_are_sent():
    lost, context, seen = Failure("lost", lock_lost=True), Context("run-1", locked=["a"]), []

    def flow():
        for step in (RenewLock(), ReleaseLock()):
            seen.append((yield from ask({"b": step}, context)).failed)

    session = Session(flow(), "a")
    session.turn("1", "b")

    assert (session.heartbeat("run-1", "a", None), session.heartbeat("run-0", "a", None)) == (True, False)
    assert not session.heartbeat("run-1", "a", lost)
    assert session.order("b")[1] is None
    session.turn("2", "b")
    assert (seen, session.order("b")[1].step) == ([{"b": lost}], ReleaseLock())


def test_what_replies_have_alike_is_held_once_and_stays_what_it_was():
    session = Session(ended(numbered(1)), "a")
    session.turn("1", "a")
    for host, own in zip(HOSTS, (1, True, 1.0)):
        session.answer(host, Answer({"common": {"names": ["x", "y"]}, "own": {"value": own}}))

    a, b, c = session.report()[0].data["result"].ok.values()

    assert a["common"] is b["common"] is c["common"]
    assert [type(each["own"]["value"]) for each in (a, b, c)] == [int, bool, float]


def test_flows_side_by_side_each_get_their_own_replies():
    report, _ = played(ended(together([numbered(1, "ab"), numbered(2, "bc"), numbered(3, [])])))

    assert [each.ok for each in report.data["result"]] == [{"a": 2, "b": 2}, {"b": 4, "c": 4}, {}]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        pytest.param(lambda: numbered(2, "bc"), ["abc"], id="alike"),
        pytest.param(lambda: numbered(2, "ab"), ["a", "ab"], id="same-host"),
        pytest.param(lambda: ask({"b": RenewLock()}, Context()), ["a", "b"], id="another-step"),
        pytest.param(lambda: numbered(2, "cb", in_turn=True), ["c", "b", "a"], id="in-turn-first"),
    ],
)
def test_steps_of_one_kind_on_different_hosts_share_a_task(second, expected):
    assert tasks(ended(together([numbered(1, "a"), second()]))) == expected


def test_flows_meet_at_the_lowest_rank_first_and_without_those_that_have_ended():
    def work(members):
        yield from numbered(len(members), "c")
        return "".join(members)

    def flow(name, steps, ranks):
        for number in steps:
            yield from numbered(number, name)
        results = []
        for rank in ranks:
            results.append((yield from meet(rank, name, work)))
        return results

    report, taken = played(
        ended(together([flow("a", [], [2]), flow("b", [7, 8], [1, 2]), flow("c", [], [])]))
    )

    assert report.data["result"] == [["ab"], ["b", "ab"], []]
    assert taken == ["b7", "b8", "c1", "c2"]


def test_an_error_at_a_meeting_is_raised_in_each_member():
    def work(members):
        yield from ()
        raise KeyError

    def flow(name):
        try:
            yield from meet(1, name, work)
        except KeyError:
            yield from numbered(1, name)

    report, taken = played(ended(together(map(flow, "ab"))))

    assert (report.findings, taken) == ((), ["a1", "b1"])


def test_a_flow_that_raises_beside_others_fails_the_run():
    def sound():
        try:
            yield from numbered(1, "a")
        finally:
            yield from numbered(2, "a")

    def broken():
        yield from ()
        raise KeyError

    (finding,) = played(ended(together([sound(), broken()])))[0].findings

    assert "KeyError in broken" in finding.message
