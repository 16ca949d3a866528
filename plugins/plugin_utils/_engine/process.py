"""The process in which a workflow lives between tasks, since Ansible runs each task in a fork of its own.

It answers on a socket in a private folder, so no order, and no key in one, is ever written to disk.
"""

from __future__ import annotations

import hashlib
import multiprocessing
import os
import pickle
import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from .session import Session

_GLANCE = 0.2
_ENDED = ("", "Z", "X")
_QUIT = "quit"


class Gone(Exception):
    """The workflow's process has died, or there never was one."""


class _Remote:
    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            try:
                with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
                    connection.connect(str(_place()))
                    connection.sendall(pickle.dumps((method, arguments)))
                    return pickle.load(stream)
            except (OSError, EOFError, pickle.UnpicklingError):
                raise Gone from None

        return call


session = cast(Session, _Remote())
"""That of this ansible-playbook. Each of its methods may raise Gone."""


def has_begun() -> bool:
    return _place().exists()


def end() -> None:
    with suppress(Gone):
        getattr(session, _QUIT)()
    shutil.rmtree(_place().parent, ignore_errors=True)


def begin(own: Session, playbook_pid: int, temporary_folder: str) -> None:
    """Serve a session until `end`.

    If ansible-playbook is killed first, remove its temporary folder, where a module's arguments may lie.
    """
    end()
    _place().parent.mkdir(mode=0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(_place()))
        listener.listen(socket.SOMAXCONN)
        listener.settimeout(_GLANCE)

        def serve() -> None:
            while _state(playbook_pid) not in _ENDED:
                with suppress(
                    OSError, EOFError, pickle.UnpicklingError
                ):  # No caller, or one that was killed.
                    connection, _ = listener.accept()
                    with connection, connection.makefile("rb") as stream:
                        method, arguments = pickle.load(stream)
                        if method == _QUIT:
                            return
                        connection.sendall(pickle.dumps(getattr(own, method)(*arguments)))
            for folder in (temporary_folder, _place().parent):
                shutil.rmtree(folder, ignore_errors=True)
            own.abandon()

        _detach(serve, keep=listener.fileno())


def repeat(work: Callable[[], bool], playbook_pid: int, pause: float) -> None:
    """In the background, until `work` returns False or the playbook has ended."""

    def beat() -> None:
        due = time.monotonic() + pause
        while (state := _state(playbook_pid)) not in _ENDED:
            # A playbook that is suspended gives no sign of life.
            if time.monotonic() >= due and state != "T":
                due = time.monotonic() + pause
                if not work():
                    return
            time.sleep(_GLANCE)

    _detach(beat)


def _place() -> Path:
    """Python draws the `authkey` at random for each main process, and its children inherit it."""
    name = hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()[:20]
    # A socket's path is short.
    folder = tempfile.gettempdir() if len(tempfile.gettempdir()) < 64 else "/tmp"
    return Path(folder, f"slurmwright-{name}", "run")


def _detach(work: Callable[[], None], keep: int = -1) -> None:
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            # Whoever reads the playbook's output must see it end, and Ansible's pipes are not ours.
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in set(map(int, os.listdir("/dev/fd"))) - {keep}:
                with suppress(OSError):
                    os.dup2(nowhere, descriptor)
            work()
    finally:
        os._exit(0)


def _state(pid: int) -> str:
    try:
        os.kill(pid, 0)
    except OSError:
        return ""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    return "R"
