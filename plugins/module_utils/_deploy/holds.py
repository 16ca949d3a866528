"""Holding Slurm's packages, so that routine patching cannot upgrade them. The site's own holds stay."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from .._host import packages
from .._host.installation import current as here
from .._host.shell import HostError, attempt, run, wait_for
from .._host.surroundings import Holds
from .._store.files import File, private, put_files, read_files, replace_file
from .._store.formats import Format
from .._store.store import STORE_DIR

_RECORD, _FORMAT = f"{STORE_DIR}/held.json", Format("Remove it")
_DNF_CONF = "/etc/dnf/dnf.conf"
_EXCLUDED = re.compile(r"^excludepkgs[ \t]*=(.*(?:\n[ \t]+\S.*)*)\n?", re.MULTILINE)
_LOCK_SECONDS = 300


def survey(manager: str, present: Mapping[str, str]) -> Holds:
    own = packages.of_slurm(present)
    place, now = here.place(_RECORD), held(manager) if own else set()
    ours = _FORMAT.read(place)["packages"] if place.exists() else ()
    return Holds(sorted(own.keys() - now), sorted(now.intersection(ours)))


def held(manager: str) -> set[str]:
    if manager == "dnf":
        return set(_excluded(_dnf_conf().content.decode()))
    listed = run(["dpkg-query", "--show", "--showformat=${db:Status-Want} ${Package}\n"], timeout=120)
    return set(re.findall(r"^hold (\S+)", listed, re.MULTILINE))


def keep(manager: str, wanted: bool) -> None:
    """Hold all of them, or let go of those that we have held."""
    found = survey(manager, packages.installed(manager))
    if wanted and found.free:
        _note([*found.ours, *found.free])
        mark(manager, found.free, True)
    elif not wanted and found.ours:
        mark(manager, found.ours, False)
        _note([])


def mark(manager: str, names: Collection[str], hold: bool) -> None:
    if manager == "dnf":
        file = _dnf_conf()
        text = with_excluded(file.content.decode(), names, hold)
        put_files(here.root, {_DNF_CONF: File(text.encode(), file.mode, file.owner)})
    elif not wait_for(
        lambda: not attempt(["apt-mark", "hold" if hold else "unhold", *names]).status, _LOCK_SECONDS
    ):
        raise HostError("`apt-mark` fails. Is another program installing packages?")


def with_excluded(conf: str, names: Collection[str], hold: bool) -> str:
    """dnf has holds only through a plugin, so they are exclusions in its main section."""
    patterns = [*(each for each in _excluded(conf) if each not in names), *(names if hold else ())]
    line = f"excludepkgs={','.join(patterns)}\n" if patterns else ""
    before, main, after = _sections(conf)
    return f"{before}[main]\n{line}{_EXCLUDED.sub('', main)}{after}"


def _sections(conf: str) -> tuple[str, str, str]:
    match = re.search(r"^\[main\].*\n?((?:[^\[\n].*\n?|\n)*)", conf, re.MULTILINE)
    return (conf[: match.start()], match[1], conf[match.end() :]) if match else ("", "", conf)


def _excluded(conf: str) -> list[str]:
    return " ".join(_EXCLUDED.findall(_sections(conf)[1])[-1:]).replace(",", " ").split()


def _dnf_conf() -> File:
    return read_files(here.root, [_DNF_CONF]).get(_DNF_CONF, File(b""))


def _note(names: Collection[str]) -> None:
    here.place(STORE_DIR).mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(here.place(_RECORD), private(_FORMAT.dump({"packages": sorted(names)})))
