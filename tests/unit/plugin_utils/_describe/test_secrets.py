"""Passwords in the configuration folder."""

import pytest

from tests.inventories import DECLARED, refusal, rendered
from tests.surveys import host, planned

INFLUX = {"acct_gather.conf": "ProfileInfluxDBUser=slurm\nProfileInfluxDBPass=hunter2\n"}
IPMI = {"slurm_conf": {"AcctGatherEnergyType": "acct_gather_energy/ipmi"}}
LUA = 'token = "hunter2"\nfunction slurm_job_submit() end\nfunction slurm_job_modify() end\n'
SCRIPT = "#!/bin/sh\nDB_PASSWORD=hunter2 report\n"


@pytest.mark.parametrize(
    ("variables", "name", "mode", "owner"),
    [
        (
            {"slurm_files": INFLUX, "slurm_ignore_rules": ["plugin-not-loaded"]},
            "acct_gather.conf",
            0o600,
            "slurm",
        ),
        (
            {"slurm_files": {"acct_gather.conf": "EnergyIPMIPassword=x\n"}, **IPMI},
            "acct_gather.conf",
            0o600,
            "slurm",
        ),
        (
            {"slurm_files": {"acct_gather.conf": "EnergyIPMIFrequency=9\n"}, **IPMI},
            "acct_gather.conf",
            0o644,
            "root",
        ),
        ({"slurm_files": {"kafka.conf": "sasl.password=hunter2\n"}}, "kafka.conf", 0o600, "slurm"),
        ({"slurm_job_submit": LUA}, "job_submit.lua", 0o600, "slurm"),
        ({"slurm_epilogs": {"bill": SCRIPT}}, "hooks/epilog.d/bill", 0o700, "root"),
        (
            {"slurm_task_prologs": {"a": "#!/bin/sh\npass=1 token=x\n"}},
            "hooks/task_prolog.d/a",
            0o755,
            "root",
        ),
        ({"slurm_files": {"ask": "#!/bin/sh\nPASSWORD=$(cat ~/.pw)\n"}}, "ask", 0o755, "root"),
    ],
)
def test_a_file_gets_the_tightest_mode_that_its_readers_allow(variables, name, mode, owner):
    run, _ = planned({"ctl": host(), "n1": host()}, **variables)

    for assignment in run.target.assignments.values():
        file = assignment.files[f"/etc/slurm/{name}"]
        assert (file.mode, file.owner) == (mode, owner)


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"slurm_conf": {"JobCompPass": "hunter2"}}, "slurm_conf.JobCompPass"),
        ({"slurm_conf": {"AccountingStoragePass": "hunter2"}}, "slurm_database_password"),
        ({"slurm_conf": {"JobCompLoc": "https://me:hunter2@es/slurm"}}, "slurm_conf.JobCompLoc"),
        ({"slurm_task_prologs": {"a": SCRIPT}}, "hooks/task_prolog.d/a"),
        ({"slurm_files": {"a": SCRIPT}, "slurm_conf": {"SrunProlog": "/etc/slurm/a"}}, "a holds"),
        ({"slurm_files": INFLUX, "slurm_configless": True}, "acct_gather.conf"),
        ({"slurm_files": INFLUX, "slurm_dynamic_nodes": 1}, "acct_gather.conf"),
        ({"slurm_prologs": {"a": SCRIPT}, "slurm_dynamic_nodes": 1}, "boot script"),
    ],
)
def test_a_password_that_everyone_must_read_is_refused_unless_the_site_accepts_that(variables, place):
    said = refusal({"n1": DECLARED}, **variables)

    assert place in said
    assert "hunter2" not in said
    assert rendered({"n1": DECLARED}, slurm_ignore_rules=["secret-readable"], **variables)[0]


def test_a_socket_and_a_licence_are_no_passwords():
    typed = {"AccountingStoragePass": "/run/second.2", "Licenses": "solver_token:20"}

    assert rendered({"n1": DECLARED}, slurm_conf=typed)[1] == []
