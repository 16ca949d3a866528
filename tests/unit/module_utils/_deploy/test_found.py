import os
import pwd
import tarfile

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy import building, found
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import HostError
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import File, put_files
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store

ME = pwd.getpwuid(os.geteuid()).pw_name
CONF = "/etc/slurm/slurm.conf"


def test_a_link_of_the_sites_is_written_through(tmp_path):
    (tmp_path / "etc/slurm").mkdir(parents=True)
    (tmp_path / "shared.conf").write_text("old")
    (tmp_path / "etc/slurm/slurm.conf").symlink_to("../../shared.conf")

    put_files(tmp_path, {CONF: File(b"new", 0o644, ME)})

    assert (tmp_path / "etc/slurm/slurm.conf").is_symlink()
    assert (tmp_path / "shared.conf").read_text() == "new"


@pytest.mark.parametrize(
    ("theirs", "ours", "kept"),
    [(0o664, 0o644, 0o664), (0o400, 0o600, 0o400), (0o644, 0o600, 0o600), (0o644, 0o755, 0o755)],
    ids=["shared-with-a-group", "stricter", "an-open-secret", "no-program"],
)
def test_a_sites_mode_is_kept_if_it_will_do(tmp_path, theirs, ours, kept):
    files = found.as_kept(Store(tmp_path), {CONF: File(b"new", ours)}, {CONF: File(b"old", theirs)})

    assert files == {CONF: File(b"new", kept)}


def test_a_kept_mode_counts_as_the_one_asked_for_until_we_ask_for_another(tmp_path):
    store, asked, kept = Store(tmp_path), File(b"a"), File(b"a", 0o664, "sched")
    store.state.current = store.add({CONF: kept}, "install", {"asked": {CONF: asked.fingerprint}})

    assert store.as_asked({CONF: kept}) == {CONF: asked.fingerprint}
    assert store.as_asked({CONF: File(b"a", 0o666)}) != {CONF: asked.fingerprint}
    assert found.as_kept(store, {CONF: File(b"b")}, {CONF: kept}) == {CONF: File(b"b", 0o664, "sched")}
    assert found.as_kept(store, {CONF: File(b"b", 0o600)}, {CONF: kept}) == {CONF: File(b"b", 0o600)}


def test_a_packages_sample_is_no_cluster_until_it_has_run(tmp_path):
    sample = {"slurm.conf": f"ControlMachine=localhost\nStateSaveLocation={tmp_path}\n"}
    assert found.is_sample(sample)
    assert not found.is_sample({"slurm.conf": "SlurmctldHost=ctl\nAccountingStorageHost=localhost\n"})

    (tmp_path / "node_state").touch()

    assert not found.is_sample(sample)


def packed(tmp_path):
    (tmp_path / "tree/lib").mkdir(parents=True)
    (tmp_path / "tree/lib/a.so.1").write_text("library")
    (tmp_path / "tree/lib/a.so").symlink_to("a.so.1")
    with tarfile.open(tmp_path / "build.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "tree", ".")
    return tmp_path / "build.tar.gz"


def test_a_build_is_unpacked_beside_what_the_prefix_holds(tmp_path):
    archive, prefix = packed(tmp_path), tmp_path / "prefix"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "lib/site.so").touch()

    building.unpack(archive, prefix, building.Archive(building.digest_of(archive), ["p"]), "s")

    assert sorted(os.listdir(prefix / "lib")) == ["a.so", "a.so.1", "site.so"]
    assert (prefix / "lib/a.so").read_text() == "library"
    assert building.record_in(prefix) == ("s", ["p"], True)


def test_a_damaged_build_is_not_unpacked(tmp_path):
    with pytest.raises(HostError, match="damaged"):
        building.unpack(packed(tmp_path), tmp_path / "prefix", building.Archive("0", []), "s")

    assert not (tmp_path / "prefix").exists()


def test_a_failed_build_is_told_by_its_first_error():
    log = "checking for munge... no\nconfigure: error: unable to locate munge\nmake: *** [all] Error 2\n"

    assert building.cause(log) == "configure: error: unable to locate munge"
