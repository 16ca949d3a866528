# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: _turn
short_description: Private. Say what the next task or play of a workflow is to be
version_added: 0.3.0
description:
  - The collection's playbooks call this. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  _terms:
    description: The turn of the task that asks, or none to look ahead. For a file, the batch before.
  want:
    description:
      - A task's keywords, the hosts of a play of steps or of the report, a file of tasks, or a strategy.
    choices: [task, early, focus, lead, file, strategy]
    default: task
"""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import _ansible
from ..plugin_utils._engine import process
from ..plugin_utils._engine.output import show_notes
from ..plugin_utils._engine.process import session
from ..plugin_utils._engine.session import no_turn

_TASKS = Path(__file__).parents[2] / "roles/slurm/tasks"
_NOBODY = ["!all"]


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, want: str = "task") -> list[Any]:
        turn, host = "".join(map(str, terms)), str(variables.get("inventory_hostname", ""))
        if want == "strategy":
            return [_ansible.linear_strategy()]
        try:
            if want in ("early", "focus"):
                return [session.focus(want == "early") or _NOBODY]
            if want == "lead":
                return [[session.lead()]]
            if want == "file":
                return [_file_of_tasks(*session.batch(int(turn)))]
            found = session.turn(turn, host)
        except process.Gone:
            found = no_turn(host)
        show_notes(found.notes)
        import_module(found.source)
        others = {
            "early": _NOBODY,
            "focus": _NOBODY,
            "lead": ["localhost", "all"],
            "file": str(_TASKS / "step.yml"),
        }
        return [others.get(want, found._replace(notes=())._asdict())]


def _file_of_tasks(number: int, size: int) -> str:
    """So many steps, and then the task that includes more."""
    tasks = [
        {"import_tasks": str(_TASKS / "step.yml"), "vars": {"__slurm_turn": f"{number}-{index}"}}
        for index in range(size)
    ]
    tasks.append({"import_tasks": str(_TASKS / "more.yml"), "vars": {"__slurm_batch": str(number)}})
    place = Path(_ansible.temporary_folder(), f"steps-{number}-{size}.yml")
    own = place.with_suffix(f".{os.getpid()}")
    own.write_text(json.dumps(tasks), encoding="utf-8")
    return str(own.replace(place))
