import re
from pathlib import Path

EXPECT = {
    "a day fits": {"user": "alice", "sbatch": "-t 24:00:00 --mem 1G", "result": "accepted", "memory": "1G"},
    "short hours": {"user": "alice", "sbatch": "-q short -t 3:00:00", "result": "accepted", "qos": "short"},
    "a default": {"user": "alice", "result": "accepted", "time_limit": "1:30:00", "partition": "batch"},
    "one GPU": {"user": "alice", "sbatch": "--gres gpu:1", "result": "accepted", "account": "physics"},
    "two GPUs": {"user": "alice", "sbatch": "--gres gpu:2", "result": "refused", "reason": "AssocMaxGRES"},
    "later": {"user": "alice", "sbatch": "--begin now+1hour", "result": "accepted"},
    "strangers": {"user": "nobody", "result": "refused", "reason": "Invalid account"},
}


def test_a_sound_policy_meets_its_expectations_and_nothing_is_submitted(play, untouched):
    before = untouched()

    result = play("install", slurm_expect=EXPECT)

    assert "Try the jobs of slurm_expect" in result.output
    assert not result.changed
    assert untouched() == before


def test_an_edited_script_a_lower_limit_and_a_lower_maxtime_are_each_caught(cluster, play, untouched):
    before, lua = untouched(), cluster.described["all"]["vars"]["slurm_job_submit"]
    typo = {"user": "alice", "sbatch": "--tmie 5", "result": "refused"}

    result = play(
        "install",
        slurm_expect={**EXPECT, "a typo": typo, "nowhere": {**typo, "sbatch": "-p debgu"}},
        slurm_job_submit=lua.replace("90", "9"),
        slurm_qos={"short": {"MaxWall": "2:00:00"}},
        slurm_partitions={"batch": {"MaxTime": "12:00:00"}},
        fails=True,
    )

    assert not result.changed
    assert untouched() == before
    said = {re.match(r"slurm_expect\.(.*?):", each["message"])[1]: each for each in result.errors}
    assert said.keys() == {"a day fits", "short hours", "a default", "a typo", "nowhere"}
    assert "Slurm says: PartitionTimeLimit" in said["a day fits"]["message"]
    assert "Slurm says: QOSMaxWallDurationPerJobLimit" in said["short hours"]["message"]
    assert "gets the time limit 9 minutes" in said["a default"]["message"]
    assert "unrecognized option" in said["a typo"]["message"]
    for name, each in said.items():
        assert Path(each["file"]).read_text().splitlines()[each["line"] - 1].strip() == f"{name}:"
