"""Preparing the saved state of a stopped slurmctld for another folder, name or database."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path


def forget_id(state: Path) -> None:
    """From 24.11 a cluster makes up an ID, and dies if slurmdbd has another. Without one it takes that."""
    with suppress(FileNotFoundError):
        name, separator, _ = (state / "clustername").read_bytes().partition(b"|")
        if separator:
            os.truncate(state / "clustername", len(name))


def forget_usage(state: Path) -> None:
    """It is kept by another database's IDs, so others would be charged with it. 24.11 can die of it too."""
    for name in ("assoc_usage", "assoc_usage.old", "qos_usage", "qos_usage.old"):
        with suppress(FileNotFoundError):
            (state / name).replace(state / f"{name}.before")


def carry_state(old: Path, new: Path, rename: str) -> None:
    """Let a stopped slurmctld find its queue and its drained nodes in a new place, or under a new name."""

    def saved(folder: Path) -> float:
        return (folder / "job_state").stat().st_mtime if (folder / "job_state").exists() else 0

    def name(folder: Path) -> str:
        with suppress(FileNotFoundError):
            return (folder / "clustername").read_text(errors="replace").strip().partition("|")[0]
        return ""

    if saved(old) > saved(new) and name(new) in ("", name(old)):
        # job_state goes last, so that a copy that was cut short is made again.
        for source in sorted(old.iterdir(), key=lambda path: path.name == "job_state"):
            if source.name.startswith("hash.") and source.is_dir():
                shutil.copytree(source, new / source.name, symlinks=True, dirs_exist_ok=True)
            elif source.is_file():
                shutil.copy2(source, new / source.name)
        owner = new.stat()
        for path in new.rglob("*"):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    if rename and name(new) not in ("", rename.lower()):
        (new / "clustername").replace(new / "clustername.before")
