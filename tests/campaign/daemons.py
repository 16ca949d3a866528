"""The real slurmctld and slurmd of a worker's root."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from .readings import NoAnswer, read
from .site import SHARED, STATE_FOLDERS

_CONFIG, _LOGS = Path("/etc/slurm"), Path("/var/log/slurm")
_FOLDERS = (*STATE_FOLDERS, _CONFIG, _LOGS, "/run/slurm", "/var/spool/slurmd", SHARED)
_SECONDS = 45
_USUAL_ERRORS = re.compile(
    "state (save )?file|Domain socket directory|hwloc_topo_load|High latency|SRUN_JOB_COMPLETE|MPI|pmix|PMIx"
)


class Rejected(Exception):
    """A daemon died, or refused the files."""


def shell(script: str) -> str:
    # A file takes the output, since a pipe would stay open for as long as any daemon lives.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                ["sh", "-c", script],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=120,
                check=False,
            )
        output.seek(0)
        return output.read()


class Daemons:
    def __init__(self, release: str, files: Mapping[str, str]) -> None:
        """End whatever the last case left running, and lay out the files on a host without state."""
        _end_all_but_munged()
        for folder in _FOLDERS:
            shutil.rmtree(folder, ignore_errors=True)
            os.makedirs(folder, exist_ok=True)
        for folder in (*STATE_FOLDERS, _LOGS, "/run/slurm"):
            shutil.chown(folder, "slurm", "slurm")
        self.reloaded = False
        """Whether the controller has read the files since they were last written."""
        self.before_reconfigure: Callable[[], object] = lambda: None
        self._reexecutes = release >= "23.11"
        self._awaited: set[int] = set()
        self._nodes: list[str] = []
        self._state = STATE_FOLDERS[0]
        self.write(files)

    def write(self, files: Mapping[str, str]) -> None:
        for path in _CONFIG.iterdir():
            if path.name not in files:
                path.unlink()
        for name, text in files.items():
            (_CONFIG / ".next").write_text(text)
            (_CONFIG / ".next").rename(_CONFIG / name)
        self._conf = files["slurm.conf"]
        self._nodes = re.findall(r"^NodeName=(\w+)", self._conf, re.MULTILINE)
        _stop([pid for pid, node in _running("slurmd").items() if node and node not in self._nodes])
        self.reloaded = False

    def reconfigure(self) -> None:
        self.before_reconfigure()
        self.before_reconfigure = lambda: None
        self._awaited = set(_running("slurmd")) if self._reexecutes else set()
        self.reloaded = True
        output = shell("scontrol reconfigure && echo accepted")
        if not output.endswith("accepted\n"):
            raise Rejected(f"scontrol reconfigure: {output.strip()} {_last_words('slurmctld')}")
        self._await_controller()
        self._start_nodes(set(self._nodes) - set(_running("slurmd").values()))

    def stop_controller(self) -> None:
        _stop(list(_running("slurmctld")))

    def start_controller(self) -> None:
        """Start slurmctld. As in an install, the saved state follows StateSaveLocation."""
        state = re.findall(r"^StateSaveLocation=(.*)", self._conf, re.MULTILINE)[0]
        if state != self._state:
            shell(f"cp -a {self._state}/. {state}")
            self._state = state
        self.reloaded = True
        self._await_controller(shell("slurmctld"))

    def restart_nodes(self) -> None:
        _stop(list(_running("slurmd")))
        self._awaited = set()
        self._start_nodes(set(self._nodes))

    def wait_for_nodes(self) -> None:
        """Wait until every slurmd has loaded the files and registered."""
        if not _until(lambda: not self._awaited & set(_running("slurmd")), 20):
            # An install also restarts a slurmd that does not follow a reconfigure.
            late = {pid: node for pid, node in _running("slurmd").items() if pid in self._awaited}
            _stop(list(late))
            self._start_nodes(set(late.values()))
        self._awaited = set()
        if not _until(self._registered, _SECONDS, pause=0.5):
            raise Rejected(f"Not all nodes registered. {_last_words('slurmd')}")

    def _registered(self) -> bool:
        time.sleep(0.3)
        if dead := set(self._nodes) - set(_running("slurmd").values()):
            raise Rejected(f"The slurmd of {min(dead)} died. {_last_words('slurmd')}")
        try:
            now = read(shell, "node")
        except NoAnswer as error:
            raise Rejected(f"slurmctld does not answer. {_last_words('slurmctld')}") from error
        for name, fields in now.all("node").items():
            if "INVALID_REG" in now.flags(name):
                raise Rejected(f"{name} is invalid: {fields.get('Reason')}")
        absent = {"UNKNOWN", "NOT_RESPONDING"}
        return not any(
            now.flags(name) & absent and not now.flags(name) & {"DOWN", "FUTURE"} for name in now.all("node")
        )

    def _start_nodes(self, names: set[str]) -> None:
        if names:
            output = shell("\n".join(f"slurmd -N {name} || echo refused" for name in sorted(names)))
            if "refused\n" in output:
                raise Rejected(f"slurmd did not start: {output.strip()}")

    def _await_controller(self, output: str = "") -> None:
        def listens() -> bool:
            if not _running("slurmctld"):
                raise Rejected(f"slurmctld died. {output.strip()} {_last_words('slurmctld')}")
            port = int([6817, *re.findall(r"^SlurmctldPort=(\d+)", self._conf, re.MULTILINE)][-1])
            return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()

        if not _until(listens, _SECONDS) or " is UP" not in shell("scontrol ping"):
            raise Rejected(f"slurmctld does not answer. {_last_words('slurmctld')}")


def _running(program: str) -> dict[int, str]:
    """Return a daemon's processes, each with the last of its arguments."""
    found, seen = {}, set()
    # A daemon that forks and exits during one pass over the processes is found by the next.
    while pids := set(filter(str.isdigit, os.listdir("/proc"))) - seen:
        seen |= pids
        for pid in pids:
            with suppress(OSError), open(f"/proc/{pid}/stat") as stat:
                name, _, rest = stat.read().partition("(")[2].rpartition(") ")
                if name.removesuffix("-wlm") == program and rest[0] != "Z":
                    arguments = Path(f"/proc/{pid}/cmdline").read_text().rstrip("\0")
                    found[int(pid)] = arguments.rpartition("\0")[2]
    return found


def _stop(pids: list[int], how: int = signal.SIGTERM) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, how)
    if (
        not _until(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in pids), 20)
        and how != signal.SIGKILL
    ):
        _stop(pids, signal.SIGKILL)


def _end_all_but_munged() -> None:
    if os.getppid() != 1 or not os.path.exists("/.campaign"):
        raise RuntimeError("This ends every process that it sees, so it runs only in a worker's own root.")
    kept = {1, os.getpid(), *_running("munged")}
    while others := [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and int(pid) not in kept]:
        _stop(others, signal.SIGKILL)


def _until(condition: Callable[[], bool], seconds: float, pause: float = 0.15) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def logged_errors(program: str = "") -> list[str]:
    """Return the errors in the daemons' logs, without those that every first start has."""
    texts = {log.stem: log.read_text(errors="replace") for log in sorted(_LOGS.glob(f"{program}*"))}
    found = (
        f"{name}: {line}" for name, text in texts.items() for line in re.findall(r"(?:error|fatal): .*", text)
    )
    return [line for line in dict.fromkeys(found) if not _USUAL_ERRORS.search(line)]


def _last_words(program: str) -> str:
    errors = logged_errors(program)
    return " ".join([line for line in errors if "fatal" in line][-1:] or errors[-2:])
