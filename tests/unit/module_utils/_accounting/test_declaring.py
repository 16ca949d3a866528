import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import declaring, fields
from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.records import Subject, Wanted
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.writer import RenderError


@pytest.mark.parametrize(
    ("key", "typed", "printed"),
    [
        ("MaxWall", "90", "01:30:00"),
        ("maxwalldurationperjob", "1-2", "1-02:00:00"),
        ("MaxWall", "0:30", "00:01:00"),
        ("MaxWall", "UNLIMITED", ""),
        ("GraceTime", 100, "00:01:40"),
        ("MaxJobs", " 010 ", "10"),
        ("MaxJobsPU", -1, ""),
        ("UsageFactor", 1.5, "1.500000"),
        ("UsageThreshold", 123456.5, "123456.500000"),
        ("UsageFactor", "10", "10.000000"),
        ("UsageFactor", 0, "0.000000"),
        ("LimitFactor", 0, ""),
        ("UsageFactor", None, "1.000000"),
        ("GrpTRES", {"mem": "1536M", "CPU": "4"}, "cpu=4,mem=1.50G"),
        ("GrpTRES", "mem=1t, gres/gpu:a100=2,node=-1", "gres/gpu:a100=2,mem=1T"),
        ("GrpTRES", {"fs/disk": "3G"}, "fs/disk=3072M"),
        ("Flags", "nodecay, denyonlimit", "DenyOnLimit,PartQOS,NoDecay"),
        ("Description", "Grüße  AN\talle", "grüße an alle"),
    ],
)
def test_a_value_as_typed_equals_what_sacctmgr_prints_for_it(key, typed, printed):
    ((name, value),) = fields.read(fields.QOS, {key: typed}, "q").items()

    assert value == fields.shown(fields.QOS[name], printed)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({"a b": {}}, "q.a b: 'a b' is no name"),
        ({"x,y": {}}, "is no name"),
        ({"x';--": {}}, "is no name"),
        ({"x": {"MaxWal": "1"}}, "q.x.MaxWal: MaxWal is not a key here. Did you mean MaxWall?"),
        ({"x": {"MaxWall": 3600}}, "YAML reads an unquoted 1:00:00 so"),
        ({"x": {"MaxJobs": 1, "MaxJobsPU": 1}}, "MaxJobsPerUser is given twice"),
        ({"x": {"MaxJobs": "1 Priority=9"}}, "is not a whole number"),
        ({"x": {"MaxJobs": True}}, "not a boolean"),
        ({"x": {"MaxJobs": 2**32}}, "is not a whole number"),
        ({"x": {"GrpTRES": {"gpu": 1}}}, "'gpu' is no trackable resource"),
        ({"x": {"GrpTRES": {"mem": "1K"}}}, "'1K' is no amount of mem"),
        ({"x": {"GrpTRES": "cpu"}}, "is no amount of cpu"),
        ({"x": {"Flags": ["DenyOnLimits"]}}, "Did you mean DenyOnLimit?"),
        ({"x": {"Description": "a\ndelete qos x"}}, "line break"),
        ({"x": {"Description": "it's"}}, "cannot store the sign '"),
        ({"x": {"state": "gone"}}, "Write present or absent"),
        ({"x": {"state": False}}, "Write present or absent"),
        ({"x": {"stat": "absent"}}, "Did you mean state?"),
        ({"x": ["MaxJobs"]}, "must be a mapping"),
        ({"normal": {"state": "absent"}}, "Slurm makes this one itself"),
        ({"x": {"MaxJobs": 1}, "X": {"MaxJobs": 2}}, "is also declared with MaxJobsPerUser=1"),
    ],
)
def test_what_would_not_mean_what_was_typed_is_refused(data, complaint):
    with pytest.raises(RenderError) as caught:
        declaring.declare_qos(Wanted(), data, "q")

    assert complaint in str(caught.value)


def test_a_users_limits_hold_in_each_account_unless_that_has_its_own():
    wanted = Wanted()
    accounts = {"a": None, "B": {"MaxJobs": 2, "partitions": {"gpu": {"Priority": 3}}}}

    declaring.declare_users(
        wanted, "c", {"u": {"MaxJobs": 1, "adminlevel": "admin", "accounts": accounts}}, ""
    )

    assert wanted.records == {
        Subject("user", "u"): {"AdminLevel": "Administrator"},
        Subject("member", "u", "c"): {},
        Subject("association", "a", "c", "u"): {"MaxJobs": "1"},
        Subject("association", "b", "c", "u", "gpu"): {"MaxJobs": "2", "Priority": "3"},
    }
