"""The steps of a change that every host takes. Each takes a request and returns plain data.

A host compiles whatever is imported anew for each step, so what only some steps need is imported by them.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .._host import systemd
from .._host.installation import CONFIGLESS_CACHE
from .._host.installation import current as here
from .._host.shell import HostError, wait_for
from .._store.files import (
    MUNGE_KEY,
    PORTS_FILE,
    File,
    account,
    fingerprints,
    label,
    missing_folders,
    put_files,
    read_files,
    replace_file,
    service_of,
)
from .._store.store import Store
from . import configless, daemons
from .daemons import SERVICES, Daemon

Request = Mapping[str, Any]
Reply = dict[str, Any]

_RESERVE_BEYOND_FILES = 512 * 1024
_PROBES: dict[str, Callable[[], bool]] = {
    "munge": daemons.munge_works,
    "slurmd": daemons.slurmd_answers,
    "slurmrestd": lambda: daemons.listens("slurmrestd"),
    "sackd": lambda: os.path.exists(f"{CONFIGLESS_CACHE}/slurm.conf"),
}


def survey(request: Request) -> Reply:
    """Measure the host, and say what it has. Changes nothing."""
    from .._host import processes
    from .._host.installed import available_version
    from .._host.job_survey import job_survey
    from .._host.node import node_facts
    from . import building, found, ports

    try:
        facts = node_facts(request["network"], None, request["tmp_fs"])
    except ValueError as error:
        raise HostError(f"slurm_network: {error}") from None
    if not os.path.isdir("/run/systemd/system"):
        raise HostError("this host does not run systemd, which Slurm's packages need")
    if request["apt_name"] != "slurmd" and not (facts["slurm_installed"]["version"] or here.prefix):
        facts["slurm_installed"]["available_version"] = available_version(package=request["apt_name"])
    store = Store()
    on_disk = store.on_disk(here.slurm_conf, MUNGE_KEY)
    files, units = store.as_asked(on_disk), systemd.units(SERVICES)
    if PORTS_FILE in files and ports.any_closed():
        del files[PORTS_FILE]  # It is not in force, so the host is to take part.
    built = building.record_in(Path(here.prefix)) if here.prefix else None
    wanted = [*request["packages"], *(built["packages"] if built else ())]
    return {
        "facts": facts,
        "survey": {
            **job_survey({**request, "packages": wanted}),
            "build": built,
            "found": found.survey(store, request["names"]),
        },
        "status": {
            "files": files,
            "edited": store.edited(on_disk),
            "identity": store.meta(store.state.current).get("identity", ""),
            "settled": store.state.settled,
            "running": [name for name, unit in units.items() if unit.running],
            "enabled": [name for name, unit in units.items() if unit.enabled],
            "fetched": configless.fetched(),
            "jobs": processes.jobs(),
        },
    }


def foresee(request: Request) -> Reply:
    from .._host import packages

    try:
        packages.plan(request["install"], refresh=False)
    except packages.UpgradeError as error:
        return {"harm": str(error)}
    return {}


def build(request: Request) -> Reply:
    from . import building

    return building.build(request)


def prepare(request: Request) -> Reply:
    """The packages are in. Unpack the build, if one was sent, and measure again."""
    from . import building

    if request["unpack"]:
        building.unpack(Path(building.ARCHIVE), Path(here.prefix), request["unpack"])
    return survey(request)


def stage(request: Request) -> Reply:
    """Store the new files, and keep any that were edited by hand. Slurm sees nothing of it."""
    from .._canary.syntax import check_files, new_scripts
    from .._config.syntax import Pair
    from .._host.programs import check_programs
    from . import found

    files = {path: File.unpack(packed) for path, packed in request["files"].items()}
    programs = [Pair(*pair) for pair in request["programs"]]
    findings = check_programs(programs, "root", request["expected"])
    scripts = new_scripts({path: files[path] for path in request["scripts"]})
    findings += check_files({**read_files(Path("/"), request["foreign_scripts"]), **scripts})
    reply: Reply = {"findings": [finding.as_dict() for finding in findings]}
    if request["dry"]:
        return reply
    if request.get("canary"):
        from .._canary.canary import before_switch

        reply["canary"] = before_switch(request["canary"], files, scripts, request["timeout"])

    store = Store()
    store.free_room()
    state = store.state
    on_disk = store.on_disk(*files, *request["remove"])
    running = store.meta(state.current).get("found", [])
    if state.current is None:
        running = [name for name, unit in systemd.units(SERVICES).items() if unit.running]
    hand_kept = state.current is None and here.slurm_conf in on_disk
    if hand_kept and "slurmctld" not in running:
        hand_kept = not found.is_sample(
            {"slurm.conf": on_disk[here.slurm_conf].content.decode(errors="replace")}
        )
    if store.edited(on_disk) or hand_kept:
        meta = request["meta"] if state.current is None else store.meta(state.current)
        origin = "found" if state.current is None else "edited"
        last = state.history[-1:]
        if not last or store.recorded(last[0]) != fingerprints(on_disk):
            # Edits on top of an unverified change must not become what a restore returns to.
            position = len(state.history) if state.settled else max(len(state.history) - 1, 0)
            state.history.insert(position, reply.setdefault("kept", store.add(on_disk, origin, meta)))
    # Now, and not at the switch, when a host that shares the folder may have overwritten them.
    ours = {*store.recorded(state.current), *state.leaving}
    store.displace({path: file for path, file in on_disk.items() if path not in ours})
    new_meta = dict(request["meta"])
    if running and (state.current or hand_kept or configless.fetched()):
        asked, files = files, found.as_kept(store, files, on_disk)
        new_meta["found"] = running
        new_meta["asked"] = {path: file.fingerprint for path, file in asked.items() if file != files[path]}
    for file in files.values():
        account(file.owner)
    for path, owner, mode in request["folders"]:
        _make_folder(Path(path), owner, mode)
    if token := request.get("token"):
        Path(token).touch()
    state.staged, state.staged_by = store.add(files, request["origin"], new_meta), request["run"]
    store.save()
    if request.get("reserve"):
        store.set_aside(2 * len(json.dumps(request)) + _RESERVE_BEYOND_FILES)
    return reply


def _make_folder(folder: Path, owner: str, mode: int) -> None:
    """A folder that is in use is left as it is: it may be /var/log."""
    ids = account(owner)
    if not folder.is_dir():
        made = missing_folders(folder)
        folder.mkdir(parents=True, exist_ok=True)  # Controllers make their shared one at the same time.
        label(made)
    elif mode != 0o700 or folder.stat().st_uid == ids[0] or set(os.listdir(folder)) - {"lost+found"}:
        return
    os.chown(folder, *ids)
    folder.chmod(mode)


def _make_log(path: str) -> None:
    """For a daemon that runs as SlurmUser, in a folder that a package has given to another account."""
    if path.startswith("/") and "%" not in path and not os.path.lexists(path):
        replace_file(Path(path), File(b"", 0o600, here.user))


def switch(request: Request) -> Reply:
    """Put the staged files in place, and restart what must not wait for the controller."""
    from . import ports

    store = staged_store(request)
    state = store.state
    wanted = store.meta(state.staged)["services"]
    ended = set(store.meta(state.current).get("services", ())) - set(wanted)
    if request["undo"]:  # What ran before we came runs on without us.
        ended -= set(store.meta(state.current).get("found", ()))
    _replace_files(store, request)
    ports.open_wanted()
    for name in {"slurmctld", "slurmdbd"} & request["logs"].keys():
        _make_log(request["logs"][name])

    if state.owed:
        systemd.systemctl("daemon-reload")
    if ended:
        systemd.systemctl("disable", "--now", *sorted(ended))
    if disabled := [name for name, unit in systemd.units(wanted).items() if not unit.enabled]:
        systemd.systemctl("enable", *disabled)
    munge = _daemon(store, "munge", request)
    if "munge" in state.owed or not munge.running:
        restart(store, munge)
    if "slurmd" in wanted and not request["configless"] and not state.marks["awaited"]:
        slurmd = _daemon(store, "slurmd", request)
        if request["early"] or ("slurmd" in state.owed and slurmd.running):
            restart(store, slurmd)
    return {}


def _replace_files(store: Store, request: Request) -> None:
    from . import found

    state = store.state
    assert state.staged is not None
    files = store.files(state.staged)
    on_disk = store.on_disk(*files, *request["remove"])
    changing = {path: file for path, file in files.items() if on_disk.get(path) != file}
    leaving = on_disk.keys() - files.keys()
    # What we overwrote comes back. But the plan counts on Slurm's own files being gone, unless it is an undo.
    displaced = store.displaced(leaving - set(request["remove"]))
    returning = {
        path: file
        for path, file in displaced.items()
        if request["undo"] or not path.startswith(f"{here.config_dir}/")
    }
    store.retire(displaced.keys() - returning.keys())

    rewritten = [
        path
        for path, file in changing.items()
        if path not in on_disk or on_disk[path].content != file.content
    ]
    state.owed = sorted({*state.owed, *filter(None, map(service_of, [*rewritten, *leaving]))})
    state.leaving = sorted(leaving - returning.keys())
    state.marks = daemons.mark(request["logs"])
    theirs = set()
    if "slurmctld" not in store.meta(state.staged)["services"]:
        theirs = found.left_to_controller(store.root, {*changing, *returning, *state.leaving})
    state.marks["awaited"], state.leaving = (
        sorted(theirs & changing.keys()),
        sorted({*state.leaving} - theirs),
    )
    state.settled, state.replaced, state.current = False, state.current, state.staged
    store.save()
    # Daemons run their old scripts until they have reloaded. And one that is yet to go configless will be
    # told to reread its local files once more.
    lingering = {
        path
        for path in state.leaving
        if on_disk[path].mode & 0o100 or (request["configless"] and path.startswith(f"{here.config_dir}/"))
    }
    writing = {path: file for path, file in {**changing, **returning}.items() if path not in theirs}
    put_files(store.root, writing, set(state.leaving) - lingering)
    state.replaced = None
    store.save()


def reload(request: Request) -> Reply:
    """See to it that the host's own daemon runs, answers and has loaded the new files."""
    store = staged_store(request)
    state = store.state
    _await_files(store, request["timeout"])
    for name in set(store.meta(state.current)["services"]) & {"slurmd", "sackd"}:
        daemon = _daemon(store, name, request)
        restarted = name in state.marks.get("restarted", ())
        if name in state.owed or not daemon.running or (request["restart"] and not restarted):
            restart(store, daemon)
        elif name == "slurmd" and request["reload"] and not restarted and not request["fetch"]:
            daemon.reload(reexecutes=request["reexecutes"], requested=request["requested"])
        if request["fetch"]:
            _fetch(store, daemon, request)
    if "slurmrestd" in store.meta(state.current)["services"]:
        daemon = _daemon(store, "slurmrestd", request)  # It reads slurm.conf only when it starts.
        if daemon.name in state.owed or not daemon.running or request["restart"] or request["reload"]:
            restart(store, daemon)
    if request["fetch"]:
        configless.remove_local_files([path for path in state.leaving if not os.access(path, os.X_OK)])
    if not request.get("canary"):
        return {}
    from .._canary.canary import after_switch

    return {"canary": after_switch(request["canary"], request["timeout"])}


def _await_files(store: Store, seconds: float) -> None:
    """Those that the controller writes for a host that may only read them. NFS shows them after a while."""
    awaited, recorded = store.state.marks.get("awaited", ()), store.recorded(store.state.current)

    def stale() -> list[str]:
        seen = read_files(store.root, awaited)
        return [
            path for path in awaited if path not in seen or not recorded[path].startswith(seen[path].digest)
        ]

    if not wait_for(lambda: not stale(), seconds):
        raise HostError(f"{stale()[0]} is read-only here, and is not the file that the controller writes")


def _fetch(store: Store, daemon: Daemon, request: Request) -> None:
    """The controller pushes its files on a reconfigure. A daemon that missed that asks when it starts."""

    def current() -> bool:
        return bool(request["fetch"].items() <= configless.fetched().items())

    if not wait_for(current, 10 if request["requested"] else 0):
        restart(store, daemon)
    elif (
        daemon.name == "slurmd"
        and request["reload"]
        and "slurmd" not in store.state.marks.get("restarted", ())
    ):
        daemon.reload(reexecutes=request["reexecutes"], requested=request["requested"])
    if not wait_for(current, 5):
        raise daemon.failure("has not fetched the new files from the controller")


def settle(request: Request) -> Reply:
    """The cluster is verified, or was never disturbed: close the host's record of the change."""
    from . import ports

    store = staged_store(request)
    put_files(store.root, {}, read_files(store.root, store.state.leaving))
    _await_files(store, request["timeout"])
    ports.close_unwanted()
    store.settle(request["keep"])
    return {"generation": store.state.current}


def staged_store(request: Request) -> Store:
    store = Store()
    if store.state.staged is None or store.state.staged_by != request["run"]:
        raise HostError("another run has staged its own files here")
    return store


def _daemon(store: Store, name: str, request: Request) -> Daemon:
    return Daemon(name, _PROBES[name], store.state.marks, request["timeout"])


def restart(store: Store, daemon: Daemon) -> None:
    daemon.restart()
    store.state.owed = [name for name in store.state.owed if name != daemon.name]
    store.state.marks.setdefault("restarted", []).append(daemon.name)
    store.save()


STEPS: dict[str, Callable[[Request], Reply]] = {
    "survey": survey,
    "foresee": foresee,
    "build": build,
    "prepare": prepare,
    "stage": stage,
    "switch": switch,
    "reload": reload,
    "settle": settle,
}
