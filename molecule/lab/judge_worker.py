"""The inside of a Judge: the first process of new namespaces, answering one JSON line with another."""

from __future__ import annotations

import ctypes
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .system import run, write_files

HOST, ADDRESS = "ctl1", "10.77.0.11"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
SCRATCH = Path("/run")
MUNGE = SCRATCH / "munge"
READY = ("Running as primary controller", "running in background mode")
_WAITS_IN_VAIN = re.compile(
    "retrying in 1sec up to 60sec|Waiting for gres.conf file|Trying again in 5 seconds"
    "|Sending PersistInit msg|mysql_real_connect failed: (?!1049)"
)
_RETRIES_A_LOOKUP = "attempt number"
_POLL_SECONDS = 0.01
# Waiting is counted in polls that find every thread asleep, so a busy machine changes no verdict.
_IDLE_POLLS_TO_START, _IDLE_POLLS_TO_HANG = 4, 2000
_LIMIT_SECONDS = 60
MS_BIND, _MNT_DETACH = 4096, 2
libc = ctypes.CDLL(None, use_errno=True)


def main(image: Path) -> None:
    with host(image):
        lasting = processes()
        for line in sys.stdin:
            files, commands = json.loads(line)
            with fresh_root(image, "case") as root:
                answer = _hear(root, files, commands)
                end(processes() - lasting)
            print(json.dumps(answer), flush=True)


@contextmanager
def host(image: Path) -> Iterator[None]:
    """Make these namespaces the host ctl1, with munged running and the bridge x0 as its network."""
    if os.getpid() != 1:
        sys.exit("The worker ends every process that it sees, so only a Judge may start it.")
    socket.sethostname(HOST)
    # Name lookups fail unless some address is not a loopback one.
    links = f"link add x0 type bridge\naddress add {ADDRESS}/24 dev x0\nlink set lo up\nlink set x0 up\n"
    run("ip", "-batch", "-", stdin=links)
    mount("tmpfs", SCRATCH, "tmpfs", "mode=755")
    MUNGE.mkdir()
    with fresh_root(image, "munged") as munged_root:
        lay_out(munged_root, {})  # munged puts the host's address into each credential.
        run("chroot", munged_root, "munged", "--force")
        yield


def lay_out(root: Path, files: dict[str, str], other_hosts: str = "") -> None:
    write_files(root, {"/etc/hosts": f"127.0.0.1 localhost\n{ADDRESS} {HOST}\n{other_hosts}"})
    # With no DNS to ask, an unknown name fails at once instead of being retried for ten seconds.
    write_files(root, {"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n"})
    for name, text in files.items():
        inside = os.path.normpath(os.path.join("/etc/slurm", name))
        write_files(root, {inside: text})
        if text.startswith("#!"):
            (root / inside.lstrip("/")).chmod(0o755)


def _hear(root: Path, files: dict[str, str], commands: list[str]) -> tuple[str, str, list[str], float]:
    lay_out(root, files)
    log = root / "slurmctld.out"
    with log.open("w") as output:
        # -v overrides a SlurmctldDebug that would hide the line which says that it runs.
        daemon = subprocess.Popen(
            ["chroot", root, "slurmctld", "-D", "-v"],
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    # Ten thousand nodes take seconds of CPU, which can be minutes on a busy machine.
    outcome = watch(daemon, log, _LIMIT_SECONDS + sum(map(len, files.values())) // 1000)
    spent = _cpu_seconds(daemon.pid) if outcome == "starts" else 0
    outputs = [output_of(root, command) for command in commands] if outcome == "starts" else []
    daemon.kill()
    daemon.wait()
    return outcome, log.read_text(errors="replace"), outputs, spent


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def watch(daemon: subprocess.Popen[bytes], log: Path, seconds: int, signs: Sequence[str] = READY) -> str:
    earlier, idle_polls, deadline = "", 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        if daemon.poll() is not None:
            return "dies"
        text = log.read_text(errors="replace")
        ready = any(line in text for line in signs)
        # Looking at every thread costs more than the start itself, so it waits for a quiet log.
        idle_polls = idle_polls + 1 if text == earlier and _is_asleep(daemon.pid) else 0
        earlier = text
        if idle_polls >= _IDLE_POLLS_TO_START:
            if ready:
                return "starts"
            if _RETRIES_A_LOOKUP in text[-200:]:
                idle_polls = 0
            if _WAITS_IN_VAIN.search(text) or idle_polls >= _IDLE_POLLS_TO_HANG:
                break
    return "hangs"


def _is_asleep(pid: int) -> bool:
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/stat", "rb", buffering=0) as stat:
                if not stat.read(512).rpartition(b")")[2].startswith(b" S"):
                    return False
    except OSError:
        return False
    return True


def output_of(root: Path, command: str) -> str:
    return subprocess.run(
        ["timeout", str(_LIMIT_SECONDS), "chroot", root, "sh", "-c", command],
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    ).stdout


def processes() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def end(processes: set[int]) -> None:
    for pid in sorted(processes):
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


@contextmanager
def fresh_root(image: Path, name: str) -> Iterator[Path]:
    """Mount the image beneath a layer in memory, by system calls: mount(8) costs as much as a case."""
    folder = SCRATCH / name
    folder.mkdir(exist_ok=True)
    mount("tmpfs", folder, "tmpfs", "mode=755")
    root, upper, work = folder / "root", folder / "upper", folder / "work"
    for needed in (root, work, upper / "run/munge"):
        needed.mkdir(parents=True)
    mount("overlay", root, "overlay", f"lowerdir={image},upperdir={upper},workdir={work}")
    mount("proc", root / "proc", "proc")
    mount(str(MUNGE), root / "run/munge", "none", flags=MS_BIND)
    yield root
    libc.umount2(bytes(folder), _MNT_DETACH)


def mount(source: str, target: Path, kind: str, options: str = "", flags: int = 0) -> None:
    if libc.mount(source.encode(), bytes(target), kind.encode(), ctypes.c_ulong(flags), options.encode()):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
