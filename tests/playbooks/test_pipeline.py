"""The commands of examples/pipeline, on an inventory with faults."""

import json
import shlex

import yaml

INVENTORY = """\
slurm_controller: {hosts: {ctl: }}
slurm_compute:
  hosts: {"n[1:2]": }
  vars:
    slurm_version: "24.11"
    slurm_node: {CPUs: 4, RealMemory: 1000}
"""


def example(pytestconfig, name):
    return yaml.safe_load((pytestconfig.rootpath / "examples/pipeline" / name).read_text())


def test_gitlab_gets_a_fault_at_its_line_of_the_inventory(ansible, tmp_path, pytestconfig):
    job = example(pytestconfig, "gitlab-ci.yml")["preflight"]
    (tmp_path / "inventory.yml").write_text(INVENTORY)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("---\nslurm_conf: {}\nslurm_partitons: {}\n")

    ansible("playbook", *shlex.split(job["script"][0])[1:], fails=True)

    (entry,) = json.loads((tmp_path / job["artifacts"]["reports"]["codequality"]).read_text())
    assert entry["location"] == {"path": "group_vars/all.yml", "lines": {"begin": 3}}
    assert (entry["check_name"], entry["severity"]) == ("inventory-variable-unknown", "critical")


def test_github_gets_a_fault_of_the_rendered_file_at_the_key_that_caused_it(ansible, tmp_path, pytestconfig):
    _, render, _, annotate, *_ = example(pytestconfig, "github-workflow.yml")["jobs"]["preflight"]["steps"]
    (tmp_path / "inventory.yml").write_text(
        f"{INVENTORY}    slurm_conf:\n      SelectType: select/cons_res\n"
    )

    facts = {"version": "24.11.5", "measured": [], "database": {}, "config_dir": "/etc/slurm"}
    (tmp_path / "facts.json").write_text(json.dumps({"format": 1, "clusters": {"cluster": facts}}))

    ansible("playbook", *shlex.split(render["run"])[1:], fails=True)

    said = (tmp_path / annotate["run"].split()[1]).read_text()
    assert said.startswith("::error file=inventory.yml,line=8,title=unknown-plugin::slurm.conf:")
