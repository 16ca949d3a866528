import re


def test_history_tells_of_an_install_a_failed_change_and_a_rollback_and_its_numbers_work(cluster, play):
    play("install", slurm_conf={"KillWait": 41})
    play("install", slurm_conf={"KillWait": 42}, slurm_prologs={"greet": "#!/bin/sh\nexit 1\n"}, fails=True)
    play("rollback")

    said = play("history", slurm_history_diff=[1, 2]).output

    runs = re.findall(r"UTC  (\w+) by root on \S+: (.*)", said)
    assert [playbook for playbook, _ in runs] == ["install", "install", "install", "rollback"]
    assert [outcome for _, outcome in runs[:3]] == ["done, generation 1", "done, generation 2", "FAILED"]
    assert "KillWait 41 -> 42" in said
    assert "greet" in said.partition("FAILED")[2].partition("rollback")[0]
    assert "+KillWait=41" in said.partition("From generation 1 to 2:")[2]

    play("rollback", slurm_rollback_to=2)
    assert "41 sec" in cluster.run("ctl", "scontrol show config | grep KillWait")
    play("install")
