"""Storing a host's new files beside the old ones. Slurm sees nothing of it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._canary.syntax import check_scripts, new_scripts
from .._config.syntax import Pair
from .._deploy import configless, found
from .._findings import Finding
from .._host import systemd
from .._host.installation import current as here
from .._host.programs import check_programs
from .._host.services import SERVICES
from .._store import history
from .._store.files import File, account, fingerprints, label, missing_folders, read_files
from .._store.history import Entry
from .._store.store import Store
from .step import Context, Step

if TYPE_CHECKING:
    from .._canary.canary import Baseline, Canary

_RESERVE_BEYOND_FILES = 512 * 1024


@dataclass
class Staged:
    findings: list[Finding]
    canary: Baseline | None = None
    kept: bool = False
    """Whether files that no run wrote have become a generation."""


@dataclass(frozen=True)
class Stage(Step[Staged]):
    """A dry run only checks the programs and scripts."""

    title, doing = "Stage the files", "staging the new files"

    files: Mapping[str, File]
    expected: Sequence[str]
    """The paths of all the host's files, of which a dry run sends only the scripts."""
    remove: Sequence[str]
    folders: Sequence[tuple[str, str, int]]
    origin: str
    meta: Mapping[str, Any]
    programs: Sequence[Pair] = ()
    scripts: Sequence[str] = ()
    foreign_scripts: Sequence[str] = ()
    """Those that the files newly name, and that are the site's to install."""
    reserve: bool = False
    """Whether to set room aside for the way back."""
    token: str = ""
    """A mark to leave in StateSaveLocation for the other controllers."""
    canary: Canary | None = None
    entry: Entry | None = None
    """For a controller's history, in case the run never gets to say how it has ended."""
    served: Mapping[str, File] = field(default_factory=dict)
    """The scripts that the host is to get from the controller, which are only tried."""
    only_tries: bool = False

    def run(self, context: Context) -> Staged:
        scripts = new_scripts({**{path: self.files[path] for path in self.scripts}, **self.served})
        reply = Staged(check_programs(list(self.programs), "root", [*self.expected, *self.served]))
        reply.findings += check_scripts({**read_files(here.root, self.foreign_scripts), **scripts})
        if context.dry:
            return reply
        if self.canary:
            reply.canary = self.canary.before_switch({**self.files, **self.served}, scripts, context.timeout)
        if self.only_tries:
            return reply

        store = Store()
        store.free_room()
        state, on_disk = store.state, store.on_disk(*self.files, *self.remove)
        running = store.meta(state.current).get("found", [])
        if state.current is None:
            running = [name for name, unit in systemd.units(SERVICES).items() if unit.running]
        hand_kept = state.current is None and here.slurm_conf in on_disk
        if hand_kept and "slurmctld" not in running:
            text = on_disk[here.slurm_conf].content.decode(errors="replace")
            hand_kept = not found.is_sample({"slurm.conf": text})
        reply.kept = bool(store.edited(on_disk) or hand_kept) and self._keep(store, on_disk)
        # Now, and not at the switch, when a host that shares the folder may have overwritten them.
        ours = {*store.recorded(state.current), *state.leaving}
        store.displace({path: file for path, file in on_disk.items() if path not in ours})
        files, meta = self.files, dict(self.meta)
        if running and (state.current or hand_kept or configless.fetched()):
            files = found.as_kept(store, self.files, on_disk)
            meta["found"] = running
            meta["asked"] = {
                path: file.fingerprint for path, file in self.files.items() if file != files[path]
            }
        for file in files.values():
            account(file.owner)
        for path, owner, mode in self.folders:
            make_folder(Path(path), owner, mode)
        if self.token:
            Path(self.token).touch()
        state.staged, state.staged_by = store.add(files, self.origin, meta), context.run
        store.save()
        if self.entry:
            history.write(store, self.entry)
        if self.reserve:
            size = len(json.dumps(meta)) + sum(len(file.content) for file in files.values())
            store.set_aside(3 * size + _RESERVE_BEYOND_FILES)
        return reply

    def _keep(self, store: Store, on_disk: Mapping[str, File]) -> bool:
        state = store.state
        if state.history and store.recorded(state.history[-1]) == fingerprints(on_disk):
            return False
        origin, meta = (
            ("found", self.meta) if state.current is None else ("edited", store.meta(state.current))
        )
        meta = {key: value for key, value in meta.items() if key != "was"}
        # Edits on top of an unverified change must not become what a restore returns to.
        position = len(state.history) if state.settled else max(len(state.history) - 1, 0)
        state.history.insert(position, store.add(on_disk, origin, meta))
        return True


def make_folder(folder: Path, owner: str, mode: int) -> None:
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
