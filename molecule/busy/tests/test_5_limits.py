"""Limits of the accounting database, against the jobs that run."""


def test_a_budget_that_would_end_a_running_job_is_refused(site):
    site.run(f"scontrol update JobId={site.pending} Account=root; sacctmgr -i add user alice account=root")
    enforced = {"slurm_conf": {"AccountingStorageEnforce": "limits"}}
    job = site.submit("-w n2 -t 100 -q normal", started=True)

    refused = site.refusals({**enforced, "slurm_qos": {"normal": {"GrpWall": "1:00:00"}}}, "preflight")

    assert "the QOS normal would have GrpWall 01:00:00" in refused["job-would-be-lost"]
    assert f"{job} (alice, running)" in refused["job-would-be-lost"]

    roomy = {**enforced, "slurm_qos": {"normal": {"GrpWall": "30-00:00:00"}}}
    assert "job-would-be-lost" not in site.cluster.start("preflight", variables=roomy).wait().output
