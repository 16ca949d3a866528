"""A node's own part: the site's script, and what shows that it has rebooted with its mounts.

The script runs as a service, so that it outlasts the connection and the run that started it.
"""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from .._host import systemd
from .._host.commands import TIMED_OUT
from .._host.installation import current as here
from .._host.logs import tail
from .._host.shell import attempt, run
from .._rules.secrets import quote
from .._store.files import File, private, replace_file
from .._store.formats import Format
from .._store.store import STORE_DIR

UNIT = "slurmwright-maintenance"
_FOLDER = f"{STORE_DIR}/maintenance"
LOG = f"{_FOLDER}/log"
_FORMAT = Format("Remove it")
_RUNNER = """\
cd /
{folder}/script >{folder}/log 2>&1 </dev/null
echo $? >{folder}/status.new
rm {folder}/script
sync {folder}/status.new {folder}/log
mv {folder}/status.new {folder}/status
"""


def boot_id() -> str:
    return here.place("/proc/sys/kernel/random/boot_id").read_text().strip()


def script_runs() -> bool:
    return systemd.unit(UNIT).running


def has_had(token: str, attempt_id: str) -> bool:
    """Whether the script has succeeded here, or was started for this attempt."""
    place = here.place(f"{_FOLDER}/started.json")
    started = _FORMAT.read(place) if place.exists() else {}
    return started.get("token") == token and (started["attempt"] == attempt_id or not script_fault())


def start_script(script: str, token: str, attempt_id: str, node: str) -> None:
    folder = here.place(_FOLDER)
    shutil.rmtree(folder, ignore_errors=True)
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(folder / "script", File(script.encode(), 0o700))
    replace_file(folder / "run", private(_RUNNER.format(folder=shlex.quote(str(folder))).encode()))
    replace_file(folder / "started.json", private(_FORMAT.dump({"token": token, "attempt": attempt_id})))
    told = {"SLURMD_NODENAME": node, "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"}
    options = [f"--setenv={name}={value}" for name, value in {**told, **here.environment()}.items()]
    run(["systemd-run", "--quiet", "--collect", f"--unit={UNIT}", *options, "/bin/sh", str(folder / "run")])


def script_fault() -> str:
    """Of a script that has ended."""
    place = here.place(f"{_FOLDER}/status")
    status = place.read_text().strip() if place.exists() else ""
    if status == "0":
        return ""
    said = [quote(line.strip()) for line in tail(str(here.place(LOG)), 4096).splitlines() if line.strip()]
    ended = f"exited with {status}" if status else "was interrupted"
    return f"the script {ended}: {' | '.join(said[-3:]) or 'it printed nothing'} (see {LOG} there)"


def lasting_mounts() -> list[str]:
    """Those that are there now, and that /etc/fstab says a boot brings back."""
    wanted = {row[1] for row in _rows(here.place("/etc/fstab")) if "noauto" not in row[3].split(",")}
    return sorted(wanted & _mounted())


def mount_faults(paths: Iterable[str]) -> list[str]:
    """To look at a path also wakes an automount."""
    statuses = {path: attempt(["stat", "-f", f"{path}/."], timeout=10).status for path in paths}
    mounted = _mounted()
    return [
        f"{path} {'hangs' if status == TIMED_OUT else 'is not mounted'}"
        for path, status in statuses.items()
        if status or _resolved(path) not in mounted
    ]


def _resolved(path: str) -> str:
    return str("/" / here.place(path).resolve().relative_to(here.root.resolve()))


def _mounted() -> set[str]:
    return {row[1] for row in _rows(here.place("/proc/self/mounts")) if row[2] != "autofs"}


def _rows(place: Path) -> list[list[str]]:
    lines = place.read_text(errors="replace").splitlines() if place.exists() else ()
    rows = [[*row, "defaults"] for row in map(str.split, lines) if row[2:] and not row[0].startswith("#")]
    for row in rows:
        row[1] = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), row[1]).rstrip("/") or "/"
    return rows
