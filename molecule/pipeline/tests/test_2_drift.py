from lab.cluster import wait_until

LESS_MEMORY = (
    "sed 's/^MemTotal:.*/MemTotal: 900000 kB/' /proc/meminfo >/run/less; mount --bind /run/less /proc/meminfo"
)


def told(result, rule):
    return [f"{each['host']}: {each['message']}" for each in result.errors if each["rule"] == rule]


def test_a_clean_cluster_passes_with_a_drained_node_and_a_closed_partition_listed(cluster, play, untouched):
    cluster.run("ctl", "scontrol update NodeName=n2 State=DRAIN Reason=fan")
    cluster.run("ctl", "scontrol update PartitionName=batch State=DOWN")
    before = untouched(), cluster.run("ctl", "stat -c %y /var/lib/slurmwright")

    result = play("drift", "--diff")

    assert not result.changed
    assert (untouched(), cluster.run("ctl", "stat -c %y /var/lib/slurmwright")) == before
    assert "n2 is IDLE+DRAIN (fan)" in result.output
    assert "the partition batch is DOWN" in result.output
    assert result.last == ["cluster: The cluster is as the inventory says."]
    cluster.run(
        "ctl", "scontrol update NodeName=n2 State=RESUME; scontrol update PartitionName=batch State=UP"
    )


def test_each_kind_of_drift_fails_with_its_host_and_cause_and_install_undoes_it(cluster, play):
    prolog = cluster.run("n2", "find /etc/slurm -name '*greet*'")
    cluster.run("n1", "echo KillWait=99 >>/etc/slurm/slurm.conf")
    cluster.run("n2", f"echo 'echo mine' >>{prolog}; systemctl disable slurmd; apt-mark unhold slurmd")
    cluster.run("n2", LESS_MEMORY)
    cluster.run("ctl", "sacctmgr -i modify qos short set MaxWall=8:00:00")
    cluster.run(
        "ctl", "scontrol update PartitionName=batch MaxTime=3-0; scontrol update NodeName=n1 Weight=7"
    )

    result = play("drift", "--diff", fails=True, slurm_version="23.11")
    cluster.run("n2", "umount /proc/meminfo")

    assert not result.changed
    assert told(result, "drift-file") == [
        "n1: /etc/slurm/slurm.conf was edited by hand.",
        f"n2: {prolog} was edited by hand.",
    ]
    assert "-KillWait=99" in result.output
    assert "-echo mine" in result.output
    assert told(result, "drift-daemon") == ["n2: slurmd would not start at boot."]
    assert sorted(told(result, "drift-run-time")) == [
        "ctl: In the running slurmctld, batch MaxTime is 3 days, and the inventory has 2 days.",
        "ctl: In the running slurmctld, n1 Weight is 7, and the inventory has 1.",
    ]
    assert "QOS short: MaxWall 08:00:00 -> 04:00:00" in told(result, "drift-accounting")[0]
    assert "slurm_version is 23.11" in told(result, "drift-version")[0]
    assert "n2: Slurm's packages are not held." in told(result, "drift-version")
    assert told(result, "drift-hardware")[0].startswith("n2: Has 878 MiB of memory")

    (last,) = play("preflight").last
    assert last.endswith("differs from the inventory: files, daemons, run-time edits, accounts, versions.")

    play("install")
    play("drift")
    assert cluster.run("ctl", "sinfo -h -o %l") == "2-00:00:00"


def test_daemons_that_have_loaded_files_which_are_gone_are_found_and_reloaded(cluster, play):
    edit, undo = "cp -p $F /run/ours; echo KillWait=99 >>$F", "sleep 1; cp -p /run/ours $F"
    for host, daemon in (("ctl", "slurmctld"), ("n2", "slurmd")):
        cluster.run(host, f"F=/etc/slurm/slurm.conf; {edit}; systemctl restart {daemon}; sleep 1; {undo}")
    wait_until(lambda: "99 sec" in cluster.attempt("ctl", "scontrol show config").stdout)

    result = play("drift", fails=True)

    assert "ctl: slurmctld has loaded another slurm.conf." in told(result, "drift-daemon")
    assert "KillWait is 99 sec" in told(result, "drift-run-time")[0]
    if cluster.release != "22.05":
        assert any(each.startswith("n2: slurmd was started") for each in told(result, "drift-daemon"))
    play("install")
    play("drift")
    assert "30 sec" in cluster.run("ctl", "scontrol show config | grep KillWait")
