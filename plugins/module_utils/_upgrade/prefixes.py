"""Pointing a host's units and PATH at another prefix. The old one stays for the jobs that run from it."""

from __future__ import annotations

import re
from dataclasses import replace

from .._host.installation import PROFILE
from .._host.installation import current as here
from .._store.files import UNIT_DIR, File, fingerprints, put_files, read_files
from .._store.store import Store, identity


def repoint(old: str, new: str) -> None:
    """The generation in force follows. Earlier ones are forgotten, since they would start the old Slurm."""
    found = read_files(here.root, here.files_naming_prefix())
    changed = {path: moved(file, old, new) for path, file in found.items()}
    put_files(here.root, {path: file for path, file in changed.items() if file != found[path]})
    here.prefix, store = new, Store()
    if store.state.current is None:
        return

    def follow(path: str, file: File) -> File:
        return moved(file, old, new) if path == PROFILE or path.startswith(UNIT_DIR) else file

    manifest = store.manifest(store.state.current)
    files = {path: follow(path, file) for path, file in store.files(store.state.current).items()}
    for extra in manifest.meta.get("bundle", {}).get("extras", ()):
        extra[1] = follow(extra[0], File.unpack(extra[1])).pack()
    meta = {**manifest.meta, "identity": identity(fingerprints(files), manifest.meta)}
    store.state.current = store.add(files, manifest.origin, meta)
    store.state.history = [store.state.current]
    store.save()


def moved(file: File, old: str, new: str) -> File:
    """A configuration folder within the old prefix stays where it is."""
    pattern = rb"(?<![\w./-])" + re.escape(old.encode()) + rb"(?=/(?:s?bin|lib|lib64)\b|[\s\"':]|$)"
    return replace(file, content=re.sub(pattern, new.encode(), file.content))
