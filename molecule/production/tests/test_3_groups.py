DECLARED = {
    "slurm_accounts": {"optics": {"unix_groups": {"lasers": {"MaxJobs": 3}}}},
    "slurm_accounting_prune": ["users"],
}


def members(cluster):
    return cluster.run("ctl", "sacctmgr -nP show assoc account=optics format=User").split()


def may_submit(cluster, user):
    return not cluster.attempt("login", "sbatch --test-only --wrap true", user).returncode


def test_a_user_who_joins_a_group_can_submit_after_the_next_run(cluster, play, tmp_path):
    for host in ("ctl", "login"):
        cluster.run(host, "groupadd -g 1700 lasers; useradd -u 1701 -g lasers -M -d / bob")
    play("install", **DECLARED)
    assert (members(cluster), may_submit(cluster, "bob"), may_submit(cluster, "alice")) == (
        ["bob"],
        True,
        False,
    )

    plan = str(tmp_path / "plan.json")
    play("preflight", **DECLARED, slurm_plan_file=plan)
    cluster.run("ctl", "usermod -aG lasers alice")
    assert "adds user alice in optics" in play("drift", **DECLARED, fails=True).found["drift-accounting"]
    result = play("install", **DECLARED, slurm_approved_plan=plan, fails=True)
    assert "adds user alice in optics" in result.found["plan-not-approved"]

    play("install", **DECLARED)
    assert cluster.run("login", "srun hostname", "alice") == "ctl"
    assert cluster.run("ctl", "sacctmgr -nP show assoc user=alice format=MaxJobs") == "3"


def test_nobody_is_removed_while_the_groups_source_fails(cluster, play):
    # The group and bob are now in a source that the C library cannot ask.
    away = r"sed -i.kept '/^lasers:/d; /^bob:/d; s/^\(passwd\|group\): .*/\1: files ldap/'"
    cluster.run("ctl", f"cd /etc; {away} passwd group nsswitch.conf")

    result = play("install", **DECLARED)
    assert "lasers is not known on ctl" in result.found["unix-group-unanswered"]
    assert not result.changed
    assert "lasers is not known" in play("drift", **DECLARED, fails=True).found["drift-unknown"]

    cluster.run("ctl", "echo lasers:x:1700: >>/etc/group")
    assert "lasers has no member" in play("install", **DECLARED).found["unix-group-unanswered"]
    assert members(cluster) == ["alice", "bob"]
    cluster.run("ctl", "cd /etc; for each in passwd group nsswitch.conf; do mv $each.kept $each; done")


def test_a_user_who_leaves_is_pruned_and_a_misspelt_one_is_named(cluster, play):
    cluster.run("ctl", "gpasswd -d alice lasers")

    result = play("install", **DECLARED, slurm_users={"alcie": {"accounts": ["optics"]}})

    assert "Did you mean alice for alcie?" in result.found["user-unknown"]
    assert (members(cluster), may_submit(cluster, "alice")) == (["alcie", "bob"], False)
