"""Where the control node and its per-host workers leave things for each other during one run.

Ansible's variables would carry a whole cluster's files to every host's task. Here a worker reads only
its own order. The folder lies in Ansible's private temporary folder, which is removed when the run ends.

Orders and replies hold keys and passwords, and a run may be killed. So all is sealed with a key that exists
only in the memory of ansible-playbook and of the workers that it forks.
"""

from __future__ import annotations

import hashlib
import json
import multiprocessing
import os
import pickle
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_WORTH_A_FILE = 4096
"""Characters from which a value that several orders have is stored apart from them."""


class Mailbox:
    def __init__(self, temporary_folder: str, name: str = "slurmwright") -> None:
        self._folder = Path(temporary_folder, name)

    def reset(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._folder.mkdir(mode=0o700)

    def save(self, state: object) -> None:
        (self._folder / "state").write_bytes(_seal(pickle.dumps(state)))

    def load(self) -> Any:
        return pickle.loads(_unseal((self._folder / "state").read_bytes()))

    def post(self, step: str, requests: Mapping[str, Mapping[str, Any]], common: Mapping[str, Any]) -> None:
        """Order hosts to take a step. A request, or a large value, that hosts share is stored once."""
        (self._folder / step).mkdir(exist_ok=True)
        earlier = self.hosts(step)
        distinct = {id(request): request for request in requests.values()}
        apart = self._store_apart(step, distinct.values(), len(earlier))
        stored: dict[int, str] = {}
        for host, request in requests.items():
            place = self._place(step, host, "order")
            if id(request) in stored:
                os.symlink(stored[id(request)], place)
            else:
                stored[id(request)] = os.path.basename(place)
                files = {key: apart[id(value)] for key, value in request.items() if id(value) in apart}
                _write(place, [{**common, **request, **dict.fromkeys(files)}, files])
        _write(f"{self._folder}/{step}/hosts", [*earlier, *requests])

    def _store_apart(self, step: str, requests: Iterable[Mapping[str, Any]], batch: int) -> dict[int, str]:
        values = [value for request in requests for value in request.values()]
        uses, places = Counter(map(id, values)), {}
        for value in values:
            if uses.pop(id(value), 0) > 1 and len(json.dumps(value)) > _WORTH_A_FILE:
                places[id(value)] = self._place(step, f"{batch}-{id(value)}", "value")
                _write(places[id(value)], value)
        return places

    def hosts(self, step: str) -> list[str]:
        """Those that have an order for this step, in the order in which they are to take it."""
        place = f"{self._folder}/{step}/hosts"
        return list(_read(place)) if os.path.exists(place) else []

    def has_order(self, step: str, host: str) -> bool:
        return os.path.exists(self._place(step, host, "order"))

    def order(self, step: str, host: str) -> dict[str, Any]:
        order, files = _read(self._place(step, host, "order"))
        return {**order, **{key: _read(place) for key, place in files.items()}}

    def answer(self, step: str, host: str, reply: Mapping[str, Any]) -> None:
        place = self._place(step, host, "reply")
        _write(f"{place}.partial", reply)
        os.replace(f"{place}.partial", place)

    def note_lock_lost(self, controller: str, words: str) -> None:
        _write(self._place(".", controller, "lost"), words)

    def lock_lost(self, controllers: Iterable[str]) -> str:
        """The words of a controller on which the run has been found to have no lock, or nothing."""
        places = (self._place(".", each, "lost") for each in controllers)
        return next((_read(place) for place in places if os.path.exists(place)), "")

    def collect(self, step: str) -> dict[str, dict[str, Any]]:
        """Take the replies to a step. A host whose task never ran has failed.

        What replies have alike is one object, and so is not to be changed.
        """
        replies = {}
        seen: dict[object, Any] = {}
        for host in self.hosts(step):
            try:
                replies[host] = dict(_once(_read(self._place(step, host, "reply")), seen))
            except FileNotFoundError:
                replies[host] = {"error": "Ansible could not run its task; see the output above"}
        if (self._folder / step).exists():
            shutil.rmtree(self._folder / step)
        return replies

    def _place(self, step: str, host: str, kind: str) -> str:
        return f"{self._folder}/{step}/{quote(host, safe='')}.{kind}"


def _once(value: Any, seen: dict[object, Any]) -> Any:
    """An equal value from `seen`. Most of what 10,000 hosts say is alike, and every step saves it again."""
    if isinstance(value, dict):
        value = {seen.setdefault(key, key): _once(each, seen) for key, each in value.items()}
        return seen.setdefault((*value, *map(id, value.values())), value)
    return seen.setdefault(value if isinstance(value, str) else (repr(value),), value)


def _read(place: str) -> Any:
    with open(place, "rb") as file:
        return json.loads(_unseal(file.read()))


def _write(place: str, data: object) -> None:
    with open(place, "wb") as file:
        file.write(_seal(json.dumps(data).encode()))


def _seal(plain: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher().encrypt(nonce, plain, None)


def _unseal(sealed: bytes) -> bytes:
    return _cipher().decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)


@cache
def _cipher() -> AESGCM:
    """Python draws the `authkey` at random for each main process, and its children inherit it."""
    return AESGCM(hashlib.sha256(b"slurmwright" + multiprocessing.current_process().authkey).digest())
