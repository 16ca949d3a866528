"""From declarations to commands. The accounting scenario shows that sacctmgr does what they say."""

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import (
    changes,
    checks,
    declaring,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import (
    Found,
    QueuedJob,
    Subject,
    Wanted,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.script import script
from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf


def declared(qos=None, accounts=None, users=None, cluster=None, federations=None, prune=()):
    wanted = Wanted(prune={kind: ["c"] for kind in prune})
    declaring.declare_clusters(wanted, {"c": cluster}, "")
    declaring.declare_federations(wanted, federations, "")
    declaring.declare_qos(wanted, qos, "")
    declaring.declare_accounts(wanted, "c", accounts, "")
    declaring.declare_users(wanted, "c", users, "")
    return wanted


def database(registered=None, **declarations):
    found = Found.new()
    found.records = checks.outcome(declared(**declarations), found)
    found.records[Subject("cluster", "c")].update(registered or {})
    return found


def told(found, **declarations):
    wanted = declared(**declarations)
    assert checks.check(wanted, found) == []
    return sorted(map(str, changes.worth_telling(changes.changes(wanted, found))))


def commands(found, **declarations):
    wanted = declared(**declarations)
    steps = script(changes.changes(wanted, found), wanted, found, load_changes=True)
    return [" ".join(each) for each in (*steps.founding, *steps.closing)], steps.loads


SITE = {
    "qos": {"q": {"MaxJobs": 1}},
    "accounts": {"top": {"MaxJobs": 5}, "sub": {"Parent": "top"}},
    "users": {"u": {"accounts": ["sub", "top"], "DefaultAccount": "sub"}, "v": {"accounts": ["sub"]}},
}


def test_what_is_not_declared_is_left_alone():
    assert told(database(**SITE), **SITE) == []
    assert told(database(**SITE), accounts={"top": {}}, qos={"q": None}) == []


def test_pruning_spares_slurms_own_and_the_accounts_above_what_is_declared():
    keep = {"users": {"v": {"accounts": ["sub"]}}, "qos": {"other": {}}, "accounts": {"root": {}}}

    assert told(database(**SITE), **keep, prune=["users", "accounts", "qos"]) == [
        "adds QOS other",
        "deletes QOS q",
        "deletes user u in sub on c",
        "deletes user u in top on c",
    ]


def test_a_user_whose_default_account_goes_gets_another():
    assert told(database(**SITE), accounts={"sub": {"state": "absent"}}) == [
        "changes user u on c: DefaultAccount sub -> top",
        "deletes account sub on c",
        "deletes user u in sub on c",
        "deletes user v in sub on c",
    ]


@pytest.mark.parametrize(
    ("declarations", "complaint"),
    [
        ({"accounts": {"x": {"Parent": "tpo"}}}, "The account tpo on c is not declared"),
        ({"users": {"w": {"accounts": ["subb"]}}}, "Did you mean sub?"),
        ({"accounts": {"x": {"QOS": ["nosuch"]}}}, "The QOS nosuch is not declared"),
        ({"accounts": {"x": {"QOS": ["normal"], "DefaultQOS": "q"}}}, "may not use its DefaultQOS q"),
        ({"accounts": {"top": {"DefaultQOS": "q"}}}, "may not use its DefaultQOS q"),
        ({"qos": {"q": {"Preempt": "r"}, "r": {"Preempt": "q"}}}, "would preempt itself"),
        ({"accounts": {"x": {"GrpTRES": "gres/fpga=1"}}}, "which the database does not track"),
        ({"accounts": {"top": {"Parent": "sub"}}}, "would lie below itself"),
        ({"accounts": {"top": {"state": "absent"}}}, "would delete the account sub on c too"),
        ({"users": {"w": {}}}, "No account is given for user w on c"),
        ({"users": {"w": {"accounts": ["sub"], "DefaultAccount": "top"}}}, "is not in its DefaultAccount"),
        ({"users": {"W": {"accounts": ["sub"]}}}, "in lower case, which is another login"),
        ({"prune": ["users"]}, "Pruning would delete all users"),
        ({"federations": {"f": {"clusters": [f"c{n}" for n in range(64)]}}}, "over 63 clusters"),
    ],
)
def test_a_declaration_that_cannot_hold_gets_one_error(declarations, complaint):
    (finding,) = checks.check(declared(**declarations), database(**SITE))

    assert complaint in str(finding)


@pytest.mark.parametrize(
    ("state", "federation", "command"),
    [
        ("ACTIVE", None, "set FedState=DRAIN+REMOVE"),
        ("ACTIVE", "other", "set FedState=DRAIN+REMOVE"),
        ("DRAIN+REMOVE", None, None),
        ("DRAIN+REMOVE", "f", "set FedState=ACTIVE"),
        ("DRAIN", "f", None),
    ],
)
def test_a_running_cluster_leaves_by_draining(state, federation, command):
    found = database({"FedState": state, "ControlHost": "10.0.0.1"}, cluster={"Federation": "f"})

    sent = [each for each in commands(found, cluster={"Federation": federation})[0] if "cluster" in each]

    assert sent == ([f"modify cluster where name=c {command}"] if command else [])


@pytest.mark.parametrize(
    ("federations", "expected"),
    [
        ({"f": {"clusters": {"c": {"state": "absent"}}}}, {"c": {"Federation": ""}}),
        ({"g": {"clusters": {"c": {"state": "absent"}, "unknown": {"state": "absent"}}}}, {}),
        (
            {"f": {"clusters": {"c": {"state": "absent"}}}, "g": {"clusters": ["c"]}},
            {"c": {"Federation": "g"}},
        ),
    ],
    ids=["its-own", "another", "moving"],
)
def test_a_cluster_leaves_only_the_federation_from_which_it_is_absent(federations, expected):
    wanted = Wanted()
    declaring.declare_federations(wanted, federations, "")

    declaring.settle_departures(wanted, database(cluster={"Federation": "f"}))

    assert {each.name: own for each, own in wanted.records.items() if each.kind == "cluster"} == expected


@pytest.mark.parametrize("key", ["QOS", "AllowQos", "DenyQos"])
@pytest.mark.parametrize(
    "wanted", [declared(qos={"q": {"state": "absent"}}), declared({"r": {}}, prune=["qos"])]
)
def test_a_qos_that_a_partition_names_is_not_deleted(key, wanted):
    def refusals(name):
        conf = slurm_conf.read({"slurm.conf": f"PartitionName=p {key}={name}\n"})
        return checks.still_named(wanted, database(**SITE), conf)

    assert "the partition p names it" in str(*refusals("Q"))
    assert refusals("normal") == []


@pytest.mark.parametrize(
    ("declarations", "complaint"),
    [
        ({"qos": {"q": {"state": "absent"}}}, "is the default of account top on c"),
        ({"accounts": {"sub": {"QOS": ["normal"]}}}, "account sub on c, user u in sub on c, user v"),
        ({"accounts": {"sub": {"QOS": ["normal"], "DefaultQOS": "normal"}}}, ""),
        ({"qos": {"q": {"state": "absent"}}, "accounts": {"top": {"DefaultQOS": None}}}, ""),
        ({"qos": {"q": {"state": "absent"}}, "accounts": {"top": {}}, "prune": ["limits"]}, ""),
        ({"accounts": {"top": {"DefaultQOS": "normal"}}}, ""),
    ],
)
def test_an_inherited_default_qos_must_stay_usable(declarations, complaint):
    found = database(**SITE)
    found.records[Subject("association", "top", "c")].update(QOS="normal,q", DefaultQOS="q")
    found.records[Subject("association", "top", "c", "u")].update(QOS="+other")

    findings = checks.check(declared(**declarations), found)

    assert [complaint in str(each) for each in findings] == [True] * bool(complaint)


def test_an_unknown_cluster_gets_one_error():
    wanted = Wanted()
    declaring.declare_users(wanted, "d", {"u": {"accounts": ["root"]}}, "")

    assert "The cluster d is not declared" in str(*checks.check(wanted, database()))


def test_a_new_users_first_account_is_the_default():
    _, (loaded,) = commands(database(**SITE), users={"w": {"accounts": ["top", "sub"]}})

    assert loaded.count("User - 'w':DefaultAccount='top'") == 2


def test_an_account_or_user_goes_from_the_database_with_its_last_cluster():
    found, absent = database(**SITE), {"sub": {"state": "absent"}}
    found.records[Subject("member", "v", "c")]["DefaultAccount"] = "sub"
    alone = commands(found, accounts=absent)[0]
    found.records.update({Subject("association", "sub", "d", user): {} for user in ("", "v")})
    found.records[Subject("member", "v", "d")] = {}

    shared = commands(found, accounts=absent)[0]

    assert set(alone) - set(shared) == {"delete user where name=v", "delete account where name=sub"}
    assert set(shared) - set(alone) == {"delete user where name=v cluster=c"}


def test_a_user_leaves_one_of_several_clusters_with_the_default_account_last():
    found = database(**SITE)
    found.records.update({Subject("association", "root", "d", "u"): {}, Subject("member", "u", "d"): {}})

    assert commands(found, users={"u": {"state": "absent"}})[0] == [
        'delete user where name=u cluster=c account=top partition=""',
        "delete user where name=u cluster=c",
    ]


def test_a_thousand_users_take_a_few_commands_and_lines_that_sacctmgr_can_read():
    def users(limit):
        return {f"user{n}": {"accounts": ["root"], "MaxJobs": limit(n)} for n in range(1000)}

    found = database(users=users(lambda n: n + 2))

    new, differing, alike = (
        commands(start, users=users(limit))
        for start, limit in ((database(), int), (found, int), (found, lambda n: None))
    )

    assert [(each[0], each[1][0].count("User - ")) for each in (new, differing)] == [([], 1000)] * 2
    assert (len(alike[0]), alike[1]) == (4, [])
    assert max(map(len, alike[0])) < 4096


def test_a_user_with_partitions_is_never_changed_by_a_line_that_would_change_them_all():
    def users(more):
        return {f"u{n}": {"accounts": ["root"], "MaxJobs": n + more} for n in range(50)}

    found = database(users=users(0), accounts={"root": {"users": {"u7": {"partitions": ["gpu"]}}}})

    sent, (loaded,) = commands(found, users=users(1))

    assert sent == ['modify user where name=u7 cluster=c account=root partition="" set MaxJobs=8']
    assert "'u7'" not in loaded


def test_a_user_with_a_job_stays_with_its_accounts_and_the_other_deletions_go_through():
    found = database(**SITE)
    found.jobs = [QueuedJob("7", "c", "sub", "v", "batch")]
    gone = {"state": "absent"}
    wanted = declared(accounts={"top": gone, "sub": gone}, users={"u": gone, "v": gone})

    steps = script(changes.changes(wanted, found), wanted, found, load_changes=True)

    assert list(map(" ".join, steps.closing)) == [
        'modify user where name=v cluster=c account=sub partition="" set '
        "GrpSubmitJobs=0 GrpJobsAccrue=987654321",
        "delete user where name=u",
    ]
    assert [each.message for each in checks.leaving(wanted, found)] == [
        "The user v in sub on c is not deleted yet, since it has jobs, such as 7."
    ]


def test_a_job_holds_only_its_own_association():
    found = database(**SITE)
    found.jobs = [QueuedJob("7", "c", "top", "u", "batch"), QueuedJob("8", "other", "sub", "u", "batch")]

    assert told(found, users={"u": {"state": "absent"}}) == [
        "changes user u in top on c: GrpSubmitJobs unset -> 0, GrpJobsAccrue unset -> 987654321",
        "changes user u on c: DefaultAccount sub -> top",
        "deletes user u in sub on c",
    ]


def test_our_bar_is_set_once_and_goes_when_the_user_is_declared_again_but_a_sites_own_stays():
    found = database(**SITE)
    found.jobs = [QueuedJob("7", "c", "sub", "v", "batch")]
    limits = found.records[Subject("association", "sub", "c", "v")]
    limits["GrpSubmitJobs"] = "0"
    assert told(found, **SITE) == []

    limits["GrpJobsAccrue"] = "987654321"

    assert told(found, users={"v": {"state": "absent"}}) == []
    assert told(found, **SITE) == [
        "changes user v in sub on c: GrpSubmitJobs 0 -> unset, GrpJobsAccrue 987654321 -> unset"
    ]
