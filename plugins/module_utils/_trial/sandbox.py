"""Running a function where it can reach no network, see no process and write no file of the host.

All that it makes lies in memory that only its own namespaces hold. They end with their first process, and
that ends with its parent, so nothing is left behind even if the caller is killed.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import select
import signal
import socket
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .._wire import dumps, loads

ADDRESS_V4, ADDRESS_V6 = "192.0.2.1", "2001:db8::1"
"""Documentation addresses, held by the sandbox's loopback interface and leading nowhere else."""

_CLONE_NEWNS, _CLONE_NEWUTS, _CLONE_NEWIPC = 0x20000, 0x4000000, 0x8000000
_CLONE_NEWUSER, _CLONE_NEWPID, _CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
_MS_SLAVE = 0x80000
_MOUNT_FLAGS = {"nosuid": 0x2, "nodev": 0x4, "noexec": 0x8}
_SYS_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE = 442, -100, 0x8000
_PR_SET_PDEATHSIG = 1
_SIOCSIFFLAGS, _SIOCSIFADDR, _SIOCSIFNETMASK, _IFF_UP = 0x8914, 0x8916, 0x891C, 0x1


class SandboxError(Exception):
    """This host, or this account, may not have a sandbox."""


def run_isolated(work: Callable[[], Any], seconds: float) -> Any:
    """Return what `work` returns, as JSON carries it. Raises SandboxError or TimeoutError."""
    return _run_apart(_isolate, work, seconds)


def run_with_own_mounts(work: Callable[[], Any], seconds: float) -> Any:
    """Likewise, but all that sets `work` apart is that its mounts do not reach the host."""
    return _run_apart(_leave_mounts, work, seconds)


def _run_apart(prepare: Callable[[], None], work: Callable[[], Any], seconds: float) -> Any:
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        os.close(reader)
        _enter(prepare, work, writer)
    os.close(writer)
    try:
        answer = loads(_read_all(reader, time.monotonic() + seconds) or '{"error": "it was killed"}')
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        os.close(reader)
        os.waitpid(child, 0)
    if "error" in answer:
        raise SandboxError(answer["error"])
    return answer["result"]


def bind(source: str | Path, target: str | Path, *, with_mounts_below: bool = False) -> None:
    _mount(str(source), str(target), None, _MS_BIND | _MS_REC * with_mounts_below)


def overlay(layers: Sequence[Path], target: Path) -> None:
    """`target` then also shows the files of these folders, of which the first wins. It cannot be written."""
    _mount("overlay", str(target), "overlay", _MS_RDONLY, f"lowerdir={':'.join(map(str, (*layers, target)))}")


def make_writable(folder: Path) -> None:
    bind(folder, folder)
    _mount(None, str(folder), None, _MS_REMOUNT | _MS_BIND)


def mount_memory(target: str | Path) -> None:
    _mount("tmpfs", str(target), "tmpfs", 0, "mode=755")


def _read_all(descriptor: int, deadline: float) -> bytes:
    chunks: list[bytes] = []
    while select.select([descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (chunk := os.read(descriptor, 1 << 16)):
            return b"".join(chunks)
        chunks.append(chunk)
    raise TimeoutError


def _enter(prepare: Callable[[], None], work: Callable[[], Any], writer: int) -> NoReturn:
    """Never returns into the caller's code, whatever happens: this is a copy of its process."""
    try:
        try:
            _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            prepare()
            answer = {"result": work()}
        except Exception as error:
            answer = {"error": str(error)}
        with open(writer, "w", encoding="utf-8") as pipe:
            pipe.write(dumps(answer))
    finally:
        os._exit(0)


def _isolate() -> None:
    _leave_network()
    _call("unshare", _CLONE_NEWNS | _CLONE_NEWUTS | _CLONE_NEWIPC | _CLONE_NEWPID)
    if first := os.fork():
        os.waitpid(first, 0)
        os._exit(0)
    _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    os.setsid()
    _seal_files()


def _leave_mounts() -> None:
    """The host's own mounts still arrive, as an automounter's must."""
    _call("unshare", _CLONE_NEWNS)
    _mount(None, "/", None, _MS_REC | _MS_SLAVE)


def _seal_files() -> None:
    _mount(None, "/", None, _MS_REC | _MS_PRIVATE)
    _make_read_only()
    _mount("proc", "/proc", "proc", 0)
    # A read-only mount does not stop a connection to a socket, and the daemons' sockets are in /run.
    for folder in ("/run", "/dev/shm"):
        _mount("tmpfs", folder, "tmpfs", 0, "mode=755" if folder == "/run" else "mode=1777")
    # If memory runs out, the kernel should pick the trial, not the live controller.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _make_read_only() -> None:
    attributes = struct.pack("=QQQQ", _MS_RDONLY, 0, 0, 0)
    numbers = map(ctypes.c_long, (_SYS_MOUNT_SETATTR, _AT_FDCWD))
    try:
        _call("syscall", *numbers, b"/", _AT_RECURSIVE, attributes, ctypes.c_size_t(len(attributes)))
    except OSError:
        _remount_each_read_only()


def _remount_each_read_only() -> None:
    """Kernels before 5.12 cannot do it in one call."""
    for line in Path("/proc/self/mountinfo").read_text(errors="surrogateescape").splitlines():
        escaped, options = line.split(" ")[4:6]
        path = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), escaped)
        kept = sum(_MOUNT_FLAGS.get(option, 0) for option in options.split(","))
        try:
            _mount(None, path, None, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | kept)
        except OSError as error:
            # A mount that can't be reached by its path can't be written to by it either.
            if error.errno not in (errno.ENOENT, errno.EINVAL, errno.EACCES, errno.ESTALE):
                raise


def _leave_network() -> None:
    _call("unshare", _CLONE_NEWNET)
    try:
        _raise_loopback()
    except PermissionError:
        _join_own_network()
        _raise_loopback()


def _join_own_network() -> None:
    """Root in many containers may configure only a network that belongs to a user namespace of its making."""
    if not (maker := os.fork()):
        try:
            _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNET)
            os.kill(os.getpid(), signal.SIGSTOP)
        finally:
            os._exit(0)
    if not os.WIFSTOPPED(os.waitpid(maker, os.WUNTRACED)[1]):
        raise PermissionError("a network namespace can't be configured")
    try:
        with open(f"/proc/{maker}/ns/net", "rb") as network:
            _call("setns", network.fileno(), _CLONE_NEWNET)
    finally:
        os.kill(maker, signal.SIGKILL)
        os.waitpid(maker, 0)


def _raise_loopback() -> None:
    """The resolver answers only for address families in which the host has more than loopback."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("=16sH22x", b"lo", _IFF_UP))
        for request, value in ((_SIOCSIFADDR, ADDRESS_V4), (_SIOCSIFNETMASK, "255.255.255.255")):
            packed = struct.pack("=16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(value))
            fcntl.ioctl(control, request, packed)
    with suppress(OSError), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as control:
        address = socket.inet_pton(socket.AF_INET6, ADDRESS_V6)
        fcntl.ioctl(control, _SIOCSIFADDR, struct.pack("=16sIi", address, 128, socket.if_nametoindex("lo")))


def _mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    texts = [None if text is None else os.fsencode(text) for text in (source, target, kind, options)]
    _call("mount", *texts[:3], ctypes.c_ulong(flags), texts[3])


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
