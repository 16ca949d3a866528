"""Our defaults on a real kernel: first as they are, then with job temp off and pam_slurm_adopt on."""

import pytest
from lab.cluster import wait_until

SHARED_WARNING = "shared file system"
SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no vm"
CHANGED = {"slurm_job_tmp": False, "slurm_pam_adopt": True}


@pytest.fixture
def alice(cluster):
    return lambda command: cluster.run("ctl", f"cd /tmp; {command}", user=cluster.user)


def mpirun(alice):
    return " ".join(
        alice("TMPDIR=/nfs/alice srun --mpi=none -t 3 sh -c 'mpirun -n 1 echo ran $TMPDIR' 2>&1").split()
    )


def test_job_has_a_local_tmpdir_and_open_mpi_does_not_warn(alice):
    output = mpirun(alice)

    assert "ran /var/tmp/slurm-jobs/" in output
    assert SHARED_WARNING not in output


def test_the_folder_is_gone_after_scancel(cluster, alice):
    job = alice("TMPDIR=/nfs/alice sbatch --parsable -o /dev/null --wrap 'touch $TMPDIR/ready; sleep 600'")
    wait_until(
        lambda: not cluster.attempt("vm", f"ls /var/tmp/slurm-jobs/{job}/ready").returncode, seconds=120
    )

    alice(f"scancel {job}")

    wait_until(lambda: not cluster.run("vm", "ls /var/tmp/slurm-jobs"), seconds=120)


def test_a_one_core_job_sees_one_core(cluster, alice):
    assert int(cluster.run("vm", "nproc")) > 1
    assert alice("srun -c1 sh -c 'taskset -pc 0-63 $$ >/dev/null; nproc'") == "1"


def test_a_job_over_its_memory_is_killed(alice):
    allocate = "dd if=/dev/zero of=/dev/null count=1 status=none bs"

    assert alice(f"srun --mem=100 {allocate}=20M && echo fits") == "fits"
    assert "Out Of Memory" in alice(f"srun --mem=100 {allocate}=300M 2>&1 || :")


def test_without_job_temp_open_mpi_warns(cluster, alice):
    cluster.play("install", variables=CHANGED)

    output = mpirun(alice)

    assert "ran /nfs/alice" in output
    assert SHARED_WARNING in output


def test_ssh_needs_a_job_and_lands_in_it_but_root_always_gets_in(cluster, alice):
    assert "no active jobs" in alice(f"{SSH} true 2>&1 || :")
    assert cluster.run("vm", "id -un") == "root"

    job = alice("sbatch --parsable -o /dev/null --wrap 'sleep 600'")
    wait_until(lambda: "step_extern" in alice(f"{SSH} cat /proc/self/cgroup || :"), seconds=120)
    alice(f"scancel {job}")


@pytest.mark.thorough
def test_preflight_flags_the_login_shells_tmpdir(cluster):
    variables = {"slurm_job_tmp": False}

    result = cluster.play("preflight", variables=variables, groups={"slurm_login": {"hosts": {"vm": None}}})

    assert "vm: A login shell's TMPDIR /nfs/alice is on nfs (/nfs)" in result.output
