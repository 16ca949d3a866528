"""The results of one task on many hosts, as a few lines. The callback `summary` prints them."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from ._describe.faults import hostlist

_FIRST_PROGRESS = 30
_STATUSES = ("ok", "changed", "failed, ignored", "failed", "unreachable")


class Tally:
    def __init__(self, title: str, *, quiet: bool = False) -> None:
        """A `quiet` task speaks for itself, unless it fails."""
        self._title, self._quiet = title, quiet
        self._began, self._next_progress = time.monotonic(), float(_FIRST_PROGRESS)
        self._hosts: dict[tuple[str, str], list[str]] = {}
        self.running: set[str] = set()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def add(self, own: str, host: str, status: str, result: Mapping[str, Any], action: str) -> None:
        """`host` is the one that the task of `own` was delegated to. Without a `status` it was skipped."""
        self.running.discard(own)
        if status != "ok":
            said = _cause(result)
        else:
            said = _shown(result) if action.rpartition(".")[2] == "debug" else ""
            status = "failed" if result.get("step_failed") else "changed" if result.get("changed") else status
        if status and not (self._quiet and status in ("ok", "changed")):
            self._hosts.setdefault((status, said), []).append(host)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each with the worst status that it tells of."""
        groups = sorted(self._hosts.items(), key=lambda each: _STATUSES.index(each[0][0]))
        if plain := [(status, hosts) for (status, said), hosts in groups if not said]:
            parts = "; ".join(f"{status} on {hostlist(hosts)}" for status, hosts in plain)
            yield f"{self._title}: {parts}", plain[-1][0]
        for (status, said), hosts in groups:
            if said:
                yield f"{self._title}: {status} on {hostlist(hosts)}: {said}", status

    def is_overdue(self) -> bool:
        overdue = bool(self.running) and self.seconds >= self._next_progress
        self._next_progress = 2 * self.seconds if overdue else self._next_progress
        return overdue

    def progress(self) -> str:
        done = sum(map(len, self._hosts.values()))
        return f"{self._title}: {done} done after {self.seconds:.0f} s, waiting for {hostlist(self.running)}"


def recap(counts: Mapping[str, Mapping[str, int]]) -> str:
    """Each host under the worst that happened to it."""
    words = {"unreachable": "unreachable", "failures": "failed", "changed": "changed"}
    hosts: dict[str, list[str]] = {word: [] for word in (*words.values(), "unchanged")}
    for host, own in counts.items():
        hosts[next((word for key, word in words.items() if own[key]), "unchanged")].append(host)
    return f"Hosts: {'; '.join(f'{word} {hostlist(own)}' for word, own in hosts.items() if own) or 'none'}"


def _items(result: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [each for each in result.get("results") or () if isinstance(each, Mapping)]


def _cause(result: Mapping[str, Any]) -> str:
    if failed := [each for each in _items(result) if each.get("failed")]:
        return " | ".join(dict.fromkeys(map(_cause, failed)))
    texts = (str(result.get(key) or "").strip() for key in ("censored", "msg", "stderr", "module_stderr"))
    return " ".join(filter(None, texts))


def _shown(result: Mapping[str, Any]) -> str:
    if items := _items(result):
        return " | ".join(_shown(each) for each in items if not each.get("skipped"))
    own = {
        key: value
        for key, value in result.items()
        if not key.startswith("_") and key not in ("changed", "failed")
    }
    shown = own.get("msg", own)
    return shown if isinstance(shown, str) else json.dumps(shown, default=str)
