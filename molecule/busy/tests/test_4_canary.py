"""With every CPU busy, a change after which no job could run is refused or restored."""

import pytest
from lab.cluster import wait_until
from lab.inventory import merge

NODES = ("n1", "n2", "n3")
PORT = {"SlurmdPort": 6828}
"""As the tests before have left it, so that no change here stops the controller."""
RESTORED = "The previous files are back in place and verified."


def script(kind):
    return f'#!/bin/sh\necho {kind} "$SLURM_JOB_ID" "$(id -un)" >>/shared/trace\n'


@pytest.fixture
def full(site):
    """The partitions' nodes are full. Afterwards none is drained, and a job that waited runs."""
    job = site.submit("--exclusive -w n2", started=True)
    waiting = site.submit("-w n2", "srun true")
    yield lambda variables, **edits: site.change(merge({"slurm_conf": PORT}, variables), **edits)
    assert "DRAIN" not in site.run("scontrol show nodes")
    site.run(f"scancel {job}")
    wait_until(lambda: site.state(waiting) == "COMPLETED", 90)


def test_a_good_change_takes_the_whole_path_of_a_job(site, full):
    site.run("install -m 666 /dev/null /shared/trace")
    kinds = ("prolog", "task_prolog", "epilog")
    variables = {f"slurm_{kind}s": {"trace": script(kind)} for kind in kinds}

    output = full(variables).output

    assert "a canary task has run on n" in output
    trace = [line.split() for line in site.run("cat /shared/trace").splitlines()]
    assert {(kind, user) for kind, _, user in trace} == {
        ("prolog", "root"),
        ("task_prolog", "slurm"),
        ("epilog", "root"),
    }
    begun, ended = ({job for kind, job, _ in trace if kind == each} for each in ("prolog", "epilog"))
    assert begun == ended
    assert len(site.run("ls /var/tmp/slurm-jobs", "n1").split()) == 1, "only the running job has a folder"

    site.kill_wait -= 1
    assert "Nothing to do." in full(variables).output
    assert len(site.run("cat /shared/trace").splitlines()) == len(trace)


def test_scripts_that_cannot_run_never_land(site, full):
    output = full(
        {
            "slurm_prologs": {"unclosed": "#!/bin/sh\nif true; then echo\n"},
            "slurm_epilogs": {"typo": "#!/bin/bsh\n"},
            "slurm_task_prologs": {"typo": "#!/usr/bin/env pyhton3\n"},
        },
        fails=True,
    ).output

    assert "prolog.d/unclosed: n[1-3]: error: sh cannot parse it" in output
    assert "Its interpreter /bin/bsh is not on this host" in output
    assert "Its interpreter pyhton3 is not on this host" in output
    assert "Nothing was switched." in output


def test_scripts_that_fail_are_tried_before_any_host_has_them(site, full):
    variables = {"slurm_prologs": {"fails": "#!/bin/sh\nnosuch\n"}, "slurm_required_mounts": ["/shraed"]}

    output = full(variables, fails=True).output

    assert "The new Prolog exits with 127" in output
    assert "would drain the node: slurmwright health check: /shraed is not mounted" in output
    assert not any(site.run("ls /etc/slurm/hooks/* | grep fails || true", node) for node in NODES)


@pytest.mark.parametrize(
    ("conf", "said"),
    [
        pytest.param({"CliFilterPlugins": "lua"}, "cli_filter", id="no-filter"),
        pytest.param({"MpiDefault": "pmix_v3"}, "pmix_v3", id="no-plugin", marks=pytest.mark.thorough),
        pytest.param({"SrunPortRange": "60001-60002"}, "port", id="two-ports"),
        pytest.param({"AccountingStoragePass": "/run/nowhere"}, "database-cut-off", id="no-database"),
    ],
)
def test_settings_with_which_no_job_would_run_do_not_stay(site, full, conf, said):
    before = site.run("cat /etc/slurm/slurm.conf", "n2")

    output = full({"slurm_conf": conf}, fails=True).output

    assert said in output.partition("error: ")[2]
    assert RESTORED in output or "Nothing was changed." in output
    assert site.run("cat /etc/slurm/slurm.conf", "n2") == before


def test_a_default_memory_that_no_node_has_is_refused(site, full):
    node = {"slurm_node": {"RealMemory": 3000, "MemSpecLimit": 1000}}
    variables = {"slurm_conf": {"DefMemPerCPU": 2500}}

    output = full(variables, host_variables=dict.fromkeys(NODES, node), fails=True).output

    assert "A job that asks for nothing could never start in batch" in output


def test_policy_may_refuse_the_canary_but_may_not_throw(site, full):
    def policy(body):
        modify = "function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end\n"
        return {"slurm_job_submit": f"function slurm_job_submit(job, partitions, uid)\n{body}\nend\n{modify}"}

    output = full(policy("return job.comment:len()"), fails=True).output

    assert "[job-submit-throws]" in output
    assert RESTORED in output

    strict = policy("if uid ~= 1500 then return slurm.ERROR end return slurm.SUCCESS")

    assert "a canary task has run on n" in full(strict).output


def test_rollback_resumes_the_nodes_and_releases_the_jobs_that_a_prolog_hit(site):
    """This prolog fails for real jobs only, so no canary can tell."""
    prolog = '#!/bin/sh\n[ "$SLURM_JOB_USER" != alice ]\n'
    site.change({"slurm_conf": PORT, "slurm_prologs": {"picky": prolog}})
    job = site.submit("-w n2", "true")
    wait_until(lambda: "held" in site.run(f"squeue -h -j {job} -o %r") and site.run("sinfo -h -R"))

    site.cluster.play("rollback")

    assert "DRAIN" not in site.show("node n2", "State")
    site.run(f"scontrol update JobId={job} StartTime=now || true")
    wait_until(lambda: site.state(job) == "COMPLETED", 90)


@pytest.mark.thorough
def test_a_prolog_that_needs_a_real_job_hides_no_broken_one(site):
    prologs = {"a": '#!/bin/sh\n/usr/bin/scontrol show job "$SLURM_JOB_ID" >/dev/null\n'}
    variables = {"slurm_conf": PORT, "slurm_prologs": prologs}
    assert (
        "no canary task was launched"
        in site.change({**variables, "slurm_ignore_rules": ["script-fails"]}).output
    )

    prologs["b"] = "#!/bin/sh\nmkdir /scrtch/job\n"

    assert "The new Prolog exits with 1: mkdir" in site.change(variables, fails=True).output


@pytest.mark.thorough
def test_a_file_that_is_added_later_reaches_the_clients_of_a_busy_configless_node(site):
    variables = {"slurm_conf": PORT, "slurm_configless": True}
    site.change(variables)
    hooks = ("setup_defaults", "pre_submit", "post_submit")
    script = "".join(f"function slurm_cli_{each}() return slurm.SUCCESS end\n" for each in hooks)

    site.change(
        merge(
            variables, {"slurm_conf": {"CliFilterPlugins": "lua"}, "slurm_files": {"cli_filter.lua": script}}
        )
    )

    assert site.run("sbatch --test-only --wrap true 2>&1", "n1").startswith("sbatch: Job")
    site.change({"slurm_conf": PORT})


def test_doctor_notices_that_nothing_can_be_submitted(site):
    site.run("cp -p /etc/slurm/slurm.conf /root/conf; echo CliFilterPlugins=lua >>/etc/slurm/slurm.conf")
    try:
        output = site.cluster.play("doctor", fails=True).output
    finally:
        site.run("cp -p /root/conf /etc/slurm/slurm.conf")

    assert "error: ctl [submission-failed]" in output


def test_daemons_in_the_foreground_and_a_node_with_a_port_of_its_own(site):
    unit = "[Service]\\nType=simple\\nExecStart=\\nExecStart=/usr/sbin/{0} -D\\n"
    for host, daemon in (("ctl", "slurmctld"), ("n2", "slurmd")):
        folder = f"/etc/systemd/system/{daemon}.service.d"
        site.run(f"mkdir -p {folder}; printf '{unit.format(daemon)}' >{folder}/zz-site.conf", host)
        site.run("systemctl daemon-reload", host)
    own_port = {"host_variables": {"n2": {"slurm_node": {"Port": 7002}}}}
    site.change(**own_port)
    pids = site.untouched().splitlines()[0]

    site.change(**own_port)

    assert site.untouched().splitlines()[0] == pids
    assert site.show("config", "KillWait") == str(site.kill_wait)
    assert site.cluster.run("ctl", "srun -I60 -w n2 --mem 10 -t 1 hostname", "alice") == "n2"
