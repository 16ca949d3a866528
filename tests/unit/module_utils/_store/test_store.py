import json
import os
import pwd

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy.state_moves import carry_state
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import HostError
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import (
    File,
    put_files,
    read_files,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.lock import Lock, Owner
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store

ME = pwd.getpwuid(os.geteuid()).pw_name
CONF, GRES = "/etc/slurm/slurm.conf", "/etc/slurm/gres.conf"


def file(text, mode=0o644):
    return File(text.encode(), mode, ME)


def deploy(root, text, keep=3):
    store = Store(root)
    store.state.current = store.add({CONF: file(text)}, "install", {})
    put_files(root, store.files(store.state.current))
    store.settle(keep)
    return Store(root)


def test_a_file_set_is_switched_whole(tmp_path):
    put_files(tmp_path, {CONF: file("old"), GRES: file("old")})

    put_files(tmp_path, {CONF: file("new", 0o600)}, remove=[GRES])

    assert read_files(tmp_path, [CONF, GRES]) == {CONF: file("new", 0o600)}
    assert os.listdir(tmp_path / "etc/slurm") == ["slurm.conf"]


def test_or_not_at_all(tmp_path):
    put_files(tmp_path, {GRES: file("old")})
    (tmp_path / "etc/slurm/slurm.conf/in-the-way").mkdir(parents=True)

    with pytest.raises(HostError, match=r"slurm\.conf could not be replaced"):
        put_files(tmp_path, {CONF: file("new"), GRES: file("new"), "/etc/slurm/mpi.conf": file("new")})

    assert read_files(tmp_path, [GRES]) == {GRES: file("old")}
    assert sorted(os.listdir(tmp_path / "etc/slurm")) == ["gres.conf", "slurm.conf"]


def test_a_few_generations_are_kept_and_none_twice(tmp_path):
    for text in "abcdd":
        store = deploy(tmp_path, text)

    assert [store.files(number)[CONF].content for number in store.state.history] == [b"b", b"c", b"d"]
    assert len(list(store.folder.glob("generations/*"))) == 3
    assert store.folder.stat().st_mode & 0o777 == 0o700


def test_an_edit_is_noticed_but_a_half_done_switch_is_none(tmp_path):
    store = deploy(tmp_path, "a")
    assert store.edited(store.on_disk()) == []

    store.state.replaced, store.state.current = 1, store.add({CONF: file("b")}, "install", {})
    assert store.edited(store.on_disk()) == []

    put_files(tmp_path, {CONF: file("by hand")})
    assert store.edited(store.on_disk()) == [CONF]


def test_format_1_opens(tmp_path):
    folder = tmp_path / "var/lib/slurmwright"
    (folder / "generations/4/etc/slurm").mkdir(parents=True)
    (folder / "generations/4/etc/slurm/slurm.conf").write_text("a")
    digest = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
    manifest = {
        "format": 1,
        "origin": "install",
        "created": "",
        "files": {CONF: f"{digest}:644:root"},
        "meta": {},
    }
    (folder / "generations/4/manifest.json").write_text(json.dumps(manifest))
    (folder / "state.json").write_text(
        '{"current": 4, "format": 1, "history": [4], "journal": {}, "leaving": [], "marks": {}, "owed": [], '
        '"replaced": null, "settled": true, "staged": null, "staged_by": ""}'
    )

    store = Store(tmp_path)

    assert store.files(store.state.current) == {CONF: File(b"a", 0o644, "root")}


@pytest.mark.parametrize(("content", "cause"), [('{"format": 2}', "newer slurmwright"), ("[", "damaged")])
def test_a_store_that_cannot_be_read_says_why(tmp_path, content, cause):
    (deploy(tmp_path, "a").folder / "state.json").write_text(content)

    with pytest.raises(HostError, match=cause):
        Store(tmp_path)


@pytest.mark.parametrize(
    ("lease", "machine", "living", "overrule", "blocked"),
    [
        pytest.param(900, "here", ["7@1"], "", True, id="alive"),
        pytest.param(900, "here", ["7@2"], "", False, id="its-process-id-is-reused"),
        pytest.param(900, "elsewhere", [], "", True, id="unknown-from-elsewhere"),
        pytest.param(900, "elsewhere", [], "first", False, id="overruled"),
        pytest.param(0, "elsewhere", [], "", False, id="expired"),
    ],
)
def test_a_lock_blocks_only_while_its_run_may_live(tmp_path, lease, machine, living, overrule, blocked):
    Lock(tmp_path).take(Owner("first", "al", "here", "7@1", lease))

    rival = Lock(tmp_path).rival(Owner("second", "bo", machine, "8@1", 900), living, overrule)

    assert bool(rival) == blocked


def test_a_run_that_lost_its_lock_stops_and_leaves_it_alone(tmp_path):
    lock = Lock(tmp_path)
    lock.take(Owner("second", "bo", "", "", 900))

    with pytest.raises(HostError, match="lost its lock to bo"):
        lock.renew("first")
    lock.release("first")

    assert lock.holder()[0].run == "second"


@pytest.mark.parametrize(("name_there", "carried"), [(None, True), ("other|12", False)])
def test_saved_state_moves_but_never_over_another_clusters(tmp_path, name_there, carried):
    old, new = tmp_path / "old", tmp_path / "new"
    (old / "hash.1").mkdir(parents=True)
    new.mkdir()
    for name in ("job_state", "clustername", "hash.1/script"):
        (old / name).write_text("alpha")
    if name_there:
        (new / "clustername").write_text(name_there)

    carry_state(old, new, "")

    assert ((new / "job_state").exists(), (new / "hash.1/script").exists()) == (carried, carried)
    assert (old / "job_state").exists()


def test_files_and_new_folders_are_labelled_under_their_final_names(tmp_path, monkeypatch):
    stand_in = tmp_path / "restorecon"
    stand_in.write_text(f'#!/bin/sh\nls -d "$@" >>{tmp_path}/labelled\n')
    stand_in.chmod(0o755)
    (tmp_path / "labelled").touch()
    (tmp_path / "etc").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    put_files(tmp_path, {CONF: file("a")})

    expected = [f"{tmp_path}/etc/slurm", f"{tmp_path}{CONF}"]
    assert (tmp_path / "labelled").read_text().split() == expected
