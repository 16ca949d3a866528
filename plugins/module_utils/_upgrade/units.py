"""Drop-ins that keep daemons from being found while they are on trial."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._host import systemd
from .._host.installation import current as here
from .._store import upgrading
from .._store.files import UNIT_DIR, File, read_files, replace_file

_THIS_BOOT = "/run/slurmwright-upgrading"


def close(daemon: str, conf: str, settings: Mapping[str, object]) -> None:
    """From now on the daemon reads `conf` with these settings at its end. A reboot does not start it."""
    file, copy = read_files(here.root, [conf])[conf], upgrading.folder() / f"{daemon}.conf"
    lines = "".join(f"\n{key}={value}" for key, value in settings.items())
    replace_file(copy, replace(file, content=file.content + f"{lines}\n".encode()))
    text = (
        f"[Unit]\nConditionPathExists={_THIS_BOOT}\n"
        f"[Service]\nBindReadOnlyPaths={copy}:{conf}\nTimeoutStartSec=infinity\nRestart=no\n"
    )
    replace_file(_drop_in(daemon), File(text.encode()))
    systemd.systemctl("daemon-reload")


def allow_closed_starts() -> None:
    here.place(_THIS_BOOT).touch()


def is_closed(daemon: str) -> bool:
    return _drop_in(daemon).exists()


def reopen(daemon: str) -> None:
    _drop_in(daemon).unlink(missing_ok=True)
    with suppress(OSError):
        _drop_in(daemon).parent.rmdir()
    systemd.systemctl("daemon-reload")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def _drop_in(daemon: str) -> Path:
    return here.place(f"{UNIT_DIR}/{daemon}.service.d/zz-slurmwright-upgrade.conf")
