"""The inside of a SiteJudge: one controller with its database, and four nodes with networks of their own."""

from __future__ import annotations

import json
import os
import re
import shutil
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from .images import USER_ID
from .judge_worker import (
    ENVIRONMENT,
    MS_BIND,
    MUNGE,
    READY,
    end,
    fresh_root,
    host,
    lay_out,
    libc,
    mount,
    output_of,
    processes,
    watch,
)
from .system import run

_NODES = {f"n{number}": f"10.77.0.2{number}" for number in (1, 2, 3, 4)}
_DEVICES = {
    "null": 3,
    "zero": 5,
    "random": 8,
    "urandom": 9,
    **{f"nvidia{number}": 3 for number in range(8)},
    **{f"nvidia-caps/nvidia-cap{number}": 3 for number in (12, 13, 21, 22)},
}
_DATABASE = "slurm_acct_db"
_SQL = f"""CREATE DATABASE {_DATABASE}; CREATE USER slurm@localhost IDENTIFIED BY 'lab';
GRANT ALL ON *.* TO slurm@localhost;"""
# A partition that is closed, or kept for some, on purpose.
_NOT_FOR_ALL = re.compile(
    r" State=(?!UP)|MinNodes=(?![01] )"
    "|DenyQos|DenyAccounts|RootOnly=YES|ReqResv=YES|(?:AllowGroups|AllowAccounts|AllowQos|AllocNodes)=(?!ALL)"
)
_START_SECONDS, _REGISTER_SECONDS, _JOB_SECONDS = 60, 10, 8
_MS_RDONLY, _CLONE_NEWNS, _CLONE_NEWUTS = 1, 0x20000, 0x4000000


class _Objection(Exception):
    """Its arguments are those of a SiteVerdict."""


def main(image: Path) -> None:
    with host(image), ExitStack() as stack:
        for node, address in _NODES.items():
            outside = f"netns add {node}\nlink add {node} type veth peer eth0 netns {node}\n"
            run("ip", "-batch", "-", stdin=f"{outside}link set {node} master x0 up\n")
            inside = f"address add {address}/24 dev eth0\nlink set lo up\nlink set eth0 up\n"
            run("ip", "-netns", node, "-batch", "-", stdin=inside)
        database = cache(lambda: _serve_sql(stack.enter_context(fresh_root(image, "sql"))))
        for line in sys.stdin:
            files, nodes, commands = json.loads(line)
            if "slurmdbd.conf" in files:
                _create(database(), files["slurmdbd.conf"])
            lasting = processes()
            with fresh_root(image, "case") as root:
                try:
                    answer: tuple[str, ...] = ("runs", "", _hear(root, files, nodes, commands))
                except _Objection as objection:
                    answer = objection.args
                # A slurmstepd that is ended leaves its task behind.
                while left := processes() - lasting:
                    end(left)
            print(json.dumps(answer), flush=True)


def _serve_sql(root: Path) -> Path:
    _equip(root, {})
    options = "--user=mysql --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0"
    script = f"""install -d -o mysql /run/mysqld; mariadbd {options} >/dev/null 2>&1 &
        for try in $(seq 100); do mariadb -e "{_SQL}" 2>/dev/null && exit; sleep 0.3; done; exit 1"""
    run("chroot", root, "sh", "-c", script)
    return root


def _create(root: Path, conf: str) -> None:
    """With Debian's libmariadb, slurmdbd dies after creating a database itself, whatever its name."""
    for name in set(re.findall(r"(?im)^\s*StorageLoc\s*=\s*([a-z_]\w*)\s*$", conf)) - {_DATABASE}:
        run("chroot", root, "mariadb", "-e", f"CREATE DATABASE IF NOT EXISTS `{name}`")


def _equip(root: Path, files: dict[str, str]) -> None:
    lay_out(root, files, "".join(f"{address} {node}\n" for node, address in _NODES.items()))
    mount("sysfs", root / "sys", "sysfs", flags=_MS_RDONLY)
    mount("tmpfs", root / "dev", "tmpfs", "mode=755")
    for folder in ("nvidia-caps", "shm"):
        (root / "dev" / folder).mkdir()
    for name, minor in _DEVICES.items():
        os.mknod(root / "dev" / name, stat.S_IFCHR, os.makedev(1, minor))
        (root / "dev" / name).chmod(0o666)


def _hear(root: Path, files: dict[str, str], nodes: list[str], commands: list[str]) -> str:
    _equip(root, files)
    if "slurmdbd.conf" in files:
        # The owner is no matter of the text, so the file gets the one that it asks for.
        named = re.findall(r"(?im)^\s*SlurmUser\s*=\s*\"?slurm\b", files["slurmdbd.conf"])
        owner = (root / "var/spool/slurmctld").stat().st_uid if named else 0
        shutil.chown(root / "etc/slurm/slurmdbd.conf", owner)
        (root / "etc/slurm/slurmdbd.conf").chmod(0o600)
        _await(root, _start(root, "slurmdbd"), "slurmdbd", [" started"])
        # What the database holds is no matter of the text either, so it gets each QOS that is named.
        if qos := ",".join(re.findall(r'(?i)qos\s*=\s*"?([\w,]+)', files["slurm.conf"])):
            output_of(root, f"sacctmgr --immediate add qos {qos}")
    controller = _start(root, "slurmctld")
    _await(root, controller, "slurmctld", list(READY))
    daemons = {node: _start(root, "slurmd", node) for node in nodes}
    for node, daemon in daemons.items():
        _await(root, daemon, f"slurmd.{node}", ["slurmd started on"])
    try:
        if nodes:
            _submit(root, _registered(root, nodes), 0 if "slurmdbd.conf" in files else USER_ID)
        elif "slurmdbd.conf" in files:
            _await_answer(root, controller)
    finally:
        if controller.poll() is not None:
            raise _Objection("dies", "slurmctld", _logs(root, "slurmctld"))
    outputs = [output_of(root, command) for command in commands]
    return "".join((_logs(root, "*"), *outputs))


def _logs(root: Path, name: str) -> str:
    return "".join(path.read_text(errors="replace") for path in sorted(root.glob(f"{name}.out")))


def _start(root: Path, program: str, node: str = "") -> subprocess.Popen[bytes]:
    def enter() -> None:
        if node:
            with open(f"/run/netns/{node}", "rb") as network:
                if libc.setns(network.fileno(), 0) or libc.unshare(_CLONE_NEWNS | _CLONE_NEWUTS):
                    raise OSError(f"Cannot enter {node}.")
            socket.sethostname(node)
            for folder in ("run", "var/spool", "var/lib/slurm"):
                mount("tmpfs", root / folder, "tmpfs", "mode=755")
            (root / "run/munge").mkdir()
            mount(str(MUNGE), root / "run/munge", "none", flags=MS_BIND)
        os.chroot(root)
        os.chdir("/")

    with (root / f"{program}{node and '.'}{node}.out").open("w") as log:
        # -v overrides a level of logging that would hide the line which says that it runs.
        return subprocess.Popen(
            ["prlimit", "--nofile=1024", program, "-D", "-v", *(("-N", node) if node else ())],
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=enter,
        )


def _await(root: Path, daemon: subprocess.Popen[bytes], name: str, signs: list[str]) -> None:
    if watch(daemon, root / f"{name}.out", _START_SECONDS, signs) != "starts":
        raise _Objection("dies", name.partition(".")[0], _logs(root, name))


def _await_answer(root: Path, controller: subprocess.Popen[bytes]) -> None:
    """slurmctld says that it runs, then waits for slurmdbd, and may still exit before it answers."""
    deadline = time.monotonic() + _REGISTER_SECONDS
    while controller.poll() is None and time.monotonic() < deadline:
        if " is UP" in output_of(root, "scontrol ping"):
            return
        time.sleep(0.2)


def _registered(root: Path, nodes: list[str]) -> set[str]:
    """Wait for the nodes, and return the partitions in which one of them is idle."""
    deadline = time.monotonic() + _REGISTER_SECONDS
    while True:
        table = output_of(root, "sinfo --all --Node --noheader --format '%N|%R|%T|%E'")
        rows = [row for line in table.splitlines() if (row := line.split("|"))[0] in nodes]
        if any(row[2].startswith("inval") for row in rows):
            raise _Objection("fails", "slurmd", f"{_logs(root, 'slurm*')}{table}")
        if not any(row[2].startswith("unknown") or row[2] == "idle*" for row in rows):
            return {row[1] for row in rows if row[2] == "idle"}
        if time.monotonic() > deadline:
            raise _Objection("fails", "slurmd", f"{_logs(root, 'slurm*')}{table}")
        time.sleep(0.05)


def _submit(root: Path, partitions: set[str], user: int) -> None:
    for line in output_of(root, "scontrol --all --oneliner show partitions").splitlines():
        name = line.partition(" ")[0].removeprefix("PartitionName=")
        if name in partitions and not _NOT_FOR_ALL.search(line):
            job = [
                "timeout",
                "--signal=KILL",
                str(_JOB_SECONDS),
                "srun",
                f"--partition={name}",
                "echo",
                "ran",
            ]
            if "require_timelimit" in (root / "etc/slurm/slurm.conf").read_text():
                job.insert(job.index("echo"), "--time=1")
            with (root / "job.out").open("w") as log:
                subprocess.run(
                    ["chroot", f"--userspec={user}:{user}", root, *job],
                    env=ENVIRONMENT,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    check=False,
                )
            if "ran" not in _logs(root, "job").splitlines():
                queue = output_of(root, "squeue --all --noheader --format 'error: %T %r'")
                raise _Objection("fails", "job", f"{_logs(root, 'slurm*')}{_logs(root, 'job')}{queue}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
