"""The file system under a path, found out without hanging on a mount that does not answer."""

from __future__ import annotations

import json
import os
import re
import select
import signal
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

DEFAULT_TIMEOUT = 10

_NETWORKED = frozenset(
    (
        *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "9p", "virtiofs", "ncpfs", "coda"),
        *("lustre", "gpfs", "beegfs", "fhgfs", "ceph", "panfs", "wekafs", "pvfs2", "orangefs", "dvs"),
        *("gfs2", "ocfs2", "glusterfs", "cvfs", "cxfs", "vboxsf"),
    )
)
# Any other FUSE file system is taken for a networked one, as most on a cluster are.
_LOCAL_FUSE = re.compile(r"fuse\.(lxcfs|squashfuse.*|fuse-overlayfs|fuse2fs|ext4|ntfs-3g|mergerfs|portal)")


class Mount(NamedTuple):
    id: str
    point: str
    fstype: str
    source: str


def is_networked(fstype: str) -> bool:
    return fstype in _NETWORKED or (fstype.partition(".")[0] == "fuse" and not _LOCAL_FUSE.fullmatch(fstype))


def parse_mounts(mountinfo: str) -> list[Mount]:
    def unescaped(text: str) -> str:
        return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)

    mounts = []
    for line in mountinfo.splitlines():
        own, _, rest = (part.split(" ") for part in line.partition(" - "))
        mounts.append(Mount(own[0], unescaped(own[4]), rest[0], unescaped(rest[1])))
    return mounts


def mount_by_name(mounts: Sequence[Mount], path: str) -> Mount:
    """The mount that a path names, by its text alone. Of two on one point, the later hides the first."""
    above = (mount for mount in reversed(mounts) if f"{path}/".startswith(f"{mount.point.rstrip('/')}/"))
    return max(above, key=lambda mount: len(mount.point), default=Mount("", "/", "unknown", ""))


def storage_facts(paths: Iterable[str], timeout: float = DEFAULT_TIMEOUT) -> dict[str, dict[str, Any]]:
    """Each path is looked at by a process of its own, all at once. One that hangs is left behind."""
    deadline = time.monotonic() + timeout
    readers = {path: _start_reader(path) for path in dict.fromkeys(paths)}
    replies = {path: _reply(*reader, deadline) for path, reader in readers.items()}
    mounts = parse_mounts(Path("/proc/self/mountinfo").read_text(errors="replace"))
    by_id = {mount.id: mount for mount in mounts}
    facts = {}
    for path, seen in replies.items():
        mount = by_id.get(seen.get("mount", "")) or mount_by_name(mounts, seen.get("resolved", path))
        facts[path] = {
            "responds": "total_mb" in seen,
            "exists": seen.get("exists"),
            "mount_point": mount.point,
            "fstype": mount.fstype,
            "source": mount.source,
            # An automount that would not mount is a remote one.
            "networked": is_networked(mount.fstype) or mount.fstype == "autofs",
            "total_mb": seen.get("total_mb"),
            "available_mb": seen.get("available_mb"),
        }
    return facts


def _start_reader(path: str) -> tuple[int, int]:
    source, sink = os.pipe()
    if pid := os.fork():
        os.close(sink)
        return pid, source
    try:
        os.dup2(sink, 1)  # It must not hold the connection to Ansible open.
        os.close(0)
        os.closerange(2, 1024)
        _read(path)
    finally:
        os._exit(0)


def _read(path: str) -> None:
    """Say each thing as soon as it is known, since the next call may never return."""

    def say(**known: object) -> None:
        os.write(1, f"{json.dumps(known)}\n".encode())

    resolved = "/"
    for part in Path(os.path.abspath(path)).parts[1:]:
        step = os.path.join(resolved, part)
        say(
            resolved=os.path.normpath(
                os.path.join(resolved, os.readlink(step)) if os.path.islink(step) else step
            )
        )
        resolved = os.path.realpath(step)
    nearest = resolved
    while True:
        try:
            # Asking for a folder makes an automount happen.
            descriptor = os.open(nearest, os.O_PATH | os.O_DIRECTORY)
            break
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            nearest = os.path.dirname(nearest)
    mount = re.search(r"^mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{descriptor}").read_text(), re.MULTILINE)
    say(resolved=resolved, mount=mount[1] if mount else "", exists=os.path.exists(resolved))
    status = os.fstatvfs(descriptor)
    say(
        total_mb=status.f_blocks * status.f_frsize >> 20, available_mb=status.f_bavail * status.f_frsize >> 20
    )


def _reply(pid: int, source: int, deadline: float) -> dict[str, Any]:
    text = b""
    while select.select([source], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (more := os.read(source, 65536)):
            os.waitpid(pid, 0)
            break
        text += more
    else:
        os.kill(pid, signal.SIGKILL)
    os.close(source)
    return {key: value for line in text.splitlines() for key, value in json.loads(line).items()}
