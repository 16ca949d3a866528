"""Starting and reloading daemons behind readiness probes, and saying why one did not come up."""

from __future__ import annotations

import hashlib
import os
import signal
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._host import auth, systemd
from .._host.commands import run as attempt
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.logs import decisive_lines, tail
from .._host.services import SERVICES
from .._host.shell import HostError, wait_for
from .._slurm.live import Client
from .._store.store import Store

_LOG_TAIL = 256 * 1024
_GRACE = 10
"""Seconds in which the controller's request to reconfigure should have arrived."""


def mark(logs: Mapping[str, str]) -> dict[str, Any]:
    """Note the present moment, so that later only what followed is read."""
    pids = {name: unit.pid for name, unit in systemd.units(SERVICES).items()}
    return {
        "time": time.time(),
        "pids": pids,
        "images": {name: _image(pid) for name, pid in pids.items() if pid},
        "logs": {
            name: [path, _size(path)] for name, path in {auth.MUNGE.service: auth.MUNGE.log, **logs}.items()
        },
    }


def _image(pid: int) -> list[str]:
    """None of these outlasts an exec, though the process ID does.

    They are where the kernel has put the program or, if it always puts it in one place, the further threads.
    """
    with suppress(OSError):
        if Path("/proc/sys/kernel/randomize_va_space").read_text().strip() != "0":
            return [hashlib.sha256(Path(f"/proc/{pid}/auxv").read_bytes()).hexdigest()]
        return [each for each in os.listdir(f"/proc/{pid}/task") if each != str(pid)]
    return []


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def logs_since(marks: Mapping[str, Any], name: str, most: int = _LOG_TAIL) -> tuple[str, str]:
    """The end of what a daemon has written to the journal, and to its own file."""
    journal = ""
    with suppress(HostError):
        journal = systemd.journal(name, marks["time"])
    path, offset = marks["logs"].get(name, ("", 0))
    return journal, tail(path, most, offset)


def slurmd_answers() -> bool:
    """A node that is going configless still has its old files, which may name another AuthType."""
    ports = [int(row[1].rpartition(":")[2], 16) for row in _sockets("slurmd") if row[3] == "0A"]
    confs = filter(os.path.exists, (here.slurm_conf, f"{CONFIGLESS_CACHE}/slurm.conf"))
    return bool(ports) and any(_answers_at(ports[0], conf) for conf in confs)


def _answers_at(port: int, conf: str) -> bool:
    """scontrol dials SlurmdPort, so it is given a file with the port on which this slurmd listens."""
    with tempfile.TemporaryDirectory() as folder:
        for each in Path(conf).parent.iterdir():
            Path(folder, each.name).symlink_to(each)
        own = Path(folder, ".probe.conf")
        own.write_text(f"Include {folder}/slurm.conf\nSlurmdPort={port}\n")
        return Client(str(own)).answers("show", "slurmd")


def listens(name: str) -> bool:
    """Whether a service's process has a TCP port open, wherever that is."""
    return any(row[3] == "0A" for row in _sockets(name))


def calls(name: str, port: int) -> bool:
    """Whether a service's process holds a connection to that port of some host."""
    return any(row[3] == "01" and row[2].endswith(f":{port:04X}") for row in _sockets(name))


def _sockets(name: str) -> list[list[str]]:
    process = Path("/proc", str(systemd.unit(name).pid))
    with suppress(OSError):
        own = {os.readlink(each) for each in (process / "fd").iterdir()}
        rows = (line.split() for table in process.glob("net/tcp*") for line in table.read_text().splitlines())
        return [row for row in rows if f"socket:[{row[9]}]" in own]
    return []


PROBES: dict[str, Callable[[], bool]] = {
    auth.MUNGE.service: auth.works,
    "slurmd": slurmd_answers,
    "slurmrestd": lambda: listens("slurmrestd"),
    "sackd": lambda: os.path.exists(f"{CONFIGLESS_CACHE}/slurm.conf") or auth.sack_listens(),
}


class Daemon:
    def __init__(
        self, name: str, probe: Callable[[], bool], marks: Mapping[str, Any], timeout: float
    ) -> None:
        self.name, self._probe, self._marks, self._timeout = name, probe, marks, timeout

    @property
    def running(self) -> bool:
        return systemd.unit(self.name).running

    @property
    def renewed(self) -> bool:
        """Whether it has begun anew since the switch, as it does for a reload from 23.11.

        One that runs in the foreground, with -D, keeps its process ID then.
        """
        pid, image = systemd.unit(self.name).pid, self._marks.get("images", {}).get(self.name)
        if pid != self._marks["pids"][self.name]:
            return bool(pid)
        return bool(image and (now := _image(pid)) and set(image).isdisjoint(now))

    def hangs(self) -> bool:
        """Slurm 24.11 can deadlock as it begins to reload. It has saved its state, and answers no one."""
        return not (self._ended() or self._refused() or self._probe())

    def restart(self) -> None:
        attempt(["systemctl", "reset-failed", self.name])
        try:
            systemd.systemctl("restart", self.name, timeout=self._timeout + 90)
        except HostError as error:
            raise self.failure("did not start", str(error)) from None
        self.wait_until_ready()

    def reload(self, *, reexecutes: bool, requested: bool) -> None:
        """Make sure that it has read the new files. `requested` says that the controller has told it to."""
        if not (reexecutes and wait_for(self._ended, _GRACE if requested else 0)):
            with suppress(ProcessLookupError):
                if pid := systemd.unit(self.name).pid:
                    os.kill(pid, signal.SIGHUP)
        if reexecutes:
            wait_for(lambda: self._ended() or self._refused(), self._timeout)
            if self.hangs():
                self.restart()
            elif self.running and not self.renewed:
                raise self.failure("refused the new files and keeps the old ones")
        else:
            time.sleep(0.5)  # It reloads in place, without a sign, and dies if it cannot.
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        ready = wait_for(lambda: not self.running or self._probe(), self._timeout)
        if not self.running:
            raise self.failure("died")
        if not ready:
            raise self.failure(f"does not answer after {self._timeout:g} s")

    def failure(self, what: str, otherwise: str = "Its log is silent.") -> HostError:
        lines = decisive_lines(self._log())
        return HostError(
            f"{self.name} {what}. " + (f"Its log says: {' | '.join(lines)}" if lines else otherwise)
        )

    def _ended(self) -> bool:
        return self.renewed or not self.running

    def _refused(self) -> bool:
        log = self._log()
        return "fatal:" in log or "reconfigure failed" in log or "Resuming operation" in log

    def _log(self) -> str:
        # A daemon logs to the journal until it has read where its log file is, and then mostly there.
        text, own = logs_since(self._marks, self.name)
        return own if "fatal:" in own or ("fatal:" not in text and "error:" in own.lower()) else text


def restart(store: Store, daemon: Daemon) -> None:
    daemon.restart()
    store.state.owed = [name for name in store.state.owed if name != daemon.name]
    store.state.marks.setdefault("restarted", []).append(daemon.name)
    store.save()
