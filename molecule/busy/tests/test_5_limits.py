"""Limits of the accounting database, against the jobs that run."""


def test_a_budget_that_would_end_a_running_job_is_refused(site):
    enforced = {
        "slurm_conf": {"AccountingStorageEnforce": "limits"},
        "slurm_ignore_rules": ["jobs-without-association"],
    }
    job = site.submit("-w n2 -t 100 -q normal", started=True)

    refused = site.refusals({**enforced, "slurm_qos": {"normal": {"GrpWall": "1:00:00"}}}, "preflight")

    assert "the QOS normal would have GrpWall 01:00:00" in refused["job-would-be-lost"]
    assert f"{job} (alice, running)" in refused["job-would-be-lost"]

    roomy = {**enforced, "slurm_qos": {"normal": {"GrpWall": "30-00:00:00"}}}
    site.cluster.play("install", "--check", variables=roomy)
