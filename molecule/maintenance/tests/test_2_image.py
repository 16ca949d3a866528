import json
import subprocess
from pathlib import Path

import pytest
from lab.cluster import wait_until

IMAGE = "/shared/image"
DECLARED = {"slurm_image_nodes": {"w1": {"CPUs": 1, "RealMemory": 500}}}
HEALTH = "SLURMD_NODENAME=w1 /etc/slurm/hooks/health-check"


def prepare(cluster, *arguments, fails=False, **variables):
    role = {"include_role": {"name": "slurmwright.cluster.node_image"}}
    given = {"node_image_root": IMAGE, **variables}
    return cluster.play_tasks("n1", [{**role, "vars": given}], *arguments, fails=fails)


def state(site):
    return site.run("sinfo --noheader --nodes w1 --format '%T %E'")


@pytest.fixture(scope="module")
def image(cluster, site):
    """A bare system in a folder, on which n1 works."""
    bare, folder = json.loads((cluster.lab.folder / "lab.json").read_text())["image"], site.shared / "image"
    subprocess.run(["cp", "-aT", bare, folder], check=True)
    cluster.run("n1", f"mkdir -p {IMAGE}/srv/packages && mount --bind /srv/packages {IMAGE}/srv/packages")
    assert "gives no script for an image" in prepare(cluster, fails=True).output
    cluster.play("install", variables=DECLARED)
    yield Path(folder)
    cluster.run("n1", f"umount {IMAGE}/srv/packages")


def test_the_role_prepares_a_folder_once_and_holds_a_key_only_if_asked(cluster, site, image):
    key = site.run("base64 -w0 /etc/munge/munge.key")
    assert "this is no image" in prepare(cluster, fails=True, node_image_root="/").output
    assert "installs the packages" in prepare(cluster, "--check").output
    assert not (image / "etc/slurmwright").exists()

    assert key not in prepare(cluster, "-vvv", node_image_with_key=True).output
    assert site.run(f"base64 -w0 {IMAGE}/etc/munge/munge.key") == key
    prepare(cluster)

    assert list(image.glob("etc/munge/*")) == []
    assert site.run(f"chroot {IMAGE} id slurm; chroot {IMAGE} id munge") == site.run("id slurm; id munge")
    assert prepare(cluster).changed == {}


def test_a_new_host_boots_from_it_and_runs_a_job_with_a_private_tmpdir(cluster, site, image):
    cluster.power_on("w1")
    cluster.power_off("w1")
    disk = cluster.lab.container("w1").disk
    own = [f"--exclude=./etc/{name}" for name in ("hostname", "hosts", "machine-id")]
    packed = subprocess.Popen(["tar", "-C", image, *own, "-c", "."], stdout=subprocess.PIPE)
    subprocess.run(["tar", "-C", disk, "--numeric-owner", "-x"], stdin=packed.stdout, check=True)
    assert not packed.wait()
    (disk / "scratch").mkdir()
    (disk / "etc/fstab").write_text("tmpfs /scratch tmpfs size=10M\n")
    (disk / "etc/default/slurmd").write_text("SLURMD_OPTIONS=-b\n")  # A container has no uptime of its own.
    site.run("scontrol update NodeName=w1 State=DOWN Reason='Not responding'")  # As after five minutes.

    cluster.power_on("w1")
    key = site.run("base64 -w0 /etc/munge/munge.key")
    cluster.run("w1", f"echo {key} | base64 -d >/etc/munge/munge.key")
    wait_until(lambda: state(site).startswith("idle "), seconds=180)

    said = site.run("srun -w w1 sh -c 'echo $SLURM_JOB_ID; stat -c \"%n %U %a\" $TMPDIR'", "alice")
    job, folder = said.splitlines()
    assert folder == f"/var/tmp/slurm-jobs/{job} alice 700"


def test_it_has_the_health_check(cluster, site):
    cluster.run("w1", f"umount /scratch; {HEALTH}")
    assert state(site).endswith("slurmwright health check: /scratch is not mounted")

    cluster.run("w1", f"mount /scratch; {HEALTH}")
    wait_until(lambda: state(site).startswith("idle "))


def test_new_scripts_reach_it_without_a_visit(cluster, site):
    scripts = {
        "slurm_prologs": {"note": "#!/usr/bin/python3\nopen('/shared/hooks', 'a').write('prolog ')\n"},
        "slurm_task_prologs": {"greet": "#!/bin/sh\necho export GREETING=hello\n"},
        "slurm_epilogs": {"note": "#!/bin/sh\necho epilog >>/shared/hooks\n"},
    }

    result = cluster.play("install", variables={**DECLARED, **scripts})
    (site.shared / "hooks").unlink()  # The canary has run them.

    assert "w1" not in result.output
    assert site.run("srun -w w1 printenv GREETING", "alice") == "hello"
    wait_until(lambda: site.lines("hooks") == ["prolog", "epilog"])
    wait_until(lambda: state(site).startswith("idle "))
    cluster.power_off("w1")
