"""group_vars and host_vars that Ansible passes over, because the playbook that runs is the collection's."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils._findings import Finding, Rule
from . import _ansible
from ._describe.cluster import ROLES
from ._describe.inventory import Source
from ._describe.variables import VARIABLES

NOT_READ = Rule(
    "variables-not-read",
    "error",
    "Our variables are set in a group_vars or host_vars folder that Ansible does not read for this run.",
    "Ansible reads those folders beside the inventory, and beside the file that holds the play. For our "
    "playbooks that file is in the collection, even if a site.yml imports it. Without the settings, "
    "`install` would take them off the cluster. Ignore this rule if the folder is another inventory's.",
)
_IMPORTS = ("import_playbook", "ansible.builtin.import_playbook", "ansible.legacy.import_playbook")


def check_stray_variables(task_vars: Mapping[str, Any], source: Source, loader: Any) -> Iterator[Finding]:
    """In the working folder, and beside the playbooks that lead to ours."""
    inventories = [Path(str(each)).absolute() for each in task_vars.get("ansible_inventory_sources", ())]
    homes = [each if each.is_dir() else each.parent for each in inventories if os.path.exists(each)]
    if not homes:
        return
    groups = task_vars["groups"]
    ours = {host for role in ROLES for host in groups.get(role, ())}
    playbooks: set[Path] = set()
    for argument in _ansible.playbook_arguments():
        _follow(Path(argument), playbooks, loader)
    places = {Path.cwd(), *(each.parent for each in playbooks)}
    for kind in ("group_vars", "host_vars"):
        read = {(home / kind).resolve() for home in (*homes, Path(str(task_vars["playbook_dir"])))}
        for folder in sorted({(place / kind).resolve() for place in places} - read):
            entries = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ()
            for name in sorted({each for entry in entries for each in (entry, Path(entry).stem)}):
                members = groups.get(name, ()) if kind == "group_vars" else [name]
                if hosts := [str(host) for host in members if host in ours]:
                    for file in loader.find_vars_files(str(folder), name):
                        yield from _check_file(file, hosts, homes[0] / kind, source, loader)


def _follow(playbook: Path, found: set[Path], loader: Any) -> None:
    from ansible.errors import AnsibleError

    if os.path.isfile(playbook) and (playbook := playbook.resolve()) not in found:
        found.add(playbook)
        with suppress(AnsibleError):
            for play in loader.load_from_file(str(playbook)) or ():
                for key in _IMPORTS:
                    if key in play:
                        _follow(playbook.parent / str(play[key]), found, loader)


def _check_file(
    file: str, hosts: Sequence[str], home: Path, source: Source, loader: Any
) -> Iterator[Finding]:
    """A value that reaches one of the hosts in another way, such as with -e, is not lost."""
    from ansible.errors import AnsibleError

    fix = f"Move it into {home}, beside the inventory, or make that a link to this folder."
    try:
        data = loader.load_from_file(file)
        lost = [
            str(name)
            for name, value in (data.items() if isinstance(data, Mapping) else ())
            if name in VARIABLES and not any(source.raw(host).get(name) == value for host in hosts)
        ]
    except AnsibleError:
        message = f"Ansible does not read {file} for our playbooks, and we cannot see what it sets."
        yield NOT_READ.finding(message, fix, severity="warning")
        return
    if lost:
        message = f"{file} sets {', '.join(lost)}, but Ansible does not read it for our playbooks."
        yield NOT_READ.finding(message, fix)
