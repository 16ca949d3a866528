import json

import pytest
import yaml
from jsonschema import Draft7Validator

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from tests.generated_docs import ROOT
from tests.generated_schema import schema
from tests.test_docs_examples import INVENTORIES

VALIDATOR = Draft7Validator(schema())
FILES = [*ROOT.glob("examples/*/inventory.yml"), *ROOT.glob("molecule/*/inventory.yml")]
EXAMPLES = {**{str(path.relative_to(ROOT)): path.read_text() for path in sorted(FILES)}, **INVENTORIES}
PLACES = (
    "{}",
    "all: {{vars: {{{}}}}}",
    "slurm_compute: {{children: {{gpu: {{hosts: {{n1: {{{}}}}}}}}}}}",
    "rack1: {{vars: {{{}}}}}",
)


def complaints(text):
    return [
        f"{error.json_path}: {error.message[:80]}" for error in VALIDATOR.iter_errors(yaml.safe_load(text))
    ]


def test_the_command_prints_a_valid_schema(capsys):
    assert main(["schema"]) == 0
    printed = json.loads(capsys.readouterr().out)

    Draft7Validator.check_schema(printed)
    assert printed == schema()


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_is_accepted(name):
    assert complaints(EXAMPLES[name]) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("slurm_partitions: {batch: {}}", "slurm_partitons: {batch: {}}"),
        ("slurm_timeout: 5", "slrum_timeout: 5"),
        ("slurm_timeout: '5'", "slurm_timeout: soon"),
        ("slurm_configless: 'Yes'", "slurm_configless: maybe"),
        ("slurm_conf: '{{ ours }}'", "slurm_conf: KillWait=5"),
        ("slurm_conf: {killwait: 5}", "slurm_conf: {KillWiat: 5}"),
        ("slurm_conf: {KillWait: null}", "slurm_conf: {KillWait: [5]}"),
        ("slurm_conf: {DefMemPerCPU: 1G}", "slurm_conf: {RealMemory: 1G}"),
        ("slurm_node: {Procs: 4, NodeName: a}", "slurm_node: {CPU: 4}"),
        ("slurm_node_groups: {gpu: {Features: [a]}}", "slurm_node_groups: {gpu: {Featurs: [a]}}"),
        ("slurm_partitions: {a: {groups: [b]}}", "slurm_partitions: {a: {group: [b]}}"),
        ("slurm_partitions: {a: {MAXTIME: '5'}}", "slurm_partitions: {a: {MaxTme: '5'}}"),
        ("slurm_cgroup_conf: {ConstrainCores: no}", "slurm_cgroup_conf: {ConstrainCore: no}"),
        ("slurm_dbd_conf: {PurgeJobAfter: 1}", "slurm_dbd_conf: {PurgeJobsAfter: 1}"),
        ("slurm_gres: [{Name: gpu, File: /dev/a}]", "slurm_gres: [{Name: gpu, Flie: /dev/a}]"),
        ("slurm_switches: {a: [b], c: {Nodes: n1}}", "slurm_switches: {c: {Node: n1}}"),
        ("slurm_qos: {a: {MaxTRESPU: {cpu: 1}}}", "slurm_qos: {a: {MaxWal: '5'}}"),
        ("slurm_accounts: {a: {users: [b]}}", "slurm_accounts: {a: {users: {b: {MaxJob: 1}}}}"),
        ("slurm_users: {a: {state: absent}}", "slurm_users: {a: {state: gone}}"),
        ("ntp: {hosts: [a], port: 1}", "slurm_ntp: {hosts: [a], port: 1}"),
    ],
)
def test_a_slip_is_rejected_wherever_variables_stand(right, wrong):
    for place in PLACES:
        assert complaints(place.format(right)) == []
        assert complaints(place.format(wrong))
