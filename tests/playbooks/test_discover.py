"""The `discover` playbook on a saved dump, with every node out of reach, and `render` on what it writes."""

from tests.fabrics import untidy_fat_tree

INVENTORY = """\
all:
  vars: {slurm_version: "24.11", slurm_discover_file: fabric.txt, slurm_render_dir: out}
slurm_controller: {hosts: {ctl: }}
slurm_compute:
  hosts: {"n[1:3]": }
  vars: {slurm_node: {CPUs: 4, RealMemory: 1000}}
"""


def test_a_saved_dump_becomes_an_inventory_that_renders(ansible, tmp_path):
    (tmp_path / "inventory.yml").write_text(INVENTORY)
    (tmp_path / "fabric.txt").write_text(untidy_fat_tree()[0].dump().replace("oss1", "{{1/0}}"))
    discover = ("playbook", "-i", "inventory.yml", "slurmwright.cluster.discover")

    preview = ansible(*discover, "--check", "--diff")
    assert '+    "n2": {slurm_switch: "rack2-rail0"}' in preview
    assert not (tmp_path / "discovered").exists()

    ansible(*discover)
    ansible("playbook", "-i", "inventory.yml", "-i", "discovered/cluster.yml", "slurmwright.cluster.render")

    assert "SwitchName=rack1-rail0 Nodes=n[1,3]\n" in (tmp_path / "out/cluster/topology.conf").read_text()
    assert "TopologyPlugin=topology/tree\n" in (tmp_path / "out/cluster/slurm.conf").read_text()
