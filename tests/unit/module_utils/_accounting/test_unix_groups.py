import grp
import pwd
import threading

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import (
    changes,
    checks,
    declaring,
    unix_groups,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import Found, Wanted
from ansible_collections.slurmwright.cluster.plugins.module_utils._host import directory
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.directory import Directory

ACCOUNTS = {"physics": {"unix_groups": ["phys"]}, "art": {"unix_groups": {"Fine Arts": {"MaxJobs": 2}}}}
ALL = {"phys": ["ann", "ben"], "Fine Arts": ["cal"]}


def told(answer, accounts=ACCOUNTS):
    def wanted(accounts, answer, found):
        declared = Wanted(prune={"users": ["c"]})
        declaring.declare_clusters(declared, {"c": None}, "")
        declaring.declare_accounts(declared, "c", accounts, "")
        return declared, unix_groups.with_members(declared, answer, found)

    found = Found.new()
    found.records = checks.outcome(wanted(ACCOUNTS, Directory(ALL), found)[1], found)
    declared, whole = wanted(accounts, answer, found)
    assert checks.check(whole, found) == []
    said = map(str, changes.worth_telling(changes.changes(whole, found)))
    return [*said, *(each.rule for each in unix_groups.check(declared, answer, found, "ctl"))]


def test_members_come_and_go_with_their_groups_limits():
    assert told(Directory(ALL)) == []
    assert told(Directory({**ALL, "phys": ["ann"]})) == ["deletes user ben in physics on c"]
    assert told(Directory({**ALL, "Fine Arts": ["cal", "ann"]})) == ["adds user ann in art on c: MaxJobs=2"]


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(Directory(), id="down"),
        pytest.param(Directory({"phys": ["ann"]}), id="one-group-missing"),
        pytest.param(Directory({**ALL, "phys": []}), id="nobody"),
        pytest.param(Directory(ALL, {"ann": "", "ben": "", "cal": ""}), id="groups-without-logins"),
        pytest.param(Directory({**ALL, "phys": ["ann"]}, {"ben": ""}, "sss is silent"), id="local-part-only"),
    ],
)
def test_a_silent_directory_removes_nobody(answer):
    assert set(told(answer)) <= {"unix-group-unanswered", "user-unknown"}


def test_what_is_declared_for_a_user_wins_over_the_group():
    accounts = {**ACCOUNTS, "art": {**ACCOUNTS["art"], "users": {"cal": {"MaxJobs": 9}}}}

    assert told(Directory(ALL), accounts) == ["changes user cal in art on c: MaxJobs 2 -> 9"]


def test_a_name_service_that_hangs_is_given_up(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(grp, "getgrnam", lambda name: released.wait() and grp.getgrgid(0))

    answer = directory.look_up(["phys"], [], 0.01)
    released.set()

    assert (answer.members, answer.trouble) == ({}, "it has not answered in 0.01 s")


def test_a_primary_group_counts_and_a_misspelt_user_gets_a_guess():
    group = grp.getgrgid(pwd.getpwnam("root").pw_gid).gr_name

    answer = directory.look_up([group, "no such group"], ["root", "rooot"], 60)

    assert (list(answer.members), answer.unknown) == ([group], {"rooot": "root"})
    assert "root" in answer.members[group]
