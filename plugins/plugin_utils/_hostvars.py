"""An inventory's variables, read from Ansible as cheaply as a cluster of 10,000 hosts demands."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import TemplateError

from ..module_utils._config.writer import RenderError
from . import _ansible
from ._describe.variables import VARIABLES
from ._filtering import plain

_REFERENCE = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}", re.ASCII)
# Before 2.19, a template's result is read as Python if it looks like a list, a mapping or a boolean.
_STAYS_TEXT = re.compile(r"(?!True|False)\w[\w.:,/-]*", re.ASCII)
_MAX_CONSTANTS = 2000


class HostVars:
    """A value that many hosts share is converted once, and only one with a template in it is templated."""

    def __init__(self, action: Any, task_vars: Mapping[str, Any]) -> None:
        self._hostvars = task_vars["hostvars"]
        self._in_play = task_vars["ansible_play_hosts"]
        self._read = _ansible.variable_reader(action, task_vars)
        self._templar = action._templar.copy_with_new_env()
        self._constants: dict[int, tuple[Any, Any]] = {}
        self._proven: dict[int, str] = {}
        self._host = ""
        self._variables: Mapping[str, Any] = {}

    def raw(self, host: str) -> Mapping[str, Any]:
        if host != self._host:
            # hostvars[host] templates whatever is read, so comparing two hosts' slurm_switches would cost
            # as much as the cluster is large.
            self._host, self._variables = (
                host,
                self._read(host),
            )
        return self._variables

    def resolve(self, host: str, name: str, raw: Any) -> Any:
        if id(raw) in self._constants:
            return self._constants[id(raw)][1]
        try:
            if _has_template(raw):
                return plain(self._templated(host, raw), name)
            if len(self._constants) > _MAX_CONSTANTS:
                self._constants.clear()  # Most are one host's own, and would only keep its facts in memory.
            return self._constants.setdefault(id(raw), (raw, plain(raw, name)))[1]
        except (AnsibleError, TemplateError) as error:
            if _ansible.is_omitted(error):
                return None
            if name in VARIABLES and VARIABLES[name].secret:  # Ansible's words would quote it.
                fix = "Define what it refers to. If {{, {% or {# is part of the secret, tag it !unsafe."
                raise RenderError(name, "Ansible cannot evaluate this as a template.", fix) from None
            cause = str(error).strip().splitlines()[-1][-300:]
            fix = "Correct the template."
            if "ansible_" in str(raw) and host not in self._in_play:
                fix = (
                    "If it needs gathered facts, turn on Ansible's fact cache: this host is not in the play."
                )
            raise RenderError(name, f"Ansible cannot evaluate this: {cause.rstrip('.')}.", fix) from None
        except RecursionError:
            raise RenderError(name, "This refers to itself or is nested too deep.", "Flatten it.") from None

    def _templated(self, host: str, raw: Any) -> Any:
        # Before 2.19, hostvars[host][name] would leave an undefined variable in the text, unreported.
        self._templar.available_variables = {**self.raw(host), "hostvars": self._hostvars}
        if isinstance(raw, dict):
            raw = {key: self._dereferenced(value) for key, value in raw.items()}
        else:
            raw = self._dereferenced(raw)
        return self._templar.template(raw) if _has_template(raw) else raw

    def _dereferenced(self, value: Any) -> Any:
        """The number or word that a bare `{{ name }}` stands for. Ansible would compile it for each host.

        It still does for the first, since only Ansible knows whether the text is to be templated at all.
        """
        reference = isinstance(value, str) and _REFERENCE.fullmatch(value)
        found = self._variables.get(reference[1]) if reference else None
        if not isinstance(found, int) and not (isinstance(found, str) and _STAYS_TEXT.fullmatch(found)):
            return value
        if id(value) not in self._proven:
            if self._templar.template(value) != found:
                return value
            self._proven[id(value)] = value
        return found


def _has_template(value: object) -> bool:
    if isinstance(value, str):
        return "{" in value and ("{{" in value or "{%" in value or "{#" in value)
    if value is None or isinstance(value, int):
        return False
    if isinstance(value, Mapping):
        return any(map(_has_template, value.values()))
    return isinstance(value, (list, tuple)) and any(map(_has_template, value))
