"""What a host had before the first run: how its daemons are started, and what its files say."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._host import processes
from .._host.auth import MUNGE, SLURM_KEYS
from .._host.installation import CONFIGLESS_CACHE, compiled_config_dir
from .._host.installation import current as here
from .._host.services import SERVICES
from .._host.shell import HostError, run
from .._host.storage import storage_facts
from .._host.surroundings import Existing, RunningDaemon, UnitFile
from .._store.files import File, destination, leads_to_fetched
from .._store.store import Store


def survey(store: Store, names: Iterable[str]) -> Existing:
    """`names` are further files of the configuration folder that the inventory describes."""
    require_folder(store)
    units, running, first = _units(), processes.daemons(), store.state.current is None
    local = os.path.exists(here.place(here.slurm_conf)) and not leads_to_fetched(here.slurm_conf)
    daemons = {}
    for name, process in running.items():
        fetches = bool(process.option("--conf-server")) or (
            name != "slurmctld"
            and not local
            and not process.option("-f")
            and os.path.exists(CONFIGLESS_CACHE)
        )
        reads = None
        if first and not fetches:
            built_in = compiled_config_dir(Path(process.program).parent.parent)
            reads = process.option("-f") or process.slurm_conf or (built_in and f"{built_in}/slurm.conf")
        instead = _unless_same(reads, here.slurm_conf)
        daemons[name] = RunningDaemon(process.program, _in_prefix(process.program), fetches, instead)
    storage = storage_facts([here.slurm_conf])[here.slurm_conf]
    return Existing(
        units={name: each for name, (each, _) in units.items() if name != MUNGE.service},
        daemons=daemons,
        key_instead=_unless_same(_key_file(units[MUNGE.service][1]), MUNGE.key)
        if MUNGE.service in units
        else None,
        shared=bool(storage["networked"]) and storage["mount_point"] != "/",
        own_jwks=_has_own_jwks(store),
        essences=essences(_read(names)) if first and local else {},
    )


def _has_own_jwks(store: Store) -> bool:
    path, state = f"{here.config_dir}/{SLURM_KEYS}", store.state
    ours = (*state.leaving, *store.recorded(state.current), *store.recorded(state.staged))
    return here.place(path).exists() and path not in ours


def _in_prefix(program: str) -> bool:
    return program.startswith(f"{os.path.realpath(here.prefix or '/')}/")


def require_folder(store: Store) -> None:
    """Without these checks, a cluster whose files we cannot see would be taken for a new one."""
    for path in (here.config_dir, here.slurm_conf):
        if os.path.islink(path) and not os.path.exists(path) and not leads_to_fetched(path):
            raise HostError(f"{path} leads to {os.path.realpath(path)}, which does not exist. Mount it")
    kept = [
        os.path.dirname(path) for path in store.recorded(store.state.current) if path.endswith("/slurm.conf")
    ]
    if kept and here.config_dir not in kept and store.meta(store.state.current).get("bundle"):
        raise HostError(
            f"earlier runs kept slurm.conf in {min(kept)}, and it cannot move to {here.config_dir}. "
            "Correct slurm_config_dir or slurm_prefix"
        )


def _unless_same(path: str | None, expected: str) -> str | None:
    return path if path and os.path.realpath(path) != os.path.realpath(expected) else None


def _units() -> dict[str, tuple[UnitFile, int]]:
    """Each with its process."""
    asked = "--property=FragmentPath,User,ExecStart,MainPID"
    blocks = run(["systemctl", "show", asked, *(f"{name}.service" for name in SERVICES)]).split("\n\n")
    found = {}
    for name, block in zip(SERVICES, blocks):
        values = dict(line.partition("=")[::2] for line in block.splitlines())
        if values.get("FragmentPath"):
            start = values.get("ExecStart", "").partition("path=")[2].partition(" ")[0]
            unit = UnitFile(values.get("User", ""), _in_prefix(os.path.realpath(start)))
            found[name] = unit, int(values["MainPID"])
    return found


def _key_file(munged: int) -> str | None:
    with suppress(OSError):
        arguments = Path(f"/proc/{munged}/cmdline").read_text(errors="replace").split("\0")
        return processes.Process(0, arguments).option("--key-file")
    return None


def _read(names: Iterable[str]) -> Mapping[str, str]:
    from .._config.folder import CONFIG_FILES, Folder

    folder = Folder(str(here.place(here.config_dir)))
    for name in {*CONFIG_FILES, *names} - {"slurmdbd.conf"}:
        folder.add(name)
    return folder


def essences(files: Mapping[str, str]) -> dict[str, str]:
    """A digest of each file with its Includes, blind to comments and spacing where we know the syntax."""
    from .._config import keys
    from .._config.document import load

    found = {}
    for name, text in files.items():
        content: object = text
        if name in keys.FILES:
            statements = (each for each in load(files, name).statements if each.pairs or each.rest)
            content = [
                [[(pair.key.lower(), pair.value) for pair in each.pairs], each.rest] for each in statements
            ]
        found[name] = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    return found


def is_sample(files: Mapping[str, str]) -> bool:
    """Whether this is a slurm.conf for one machine, as some packages ship, on which no slurmctld has run."""
    from .._config import slurm_conf

    if "localhost" not in files.get("slurm.conf", ""):
        return False
    conf = slurm_conf.read(files)
    state = Path(conf.get("StateSaveLocation", "/var/spool"), "node_state")
    return [each.name for each in conf.controllers] == ["localhost"] and not state.exists()


def includes_of(folder: Path) -> dict[str, str]:
    """The files that a generation's configuration includes, as they are on the host now."""
    from .._config import keys
    from .._config.folder import Folder

    files = Folder(str(here.place(here.config_dir)))
    for name in keys.FILES:
        files.add(name, str(folder / name))
    return {name: text for name, text in files.items() if name not in keys.FILES}


def as_kept(store: Store, files: Mapping[str, File], on_disk: Mapping[str, File]) -> dict[str, File]:
    """The files with the modes and owners that the site gave them, for as long as we ask for no others."""
    asked, recorded = store.meta(store.state.current).get("asked", {}), store.recorded(store.state.current)
    kept = dict(files)
    for path, file in files.items():
        found = on_disk.get(path)
        if path != MUNGE.key and not path.startswith(f"{here.config_dir}/"):
            continue
        if path in asked and asked[path].split(":")[1:] == file.fingerprint.split(":")[1:]:
            _, mode, owner = recorded[path].split(":")
            kept[path] = replace(file, mode=int(mode, 8), owner=owner)
        elif found and path not in recorded and _will_do(found, file):
            kept[path] = replace(file, mode=found.mode, owner=found.owner)
        # Bytes that are not UTF-8, in a comment say, did not survive the way to the control node.
        if found and found.content.decode(errors="replace").encode() == file.content:
            kept[path] = replace(kept[path], content=found.content)
    return kept


def _will_do(found: File, wanted: File) -> bool:
    """A program must stay one, and a secret must be one."""
    return bool(found.mode & 0o100 or not wanted.mode & 0o100) and bool(
        wanted.mode & 0o4 or not found.mode & 0o7
    )


def left_to_controller(root: Path, paths: Iterable[str]) -> set[str]:
    """The files that lie on storage which this host may only read, as when the controller exports it."""
    found = set()
    for path in paths:
        folder = next(each for each in destination(root, path).parents if each.is_dir())
        if path.startswith(f"{here.config_dir}/") and not os.access(folder, os.W_OK):
            found.add(path)
    return found
