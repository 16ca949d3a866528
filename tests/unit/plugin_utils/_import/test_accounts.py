import pytest
import yaml

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import fields
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main

CONF = """ClusterName=lab
SlurmctldHost=ctl
AccountingStorageTRES=gres/gpu:a100
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
NodeName=n1 CPUs=4
PartitionName=p Nodes=n1 Default=YES
"""
DUMP = """# To edit this file start with a cluster line for the new cluster
Cluster - 'lab':Fairshare=1:QOS='normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'science':Description='a: b':Organization='science':Fairshare=10
Parent - 'science'
User - 'ann':DefaultAccount='science':Coordinator='science':Fairshare=1
User - 'ben':Partition='p':DefaultAccount='science':Fairshare=1:GrpTRES=gres/gpu:a100=2,mem=2048:QOS='+short'
"""
PART = "Name|Priority|MaxWall\nnormal|0|\nshort|10|01:00:00\n"
OTHERS = [key for key in fields.QOS if key not in ("Priority", "MaxWall")]
BLANKS = "|" * len(OTHERS)
QOS = f"Name|Priority|MaxWall|{'|'.join(OTHERS)}\nnormal|0|{BLANKS}\nshort|10|01:00:00{BLANKS}\n"


@pytest.fixture
def run(tmp_path, capsys):
    def importing(*texts):
        (tmp_path / "conf").mkdir(exist_ok=True)
        (tmp_path / "conf/slurm.conf").write_text(CONF)
        arguments = ["import", str(tmp_path / "conf"), "--slurm-version", "24.11"]
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_bytes(text.encode("latin-1"))
            arguments += ["--accounts-from", str(tmp_path / str(number))]
        return main(arguments), *capsys.readouterr()

    return importing


@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n"])
def test_a_dump_says_only_what_is_not_slurms_default(run, line_end):
    status, text, said = run(DUMP.replace("\n", line_end), QOS.replace("\n", line_end))

    variables = yaml.safe_load(text)["all"]["vars"]
    own = {"GrpTRES": {"gres/gpu:a100": 2, "mem": "2G"}, "QOS": ["+short"]}
    assert (status, "import-not-carried" in said) == (0, False), said
    assert variables["slurm_qos"] == {"short": {"Priority": 10, "MaxWall": "01:00:00"}}
    assert variables["slurm_accounts"] == {
        "science": {"Fairshare": 10, "Description": "a: b", "Coordinators": ["ann"], "users": ["ann"]}
    }
    assert variables["slurm_users"] == {"ben": {"accounts": {"science": {"partitions": {"p": own}}}}}


@pytest.mark.parametrize(
    ("texts", "status", "words"),
    [
        ([DUMP], 0, "The QOS short is named, but what was given lacks its settings"),
        ([DUMP + "User - 'cal':WCKeys='a'\n", QOS], 0, "WCKeys is left out"),
        ([DUMP.replace("'lab'", "'other'")], 2, "These accounts are of other, but the cluster is lab"),
        ([DUMP, PART], 0, "LimitFactor,MinTRESPerJob"),
        ([DUMP + "Parent - 'my lab'\nUser - 'dave'\n", QOS], 0, "with it the associations of dave"),
        ([DUMP.replace("a: b", "\xe9t\xe9")], 2, "is not UTF-8"),
        ([CONF], 2, "0:1: sacctmgr has not written this line"),
        ([""], 2, "This is empty"),
    ],
)
def test_what_cannot_be_imported_is_named(run, texts, status, words):
    ended, _, said = run(*texts)

    assert ended == status
    assert words in said


def test_a_further_table_fills_in_what_the_first_lacks(run):
    cells = {"Flags": "DENYONLIMIT,partqos", "LimitFactor": "2.000000"}
    rest = f"Name|{'|'.join(OTHERS)}\nshort|{'|'.join(cells.get(key, '') for key in OTHERS)}\n"

    _, text, said = run(DUMP, PART, rest)

    short = yaml.safe_load(text)["all"]["vars"]["slurm_qos"]["short"]
    assert (short["Priority"], short["Flags"], short["LimitFactor"]) == (10, ["DenyOnLimit"], 2)
    assert "import-not-carried" not in said
