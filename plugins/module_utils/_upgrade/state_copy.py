"""A copy of the saved state within its own folder, taken while slurmctld is stopped."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .._slurm.saved_state import SavedState

_COPY = ".slurmwright-before-upgrade"


def take(state: SavedState) -> None:
    drop(state)
    with state.as_owner():
        (state.folder / _COPY).mkdir(mode=0o700)
        _transfer(state.folder, state.folder / _COPY)
    os.sync()


def put_back(state: SavedState) -> None:
    """It may be repeated."""
    with state.as_owner():
        if (state.folder / _COPY).is_dir():
            for each in _parts(state.folder):
                shutil.rmtree(each) if each.is_dir() else each.unlink()
            _transfer(state.folder / _COPY, state.folder)


def drop(state: SavedState) -> None:
    with state.as_owner():
        shutil.rmtree(state.folder / _COPY, ignore_errors=True)


def _parts(folder: Path) -> list[Path]:
    """The folder may be /var/spool, where others keep folders too."""
    return [each for each in folder.iterdir() if each.is_file() or each.match("hash.?")]


def _transfer(source: Path, target: Path) -> None:
    """A job's script and environment are never rewritten, so links will do for those."""
    for each in _parts(source):
        if each.is_dir():
            shutil.copytree(each, target / each.name, copy_function=os.link)
        else:
            shutil.copy2(each, target / each.name)
