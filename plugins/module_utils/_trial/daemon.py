"""What happens inside the sandbox: furnishing it, starting slurmctld and watching it."""

from __future__ import annotations

import os
import re
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from .._host.auth import MUNGE
from . import names
from .candidate import CONF_DIR, JWT_KEY, ROOT, STATE_DIR, WORK_DIR
from .sandbox import ADDRESS_V4, ADDRESS_V6, bind

Outcome = Literal["started", "died", "hung"]

SLURM_CONF = f"{CONF_DIR}/slurm.conf"
_OUTPUT = Path(ROOT, "output")
_NICENESS = 10
"""The live controller comes first."""
_NSSWITCH = "passwd: files\ngroup: files\nhosts: files dns\nservices: files\n"
_RUNNING = re.compile(r"Running as primary controller")
_SAVING = re.compile(r"Saving all slurm state")
_WAITING_FOR_FILE = re.compile(r"(?:cannot|unable to) stat\w* file .* retrying", re.IGNORECASE)
# Plugins' threads read their settings just after the main thread has started them.
_SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class Setup:
    slurmctld: str
    munged: str | None
    hostname: str
    uid: int
    gid: int
    files: Mapping[str, str]
    """By staged path."""
    links: Mapping[str, str]
    """Files of the host that slurmctld looks for beside slurm.conf, by name."""
    state: Mapping[str, bytes | None]
    """What lies in its StateSaveLocation, by relative path. None stands for a folder."""
    users: Sequence[str]
    groups: Sequence[str]
    """Lines for /etc/passwd and /etc/group, since a directory service is out of reach."""
    make_slurm_key: bool
    deadline: float


def start(setup: Setup) -> tuple[Outcome, str]:
    """Return how slurmctld fared, and its log."""
    process = _launch(setup)
    with _OUTPUT.open(encoding="utf-8", errors="replace") as source:
        outcome = _watch(process, source, setup.deadline)
    return outcome, log()


def serve(setup: Setup, *options: str) -> bool:
    """Leave slurmctld running, for clients that read SLURM_CONF. False if it does not get so far."""
    process = _launch(setup, *options)
    with _OUTPUT.open(encoding="utf-8", errors="replace") as source:
        news = ""
        while not _RUNNING.search(news := news[-100:] + source.read()):
            if process.poll() is not None or time.monotonic() > setup.deadline:
                return False
            time.sleep(0.02)
    return True


def log() -> str:
    return _OUTPUT.read_text(encoding="utf-8", errors="replace")


def _launch(setup: Setup, *options: str) -> subprocess.Popen[bytes]:
    os.umask(0o022)
    os.nice(_NICENESS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _furnish(setup)
    if setup.munged:
        start_munged(setup.munged, setup.deadline)
    with _OUTPUT.open("w") as sink:
        return _spawn([setup.slurmctld, "-D", *options], sink)


def _furnish(setup: Setup) -> None:
    for folder in (WORK_DIR, STATE_DIR, "/run/slurm", "/run/slurmctld"):
        os.makedirs(folder)
        os.chown(folder, setup.uid, setup.gid)
    for path, text in setup.files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(text.encode("utf-8", "surrogateescape"))
    for name, target in setup.links.items():
        if not os.path.lexists(link := Path(CONF_DIR, name)):
            link.symlink_to(target)
    _write_private(Path(JWT_KEY), os.urandom(32), setup.uid, setup.gid)
    if setup.make_slurm_key:
        _write_private(Path(CONF_DIR, "slurm.key"), os.urandom(1024), setup.uid, setup.gid)
    for name, content in setup.state.items():
        if content is None:
            os.mkdir(Path(STATE_DIR, name))
            os.chown(Path(STATE_DIR, name), setup.uid, setup.gid)
        else:
            _write_private(Path(STATE_DIR, name), content, setup.uid, setup.gid)

    socket.sethostname(setup.hostname)
    names.serve()
    hosts = f"127.0.0.1 localhost\n{ADDRESS_V4} {setup.hostname}\n{ADDRESS_V6} {setup.hostname}\n"
    for name, text in (
        ("hosts", hosts),
        ("resolv.conf", "nameserver 127.0.0.1\n"),
        ("nsswitch.conf", _NSSWITCH),
        ("passwd", "".join(setup.users) + Path("/etc/passwd").read_text(errors="replace")),
        ("group", "".join(setup.groups) + Path("/etc/group").read_text(errors="replace")),
    ):
        if Path("/etc", name).exists():
            Path(ROOT, name).write_text(text)
            bind(Path(ROOT, name), Path("/etc", name))


def _write_private(path: Path, content: bytes, uid: int, gid: int) -> None:
    path.write_bytes(content)
    path.chmod(0o600)
    os.chown(path, uid, gid)


def start_munged(munged: str, deadline: float) -> None:
    """A munged with a key of its own: the host's may not run yet, and is none of the trial's business."""
    folder = Path(MUNGE.socket).parent
    folder.mkdir()
    _write_private(folder / "key", os.urandom(128), 0, 0)
    places = {"key-file": "key", "pid-file": "pid", "seed-file": "seed", "socket": MUNGE.socket}
    with (folder / "log").open("w") as log:
        options = [f"--{option}={folder / name}" for option, name in places.items()]
        process = _spawn([munged, "--foreground", "--force", *options], log)
    while not (folder / "pid").exists():
        if process.poll() is not None or time.monotonic() > deadline:
            raise OSError(f"munged did not start: {(folder / 'log').read_text(errors='replace')[-300:]}")
        time.sleep(0.01)


def _spawn(argv: Sequence[str], output: IO[str]) -> subprocess.Popen[bytes]:
    environment = {"PATH": os.defpath, "LC_ALL": "C", "SLURM_CONF": SLURM_CONF}
    if libraries := os.environ.get("LD_LIBRARY_PATH"):
        environment["LD_LIBRARY_PATH"] = libraries
    return subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=WORK_DIR, env=environment
    )


def _watch(process: subprocess.Popen[bytes], log: IO[str], deadline: float) -> Outcome:
    """slurmctld says that it runs before it has loaded its last plugins. It obeys a request to stop only
    once it has, so saving its state in answer proves a whole start, however slow the host is."""
    running_since, stopping, unfinished = None, False, ""
    while time.monotonic() < deadline:
        status = process.poll()
        news, _, unfinished = (unfinished + log.read()).rpartition("\n")
        if stopping and _SAVING.search(news):
            return "started"
        if status is not None or _WAITING_FOR_FILE.search(news):
            return "died"
        if running_since is None and _RUNNING.search(news):
            running_since = time.monotonic()
        if running_since and not stopping and time.monotonic() > running_since + _SETTLE_SECONDS:
            process.send_signal(signal.SIGTERM)
            stopping = True
        time.sleep(0.02)
    return "hung"
