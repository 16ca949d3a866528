"""Where the control node and its per-host workers leave things for each other during one run.

Ansible's variables would carry a whole cluster's files to every host's task. Here a worker reads only
its own order. The folder lies in Ansible's private temporary folder, which is removed when the run ends.
"""

from __future__ import annotations

import json
import os
import pickle
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote


class Mailbox:
    def __init__(self, temporary_folder: str, name: str = "slurmwright") -> None:
        self._folder = Path(temporary_folder, name)

    def reset(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._folder.mkdir(mode=0o700)

    def save(self, state: object) -> None:
        (self._folder / "state").write_bytes(pickle.dumps(state))

    def load(self) -> Any:
        return pickle.loads((self._folder / "state").read_bytes())

    def post(self, step: str, requests: Mapping[str, Mapping[str, Any]], common: Mapping[str, Any]) -> None:
        """Order hosts to take a step. A request that hosts share is stored once."""
        (self._folder / step).mkdir(exist_ok=True)
        stored: dict[int, Path] = {}
        for host, request in requests.items():
            place = self._place(step, host, "order")
            if id(request) in stored:
                place.symlink_to(stored[id(request)].name)
            else:
                stored[id(request)] = place
                place.write_text(json.dumps({**common, **request}))
        self._write(self._folder / step / "hosts", [*self.hosts(step), *requests])

    def hosts(self, step: str) -> list[str]:
        """Those that have an order for this step, in the order in which they are to take it."""
        place = self._folder / step / "hosts"
        return list(json.loads(place.read_bytes())) if place.exists() else []

    def order(self, step: str, host: str) -> dict[str, Any]:
        return dict(json.loads(self._place(step, host, "order").read_bytes()))

    def answer(self, step: str, host: str, reply: Mapping[str, Any]) -> None:
        self._write(self._place(step, host, "reply"), reply)

    def collect(self, step: str) -> dict[str, dict[str, Any]]:
        """Take the replies to a step. A host whose task never ran has failed."""
        replies = {}
        for host in self.hosts(step):
            place = self._place(step, host, "reply")
            silent = {"error": "Ansible could not run its task; see the output above"}
            replies[host] = json.loads(place.read_bytes()) if place.exists() else silent
        if (self._folder / step).exists():
            shutil.rmtree(self._folder / step)
        return replies

    def _place(self, step: str, host: str, kind: str) -> Path:
        return self._folder / step / f"{quote(host, safe='')}.{kind}"

    @staticmethod
    def _write(place: Path, data: object) -> None:
        partial = place.with_name(f"{place.name}.partial")
        partial.write_text(json.dumps(data))
        os.replace(partial, place)
