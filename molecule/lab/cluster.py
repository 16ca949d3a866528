"""What a scenario's tests do to their lab. The `cluster` fixture is one of these."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import testinfra  # type: ignore[import-untyped]
import yaml

from . import images, inventory
from .lab import Lab

_T = TypeVar("_T")
_RECAP = re.compile(r"^(\S+) +: ok=\d+ +changed=(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class PlaybookResult:
    rc: int
    output: str

    @property
    def changed(self) -> dict[str, int]:
        """The number of changed tasks, for each host that has any."""
        return {host: int(count) for host, count in _RECAP.findall(self.output) if count != "0"}


@dataclass(frozen=True)
class RunningPlaybook:
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_for(self, text: str) -> None:
        """Return as soon as the playbook prints a text, such as a task's name."""
        wait_until(lambda: self.process.poll() is not None or text in self.output, seconds=600, pause=0.02)
        assert text in self.output, f"The playbook ended without printing {text!r}:\n{self.output}"

    def wait(self) -> PlaybookResult:
        return PlaybookResult(self.process.wait(), self.output)

    def kill(self) -> PlaybookResult:
        """End the playbook and its workers at once, as a crash of the control node would."""
        if self.process.poll() is None:
            # From ansible-core 2.19 each worker leads a process group of its own.
            self.process.send_signal(signal.SIGSTOP)
            workers = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, check=False)
            for leader in (*map(int, workers.stdout.split()), self.process.pid):
                with suppress(ProcessLookupError):
                    os.killpg(leader, signal.SIGKILL)
        return self.wait()


class Cluster:
    user = images.USER

    def __init__(self, lab: Lab, described: inventory.Inventory, scratch: Path) -> None:
        self.lab = lab
        self.described = described
        self.release = images.RELEASES[lab.suite]
        self._scratch = scratch
        self._started: list[RunningPlaybook] = []

    def host(self, name: str) -> Any:
        """Return testinfra's view of a host."""
        return testinfra.get_host(f"ssh://{name}", ssh_config=str(self.lab.ssh_config), controlpersist=0)

    def attempt(self, host: str, command: str, user: str = "root") -> subprocess.CompletedProcess[str]:
        """Run a shell command in a user's home, whatever its exit status."""
        if user != "root":
            command = shlex.join(["runuser", "--login", user, "--command", command])
        argv = [*self.lab.ssh(host, "-n"), command]
        return subprocess.run(argv, capture_output=True, text=True, timeout=300, check=False)

    def run(self, host: str, command: str, user: str = "root") -> str:
        """Run a shell command that must succeed, and return its output without the blanks around it."""
        done = self.attempt(host, command, user)
        assert not done.returncode, (
            f"{host}: `{command}` exited {done.returncode}:\n{done.stdout}{done.stderr}"
        )
        return done.stdout.strip()

    def power_off(self, *hosts: str) -> None:
        self.lab.power_off(*hosts)

    def power_on(self, *hosts: str) -> None:
        self.lab.power_on(*hosts)

    @contextmanager
    def firmware(self, *hosts: str, seconds: float = 0) -> Iterator[list[str]]:
        """A host that reboots only stops. Meanwhile these start again, after so long, and are listed."""
        booted: list[str] = []
        over = threading.Event()

        def watch(host: str) -> None:
            while not over.wait(0.5):
                if not self.lab.container(host).is_running:
                    over.wait(seconds)
                    booted.append(host)
                    self.lab.power_on(host)

        with ThreadPoolExecutor(len(hosts)) as pool:
            watching = pool.map(watch, hosts)
            try:
                yield booted
            finally:
                over.set()
            list(watching)

    def wipe(self, host: str) -> None:
        """Boot a host as the bare system that it first was."""
        self.lab.power_off(host)
        shutil.rmtree(self.lab.container(host).disk)
        self.lab.power_on(host)

    def play(
        self, playbook: str | Path, *arguments: str, fails: bool = False, **changes: Any
    ) -> PlaybookResult:
        """Run a playbook as `start` does, and require that it succeeds, or that it fails."""
        result = self.start(playbook, *arguments, **changes).wait()
        assert bool(result.rc) == fails, f"{playbook} exited {result.rc}:\n{result.output}"
        return result

    def play_tasks(
        self, hosts: str, tasks: list[Any], *arguments: str, fails: bool = False
    ) -> PlaybookResult:
        """Run some tasks as one play."""
        playbook = self._scratch / f"tasks-{len(self._started) + 1}.yml"
        playbook.write_text(
            yaml.safe_dump([{"hosts": hosts, "gather_facts": False, "tasks": tasks}]), "utf-8"
        )
        return self.play(playbook, *arguments, fails=fails)

    def start(
        self,
        playbook: str | Path,
        *arguments: str,
        variables: Mapping[str, Any] | None = None,
        host_variables: Mapping[str, Mapping[str, Any]] | None = None,
        groups: Mapping[str, Any] | None = None,
        without: Collection[str] = (),
    ) -> RunningPlaybook:
        """Start one of the collection's playbooks by name, or any other by Path.

        `arguments` go to ansible-playbook. The rest changes the scenario's inventory for this run alone:
        `variables` (for all hosts), `host_variables` and `groups` are merged into it at every depth, and the
        hosts in `without` are taken out.
        """
        described = inventory.merge(self.described, groups or {})
        described = inventory.merge(described, {"all": {"vars": dict(variables or {})}})
        described = inventory.with_hosts_changed(described, host_variables or {}, without)
        path = self._scratch / f"run-{len(self._started) + 1}.yml"
        inventory.write(path, self.lab.complete(described))
        target = playbook if isinstance(playbook, Path) else f"slurmwright.cluster.{playbook}"
        log = path.with_suffix(".log")
        with log.open("w") as output:
            process = subprocess.Popen(
                ["ansible-playbook", "-i", path, target, *arguments],
                env={
                    **os.environ,
                    "ANSIBLE_FORCE_COLOR": "0",
                    "ANSIBLE_NOCOLOR": "1",
                    "PYTHONUNBUFFERED": "1",
                },
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._started.append(RunningPlaybook(process, log))
        return self._started[-1]

    def close(self) -> None:
        """End the playbooks that a failed test left running."""
        for playbook in self._started:
            playbook.kill()


def wait_until(condition: Callable[[], _T], seconds: float = 60, pause: float = 0.5) -> _T:
    """Return the first true value of a condition."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still {value!r} after {seconds} s."
        time.sleep(pause)
    return value
