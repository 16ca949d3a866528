"""What `slurmwright import` prints, through the real `render` playbook."""

import json

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main

SLURM_CONF = """\
ClusterName=lab
SlurmctldHost=ctl.example.org(10.0.0.1)
JobCompPass=hunter2
AccountingStorageType=accounting_storage/slurmdbd
MailProg=/bin/{{6*7}}
Prolog=/etc/slurm/prolog
NodeName=n[01-99,100-101],r[1-2]n[1-2]-ib CPUs=2
NodeName=[1-2],010,null,yes,1e3,1_0,a{{b}},x.y,ungrouped,slurm_login,a:1,~,é Features=no,1:30
NodeName=g[08-17] NodeAddr=10.0.0.[1-10] BcastAddr=b[08-17]
NodeName=h[1-8].lan
DownNodes=yes Reason="{% if %} it's \\#1"
PartitionName=10 Nodes=ALL MaxTime=12:00:00 DefaultTime=90
PartitionName=no Nodes=n[01-99,100-101],r[1-2]n[1-2]-ib
"""
SLURMDBD_CONF = "DbdHost=localhost\nStorageType=accounting_storage/mysql\nStoragePass=hunter3\n"
PROLOG = "#!/bin/sh\necho ${#SLURM_JOB_ID} {{ nothing }}\n\n"


def test_awkward_names_and_a_secret_survive_ansible(ansible, tmp_path, capfd):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/slurm.conf").write_text(SLURM_CONF, encoding="utf-8")
    (tmp_path / "old/prolog").write_text(PROLOG)
    (tmp_path / "old/slurmdbd.conf").write_text(SLURMDBD_CONF)
    assert main(["import", str(tmp_path / "old"), "--slurm-version=24.11", "--strict"]) == 0
    (tmp_path / "hosts.yml").write_text(capfd.readouterr().out, encoding="utf-8")

    output = ansible("playbook", "-i", "hosts.yml", "slurmwright.cluster.render")

    assert "secret-not-set" in output
    main(
        [
            "diff",
            str(tmp_path / "old"),
            str(tmp_path / "rendered/lab"),
            "--slurm-version=24.11",
            "--format=json",
        ]
    )
    assert json.loads(capfd.readouterr().out)["changes"] == []
    assert (tmp_path / "rendered/lab/prolog").read_text() == PROLOG
