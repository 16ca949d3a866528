"""A database that was filled with sacctmgr becomes an inventory whose first plan is empty."""

import re
import subprocess
import sys

import yaml

BY_HAND = """
add qos short MaxWall=1:00:00 MaxTRESPerUser=cpu=64,mem=256G Flags=DenyOnLimit Priority=10
add qos long MaxWall=14-00:00:00 GrpJobs=20 UsageFactor=0.5 GraceTime=120 Description="long jobs"
add qos scavenger PreemptMode=requeue MaxSubmitJobsPerAccount=7 PreemptExemptTime=10:00
modify qos long set Preempt=scavenger LimitFactor=2
modify account root set MaxSubmitJobs=5000
add account science Fairshare=10 Description="all of science" Organization=uni
add account physics Parent=science QOS=normal,short DefaultQOS=short GrpTRES=cpu=100,mem=1T
add account chemistry Parent=science QOS+=long Fairshare=parent MaxWall=2-00:00:00
add user ann Account=physics,chemistry DefaultAccount=chemistry
add user ben Account=physics MaxJobs=5 AdminLevel=Operator
add user cal Account=chemistry Partition=batch GrpTRESMins=cpu=60000
add user dan,eve Account=physics
modify user eve set QOS-=normal
add coordinator Account=science Names=ann
"""
STATE = "for each in assoc qos user 'account withcoord'; do sacctmgr -nP show $each; done"
COMMAND = "ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main"
DECLARED = ("slurm_qos", "slurm_accounts", "slurm_users")


def accounts_in(text):
    variables = yaml.safe_load(text)["all"]["vars"]
    return {name: variables[name] for name in DECLARED}


def test_the_first_plan_of_an_imported_database_has_no_change(cluster, play, tmp_path, pytestconfig):
    for line in BY_HAND.strip().splitlines():
        cluster.run("ctl", f"sacctmgr -i {line}")
    before = cluster.run("ctl", STATE)
    asked = {
        "slurm.conf": "cat /etc/slurm/slurm.conf",
        "dump": "sacctmgr dump alpha file=/run/dump >/dev/null && cat /run/dump",
        "qos": "sacctmgr -P show qos",
    }
    for name, command in asked.items():
        (tmp_path / name).write_text(cluster.run("ctl", command) + "\n")
    options = ["--slurm-version", cluster.release, "--accounts-from", "dump", "--accounts-from", "qos"]
    argv = [sys.executable, "-m", COMMAND, "import", ".", *options]
    advice = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True).stderr
    (tmp_path / "more").write_text(cluster.run("ctl", re.search("`(sacctmgr -P show qos .*)`", advice)[1]))
    done = subprocess.run([*argv, "--accounts-from", "more"], cwd=tmp_path, capture_output=True, text=True)
    assert "import-not-carried" not in done.stderr
    dumped = accounts_in(done.stdout)

    # With --accounts it runs on the controller, which is given the collection and PyYAML for that.
    files = [
        "-C",
        pytestconfig.rootpath,
        "--exclude=__pycache__",
        "ansible_collections",
        "-C",
        yaml.__path__[0],
        "../yaml",
    ]
    packed = subprocess.run(["tar", "-chf-", *files], capture_output=True, check=True).stdout
    subprocess.run([*cluster.lab.ssh("ctl"), "tar -xf- -C /root"], input=packed, check=True)
    live = accounts_in(cluster.run("ctl", f"python3 -m {COMMAND} import /etc/slurm --accounts"))

    assert live["slurm_accounts"]["physics"]["GrpTRES"] == {"cpu": 100, "mem": "1T"}
    assert dumped == live
    unenforced = {"slurm_conf": {"AccountingStorageEnforce": None}}
    everything = {"slurm_accounting_prune": ["users", "accounts", "qos", "limits"]}
    for result in (
        play("install", **dumped, **unenforced),
        play("install", **live, **everything, **unenforced),
    ):
        assert not result.changed
        assert "Nothing to do." in result.output
    assert cluster.run("ctl", STATE) == before
