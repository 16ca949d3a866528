"""Keeping a host's firewall in step with its list of ports. Only what we opened is ever closed."""

from __future__ import annotations

import json
from collections.abc import Iterable

from .._host import firewall
from .._host.address import address_facts
from .._host.firewall import Firewall, Opening
from .._host.installation import current as here
from .._store.files import PORTS_FILE, private, replace_file
from .._store.formats import Format
from .._store.store import STORE_DIR

FORMAT = Format("Remove it")
_OPENED = f"{STORE_DIR}/opened.json"


def _wanted() -> tuple[set[Opening], str | None]:
    """The openings, and the interface that they are for."""
    if not here.place(PORTS_FILE).exists():
        return set(), None
    try:
        listed = json.loads(here.place(PORTS_FILE).read_bytes())
        wanted = {Opening(ports, source) for ports in listed["ports"] for source in listed["sources"] or [""]}
        return wanted, address_facts(listed["network"])["interface"]
    except (ValueError, LookupError, TypeError):
        return set(), None  # It was edited by hand, which the run reports and mends.


def _opened() -> set[tuple[str, Opening]]:
    opened = FORMAT.read(here.place(_OPENED))["opened"] if here.place(_OPENED).exists() else ()
    return {(name, Opening(*each)) for name, each in opened}


def _note(opened: Iterable[tuple[str, Opening]]) -> None:
    replace_file(here.place(_OPENED), private(FORMAT.dump({"opened": sorted(opened)})))


def _closed() -> list[tuple[Firewall, Opening]]:
    wanted, interface = _wanted()
    going = {opening for _, opening in _opened() if opening not in wanted} if wanted else set()
    closed = []
    for each, needed in firewall.needed(wanted, interface) if wanted else ():
        found = each.openings()
        closed += [(each, opening) for opening in needed if not firewall.is_open(opening, found, going)]
    return closed


def any_closed() -> bool:
    return bool(_closed())


def open_wanted() -> None:
    if closed := _closed():
        _note({*_opened(), *((each.name, opening) for each, opening in closed)})
    for each, opening in closed:
        each.open(opening)


def unwanted() -> set[tuple[str, Opening]]:
    opened = _opened()
    return {(name, opening) for name, opening in opened if opening not in _wanted()[0]}


def close_unwanted() -> None:
    """Call this only once the change is over, since daemons use their old ports until then."""
    opened = _opened()
    for name, opening in sorted(unwanted()):
        if each := firewall.named(name):
            each.close(opening, [own for other, own in opened if other == name])
            opened.remove((name, opening))
            _note(opened)
