import pytest

BOOT = "cat /proc/sys/kernel/random/boot_id"


@pytest.mark.thorough
def test_maintain_reboots_a_real_kernel_and_the_node_then_runs_a_job(cluster):
    before = cluster.run("vm", BOOT)
    variables = {"slurm_maintenance_script": "#!/bin/sh\necho once >>/var/patched\n", "slurm_timeout": 600}

    with cluster.firmware("vm") as booted:
        result = cluster.play("maintain", variables=variables)

    print(result.output)
    assert "a canary task has run on vm" in result.output
    assert "1 done (vm), 0 waiting, 0 failed." in result.output
    assert (booted, cluster.run("vm", "cat /var/patched")) == (["vm"], "once")
    after = cluster.run("ctl", f"cd /tmp; srun {BOOT}", user=cluster.user)
    assert before != after == cluster.run("vm", BOOT)
