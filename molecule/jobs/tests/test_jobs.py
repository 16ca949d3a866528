"""What a job finds on its nodes: TMPDIR, MPI, GPUs and the site's scripts."""

import pytest
from lab.cluster import wait_until

BASE = "/var/tmp/slurm-jobs"
ALL_REDUCE = (
    "/usr/bin/python3 -c 'from mpi4py.MPI import COMM_WORLD as w, Get_processor_name as name; "
    "print(name(), w.allreduce(w.rank + 1))'"
)


@pytest.fixture
def alice(cluster):
    return lambda command: cluster.run("ctl", command, user=cluster.user)


def reason(cluster, node):
    """Slurm keeps a resumed node's reason until its next job."""
    state, _, text = cluster.run("ctl", f"sinfo -h -n {node} -o '%T %E'").partition(" ")
    return text if state.startswith("drain") else "none"


def test_each_step_has_a_private_tmpdir_on_each_node_whatever_was_exported(cluster, alice):
    output = alice("TMPDIR=$HOME srun -N2 sh -c 'echo $SLURM_JOB_ID $SITE $(stat -c \"%n %U %a\" $TMPDIR)'")

    job = output.split()[0]
    assert output.splitlines() == [f"{job} second {BASE}/{job} alice 700"] * 2
    for node in ("n1", "n2"):
        wait_until(lambda node=node: not cluster.run(node, f"ls {BASE}"))
        assert cluster.run(node, "tail -qn 1 /run/prologs /run/epilogs").split() == [job, job]


def test_root_reaches_a_node_without_an_allocation(cluster):
    assert cluster.run("ctl", "srun --no-allocate --nodelist n1 hostname") == "n1"
    cluster.run("n1", f"rmdir {BASE}/*")  # Slurm runs the prolog for it, but no epilog.


def test_clean_up_after_a_kill_follows_no_link(cluster, alice):
    cluster.run("n1", "mkdir /srv/precious && touch /srv/precious/file")
    script = "ln -s /srv/precious $TMPDIR/link; mkdir -m 0 $TMPDIR/closed; touch $TMPDIR/ready; sleep 600"
    job = alice(f"sbatch --parsable -w n1 -o /dev/null --wrap '{script}'")
    wait_until(lambda: cluster.host("n1").file(f"{BASE}/{job}/ready").exists)

    alice(f"scancel --full --signal KILL {job}")

    wait_until(lambda: not cluster.run("n1", f"ls {BASE}"))
    assert cluster.run("n1", "ls /srv/precious") == "file"


def test_a_link_planted_as_the_base_is_moved_aside(cluster, alice):
    cluster.run("n1", f"rmdir {BASE}")
    cluster.run("n1", f"ln -s /srv/precious {BASE}", user=cluster.user)

    assert alice("srun -w n1 sh -c 'realpath $TMPDIR'").startswith(f"{BASE}/")
    assert cluster.run("n1", "ls /srv/precious") == "file"


@pytest.mark.parametrize("launcher", ["srun --mpi=pmix", "mpirun"])
def test_all_reduce_across_two_nodes(cluster, alice, launcher):
    cluster.run("ctl", f"cat > /shared/mpi.sh <<'END'\n#!/bin/sh\n{launcher} {ALL_REDUCE}\nEND")

    output = alice("sbatch --quiet --wait -N2 -n2 -t 2 -o mpi.out -e mpi.err /shared/mpi.sh; cat mpi.out")

    assert sorted(output.splitlines()) == ["n1 3", "n2 3"], alice("cat mpi.err")


def test_doctor_runs_mpi_both_ways(cluster):
    output = cluster.play(
        "doctor", variables={"slurm_doctor_user": cluster.user, "slurm_doctor_mpi": True}
    ).output

    assert "MPI ran by srun --mpi=pmix on n[1-2]" in output
    assert "MPI ran by mpirun on n[1-2]" in output


def test_pmix_is_the_default_and_jobs_do_not_inherit_the_locked_memory_limit(alice):
    assert "= pmix" in alice("scontrol show config | grep MpiDefault")
    assert alice("ulimit -l 64; srun sh -c 'ulimit -l'") != "64"


def test_typed_gpus_register_and_two_jobs_get_different_ones(cluster, alice):
    assert alice("sinfo -h -N -o '%N %G'").splitlines() == ["n1 gpu:a100:2", "n2 gpu:t4:1,scratch:2K"]
    job = "srun --gres=gpu:a100:1 sh -c 'echo $CUDA_VISIBLE_DEVICES; sleep 4'"

    assert sorted(alice(f"{job} & {job}; wait").split()) == ["0", "1"]


def test_job_submit_lua_runs_and_a_broken_one_never_lands(cluster, alice):
    # With the rule on the script's text ignored, the real slurmctld has to find the fault.
    broken = {"slurm_job_submit": "function broken(\n", "slurm_ignore_rules": ["lua-script-invalid"]}

    result = cluster.play("install", variables=broken, fails=True)

    assert "job_submit" in result.output
    assert not result.changed
    assert alice("srun sh -c 'squeue -h -j $SLURM_JOB_ID -o %k'") == "seen by lua"


def test_health_check_drains_a_node_without_its_mount_and_keeps_others_reasons(cluster):
    cluster.run("ctl", "scontrol update NodeName=n2 State=DRAIN Reason=mine")
    for node in ("n2", "n1"):
        cluster.run(node, "umount /data")

    wait_until(lambda: reason(cluster, "n1") == "slurmwright health check: /data is not mounted")
    for node in ("n2", "n1"):
        cluster.run(node, "mount -t tmpfs data /data")

    wait_until(lambda: reason(cluster, "n1") == "none")
    assert reason(cluster, "n2") == "mine"
    cluster.run("ctl", "scontrol update NodeName=n2 State=RESUME")


def test_a_lost_gpu_is_reported_and_drains_but_redefines_nothing(cluster):
    cluster.run("n1", "rm /dev/nvidia1")

    result = cluster.play("install")

    assert "n1: Has 1 GPUs, against 2 before" in result.output
    assert not result.changed
    assert "1 of 2 GPUs answer" in wait_until(lambda: reason(cluster, "n1").replace("none", ""))
