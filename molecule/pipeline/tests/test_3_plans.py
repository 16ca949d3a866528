import json

from lab.cluster import wait_until


def void(result):
    assert not result.changed
    assert {each["rule"] for each in result.errors} == {"plan-not-approved"}
    return "\n".join(each["message"] for each in result.errors)


def test_an_approved_plan_is_applied_exactly_or_not_at_all(cluster, play, untouched, tmp_path):
    def submit(options):
        return cluster.run("ctl", f"sbatch --parsable -o /dev/null {options} --wrap 'sleep 600'", "alice")

    plan = tmp_path / "plan.json"
    change = {
        "slurm_partitions": {"batch": {"MaxTime": "1-00:00:00"}},
        "slurm_ignore_rules": ["job-would-be-stranded"],
    }
    approved = {**change, "slurm_approved_plan": str(plan)}
    known, passing = submit("-H -t 36:00:00"), submit("-t 5")
    result = play("preflight", "--diff", **change, slurm_plan_file=str(plan))
    assert not result.changed
    assert "MaxTime=1-00:00:00" in result.output
    assert json.loads(plan.read_text())["format"] == 1
    assert f"At stake: job {known} " in plan.with_suffix(".md").read_text()
    password = cluster.run("ctl", "sed -n 's/^StoragePass=//p' /etc/slurm/slurmdbd.conf")
    assert password not in plan.read_text() + plan.with_suffix(".md").read_text()

    before = untouched()
    said = void(play("install", **approved, slurm_conf={"KillWait": 43}, fails=True))
    assert "KillWait 30 -> 43" in said
    assert untouched() == before

    cluster.run("n2", "cp -p /etc/slurm/cgroup.conf /run/ours; echo '# mine' >>/etc/slurm/cgroup.conf")
    further = submit("-H -t 30:00:00")
    said = void(play("install", **approved, fails=True))
    assert "Files have changed on n2" in said
    assert f"New: job {further}." in said
    cluster.run("n2", "cp -p /run/ours /etc/slurm/cgroup.conf")

    cluster.run("ctl", f"scancel {further} {passing}")
    running = submit("-t 10")
    wait_until(lambda: cluster.run("ctl", f"squeue -h -j {running} -o %T") == "RUNNING")
    assert "Done and verified" in play("install", **approved).last[0]
    assert cluster.run("ctl", "sinfo -h -o %l") == "1-00:00:00"
    assert not play("install", **approved).changed
    cluster.run("ctl", "scancel -u alice")


def test_saved_facts_render_the_very_files_that_are_deployed(cluster, play, tmp_path):
    facts = str(tmp_path / "facts.json")
    play("install", slurm_facts_file=facts)

    play("render", slurm_facts_file=facts, slurm_render_dir=str(tmp_path))

    folder = tmp_path / "cluster"
    names = json.loads((folder / ".rendered.json").read_text())["files"]
    assert {"slurm.conf", "gres.conf", "slurmdbd.conf"} <= set(names)
    for name in names:
        assert (folder / name).read_text().strip() == cluster.run(
            "ctl", f"grep -v ^StoragePass /etc/slurm/{name}"
        )


def test_a_rehearsal_goes_by_the_partitions_of_the_change_just_before(cluster, play):
    """slurmctld has not saved them yet."""
    play("install", slurm_partitions={"batch": {"MaxTime": "3-00:00:00"}})
    job = cluster.run("ctl", "sbatch --parsable -H -t 60:00:00 -o /dev/null --wrap true", "alice")

    result = play("install", fails=True)

    assert [each["rule"] for each in result.errors] == ["job-would-be-stranded"]
    cluster.run("ctl", f"scancel {job}")
    play("install")
