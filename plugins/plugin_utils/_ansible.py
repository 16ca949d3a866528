"""Every use of Ansible that it does not document, is about to deprecate, or that differs by version.

Ansible is imported only inside the functions, since the command needs none.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from typing import Any

_OURS = tuple(f"{__name__.rsplit('.', 2)[0]}.{room}." for room in ("module_utils", "plugin_utils"))


class _KeepingBytecode:
    """Ansible's loader compiles a collection anew in each process, which is for each host and task."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        ours = path and name.startswith(_OURS)
        return (
            FileFinder(next(iter(path or ())), (SourceFileLoader, [".py"])).find_spec(name) if ours else None
        )


if "ansible" in sys.modules:
    sys.meta_path.insert(0, _KeepingBytecode)


def untemplated(value: Any) -> Any:
    """Keep Ansible from taking hosts' and users' text for a template. From 2.19 it trusts none anyway."""
    if _version() >= (2, 19):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)


def filter_error(message: str) -> Exception:
    from ansible import errors

    kind = errors.AnsibleTemplatePluginError if _version() >= (2, 19) else errors.AnsibleFilterError
    error: Exception = kind(message)
    return error


def is_vaulted(value: object) -> bool:
    return type(value).__name__ in ("EncryptedString", "AnsibleVaultEncryptedUnicode")


def is_omitted(value: object) -> bool:
    """Whether this is `omit`, or the error by which 2.19 says that a whole value is."""
    by_type = type(value).__name__ in ("_OmitType", "AnsibleValueOmittedError")
    return by_type or (isinstance(value, str) and value.startswith("__omit_place_holder__"))


def variable_reader(action: Any, task_vars: Any) -> Callable[[str], Mapping[str, Any]]:
    """A host's variables as its task would see them, not yet templated as the documented hostvars are."""
    hostvars, task, play = task_vars["hostvars"], action._task, action._task.get_play()
    if not task._role and all(name.startswith("__slurm") for name in play.vars):
        return lambda host: hostvars.raw_get(host)  # It knows nothing of the play, and is much the quicker.
    lists = {
        name: task_vars[name]
        for name in ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch")
    }
    manager, find = hostvars._variable_manager, hostvars._inventory.get_host
    return lambda host: {
        **manager.get_vars(play, find(host), task, _hosts=[host], _hosts_all=[host]),
        **lists,
    }


def temporary_folder() -> str:
    from ansible import constants

    return str(constants.DEFAULT_LOCAL_TMP)


def playbook_arguments() -> Sequence[str]:
    from ansible import context

    return list(context.CLIARGS.get("args", ()))


def strategy(action: Any) -> str:
    return str(action._task.get_play().strategy)


def linear_strategy() -> str:
    """The one of ansible.cfg, such as Mitogen's, if hosts wait for each other under it."""
    from ansible import constants

    return str(constants.DEFAULT_STRATEGY) if constants.DEFAULT_STRATEGY.endswith("linear") else "linear"


def result_of(result: Any) -> tuple[str, dict[str, Any], str]:
    """Of what a callback is given: the host's name, the task's result and its action."""
    host, data, task = (
        getattr(result, f"{'_' * (_version() < (2, 19))}{name}") for name in ("host", "result", "task")
    )
    return str(host.get_name()), data, str(task.action)


def run_task(action: Any, name: str, arguments: Mapping[str, Any], task_vars: Any) -> dict[str, Any]:
    """Run another task within an action, on its connection. Every failure is a result."""
    from ansible.errors import AnsibleConnectionFailure, AnsibleError

    loader = action._shared_loader_obj.action_loader
    try:
        if not loader.has_plugin(name):
            return dict(action._execute_module(name, dict(arguments), task_vars=task_vars))
        task = action._task.copy()
        task.action, task.args = name, untemplated(dict(arguments))
        shared = ("connection", "play_context", "loader", "templar", "shared_loader_obj")
        inner = loader.get(name, task=task, **{each: getattr(action, f"_{each}") for each in shared})
        return dict(inner.run(task_vars=task_vars))
    except AnsibleError as error:
        return {"failed": True, "msg": str(error), "unreachable": isinstance(error, AnsibleConnectionFailure)}


def _version() -> tuple[int, ...]:
    from ansible.release import __version__

    return tuple(map(int, __version__.split(".")[:2]))
