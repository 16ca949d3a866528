"""Every YAML block of the manual: inventories and variables are rendered, and tasks are loaded."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible.inventory.helpers import get_group_vars
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import all_rules
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.faults import Faults
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.inventory import read_inventory
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.variables import VARIABLES
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import Session
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._filtering import plain
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.render import render_all
from tests.inventories import DECLARED, Variables

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text() for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
BLOCKS = {
    f"{name}:{text.count(chr(10), 0, match.start()) + 1}": match[1]
    for name, text in PAGES.items()
    for match in re.finditer(
        r"(?:```yaml|inventory.yml <<'EOF')\n(.*?)^(?:```|EOF)$", text, re.DOTALL | re.MULTILINE
    )
}
TASKS = {place: text for place, text in BLOCKS.items() if isinstance(yaml.safe_load(text), list)}
JOB_SUBMIT = "function slurm_job_submit() end\nfunction slurm_job_modify() end\n"
INVENTORIES = {place: text for place, text in BLOCKS.items() if place not in TASKS and "repos:" not in text}


def cluster_around(variables, text):
    """The hosts and groups that the manual's fragments speak of."""
    hosts = {"cpu": "cpu[001:002]", "gpu": "n[1:16]", "bigmem": "n[1:2]"}
    compute = {
        "children": {group: {"hosts": {pattern: None}} for group, pattern in hosts.items()},
        "vars": {},
    }
    inventory = {"slurm_controller": {"hosts": {"ctl": None}}, "slurm_compute": compute}
    if "slurm_node" in variables:
        compute["hosts"] = {"one": {"slurm_node": {**DECLARED["slurm_node"], **variables.pop("slurm_node")}}}
    if re.search("slurm_switches|type: tree", text):
        compute["vars"]["slurm_switch"] = "rack1"
    if re.search("slurm_block|type: block", text):
        compute["children"]["gpu"]["vars"] = {"slurm_block": "rack1"}
        compute["children"]["cpu"]["vars"] = {"slurm_block": "rack1"}
    if re.search("slurm_(qos|accounts|users|dbd_conf|database_|mariadb|federation)", text):
        inventory["slurm_database"] = {"hosts": {"ctl": None}}
    return {**inventory, "all": {"vars": variables}}


@pytest.mark.parametrize("place", INVENTORIES)
def test_an_inventory_or_a_part_of_one_renders(place, tmp_path):
    for name in re.findall(r'\{\{ inventory_dir \}\}/([^"]+)', INVENTORIES[place]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(JOB_SUBMIT if name.endswith(".lua") else "#!/bin/sh\n")
    text = re.sub(
        r"\{\{ vault_\w+ \}\}", "a" * 64, INVENTORIES[place].replace("{{ inventory_dir }}", str(tmp_path))
    )
    text = text.replace("sha256:HEX", f"sha256:{'0' * 64}")
    data = yaml.safe_load(text)
    whole = "slurm_controller" in data
    (tmp_path / "hosts.yml").write_text(
        text if whole else yaml.safe_dump(cluster_around(data, text), sort_keys=False)
    )
    inventory = InventoryManager(DataLoader(), str(tmp_path / "hosts.yml"))
    hosts = {
        each.name: plain({**get_group_vars(each.get_groups()), **each.vars}) for each in inventory.get_hosts()
    }
    source = Variables(hosts, {**DECLARED, "slurm_version": "26.05", "slurm_render_dir": str(tmp_path)})
    faults = Faults()

    clusters = read_inventory(plain(inventory.get_groups_dict()), source, faults)

    assert list(map(str, faults.findings())) == []
    report = Session(render_all(clusters, dry=True), "").report()[0]
    assert list(map(str, errors(report.findings))) == []
    assert report.changed


def test_tasks_name_real_modules_and_options(tmp_path):
    entries = [entry for text in TASKS.values() for entry in yaml.safe_load(text)]
    plays = [entry for entry in entries if entry.keys() & {"roles", "ansible.builtin.import_playbook"}]
    tasks = [task for entry in entries if entry not in plays for task in entry.get("tasks", [entry])]
    for role in ("storage", "monitoring"):
        (tmp_path / "roles" / role).mkdir(parents=True)
    (tmp_path / "play.yml").write_text(yaml.safe_dump([{"hosts": "localhost", "tasks": tasks}, *plays]))
    argv = [Path(sys.executable).with_name("ansible-playbook"), "--syntax-check", "play.yml"]
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT), "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}

    done = subprocess.run(argv, cwd=tmp_path, env=env, input="", capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    for name, options in (
        each for task in tasks for each in task.items() if each[0].startswith("slurmwright.")
    ):
        source = (ROOT / f"plugins/modules/{name.rpartition('.')[2]}.py").read_text()
        source += "".join(path.read_text() for path in (ROOT / "plugins/doc_fragments").glob("*.py"))
        assert [option for option in options or () if f"\n  {option}:" not in source] == []


def test_troubleshooting_names_real_rules():
    rows = [
        line.split("|")[-2] for line in PAGES["troubleshooting.md"].splitlines() if line.startswith("| `")
    ]
    named = {name for row in rows for name in re.findall("`(.*?)`", row)}

    assert named
    assert named <= {rule.name for rule in all_rules()}


@pytest.mark.parametrize(
    "page", ["first-cluster.md", "everyday.md", "import.md", "moving.md", "pipeline.md", "site.md"]
)
def test_guides_name_real_variables(page):
    # In moving.md, a table's first column has the other role's names.
    text = re.sub(r"(?m)^\|[^|]*", "", PAGES[page]) if page == "moving.md" else PAGES[page]
    roles = {"slurm_controller", "slurm_compute", "slurm_login", "slurm_database", "slurm_retired"}

    assert set(re.findall(r"\bslurm_\w+", text)) - roles - VARIABLES.keys() == set()
