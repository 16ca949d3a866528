import os
import time

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host import storage

MOUNTS = storage.parse_mounts(
    "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
    "21 20 0:40 / /home rw - autofs auto.home rw\n"
    "22 21 0:41 / /home rw shared:7 master:2 - nfs4 store:/home rw\n"
    "23 20 0:41 /al /my\\040data rw - nfs4 store:/home/al rw\n"
)


@pytest.mark.parametrize(("path", "mount"), [("/home/al/tmp", "22"), ("/homes", "20"), ("/my data", "23")])
def test_the_nearest_and_latest_mount_counts(path, mount):
    assert storage.mount_by_name(MOUNTS, path).id == mount


def test_networked_kinds():
    kinds = [
        "nfs4",
        "lustre",
        "gpfs",
        "beegfs",
        "ceph",
        "cifs",
        "fuse.sshfs",
        "fuse",
        "xfs",
        "tmpfs",
        "fuseblk",
    ]

    assert [kind for kind in kinds if not storage.is_networked(kind)] == ["xfs", "tmpfs", "fuseblk"]


def test_a_link_to_a_path_not_yet_made(tmp_path):
    (tmp_path / "link").symlink_to("/proc/not/yet")

    facts = storage.storage_facts([f"{tmp_path}/link/deeper", str(tmp_path)])

    through, here = facts.values()
    assert (through["fstype"], through["exists"], through["responds"]) == ("proc", False, True)
    assert here["exists"]
    assert here["total_mb"] == os.statvfs(tmp_path).f_blocks * os.statvfs(tmp_path).f_frsize >> 20


def test_a_file_system_that_hangs_is_left_behind(monkeypatch):
    monkeypatch.setattr(os, "fstatvfs", lambda descriptor: time.sleep(3600))

    facts = storage.storage_facts(["/proc"], timeout=1)["/proc"]

    assert (facts["responds"], facts["fstype"], facts["total_mb"]) == (False, "proc", None)
