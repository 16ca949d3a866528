import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host import installation
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.spank import container_plugins


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(installation.current, "config_dir", str(tmp_path))
    (tmp_path / "slurm.conf").touch()
    (tmp_path / "jail.so").write_bytes(b"\x7fELF\0slurm_spank_task_init\0chroot\0")
    (tmp_path / "x11.so").write_bytes(b"\x7fELF\0slurm_spank_task_init\0setenv\0")
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a.conf").write_text(f"optional {tmp_path}/x11.so\nrequired {tmp_path}/jail.so x=1\n")
    (tmp_path / "plugstack.conf").write_text(
        "# required pyxis.so\ninclude d/*.conf\ninclude plugstack.conf\n"
    )
    return tmp_path


def test_a_plugin_that_changes_root_is_found_through_includes(folder):
    assert container_plugins({}) == ["jail.so"]


def test_the_inventorys_files_count_instead_of_those_they_replace(folder):
    assert container_plugins({"plugstack.conf": f"required {folder}/x11.so\n"}) == []
    assert container_plugins({"d/b.conf": "required spank_pyxis.so\n"}) == ["jail.so", "spank_pyxis.so"]
