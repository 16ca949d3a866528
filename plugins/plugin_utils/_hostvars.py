"""An inventory's variables, read from Ansible as cheaply as a cluster of 10,000 hosts demands."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import TemplateError

from ..module_utils._config.writer import RenderError
from ._filtering import plain


class HostVars:
    """A value that many hosts share is converted once, and only one with a template in it is templated."""

    def __init__(self, task_vars: Mapping[str, Any], templar: Any) -> None:
        self._hostvars = task_vars["hostvars"]
        self._templar = templar.copy_with_new_env()
        self._templated_for = ""
        self._constants: dict[int, tuple[Any, Any]] = {}
        # Variables of the play, or of an import_playbook, are in no host's hostvars and apply to all.
        own = self._hostvars.raw_get(task_vars["inventory_hostname"])
        self._of_play = {
            name: task_vars[name]
            for name in task_vars
            if name.startswith("slurm_") and (name not in own or own[name] != task_vars[name])
        }

    def raw(self, host: str) -> Mapping[str, Any]:
        variables: dict[str, Any] = self._hostvars.raw_get(host)
        return ChainMap(self._of_play, variables) if self._of_play else variables

    def resolve(self, host: str, name: str, raw: Any) -> Any:
        if id(raw) in self._constants:
            return self._constants[id(raw)][1]
        try:
            if not _has_template(raw):
                return self._constants.setdefault(id(raw), (raw, plain(raw, name)))[1]
            # Before 2.19, hostvars[host][name] would leave an undefined variable in the text, unreported.
            if self._templated_for != host:
                self._templar.available_variables = {**self.raw(host), "hostvars": self._hostvars}
                self._templated_for = host
            return plain(self._templar.template(raw), name)
        except (AnsibleError, TemplateError) as error:
            cause = str(error).strip().splitlines()[-1][-300:]
            raise RenderError(
                name, f"Ansible cannot evaluate this: {cause}", "Correct the template."
            ) from None
        except RecursionError:
            raise RenderError(name, "This refers to itself or is nested too deep.", "Flatten it.") from None


def _has_template(value: object) -> bool:
    if isinstance(value, str):
        return "{{" in value or "{%" in value or "{#" in value
    if isinstance(value, Mapping):
        return any(map(_has_template, value.values()))
    return isinstance(value, (list, tuple)) and any(map(_has_template, value))
