"""The proof of an import: its text is read as Ansible would, rendered, and compared with the original."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from ...module_utils._change.plan import compare
from ...module_utils._config.folder import CONFIG_FILES
from ...module_utils._deploy.files import DATABASE_CONF
from ...module_utils._findings import Finding, errors
from ...module_utils._rules.config import check_config
from ...module_utils._rules.secrets import quote
from .._describe.faults import Faults
from .._describe.inventory import read_inventory
from .._describe.render import render
from .._describe.slurmdbd import conf_in
from .site import NOT_CARRIED, Site

_RANGE = re.compile(r"(.*)\[([0-9]+):([0-9]+)\](.*)")


class _Inventory:
    """Of Ansible's format, as much as an import writes. Ansible would take minutes over a large one."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.groups: dict[str, list[str]] = {}
        self._shared = data["all"]["vars"]
        self._layers: dict[str, list[Mapping[str, Any]]] = {}
        for name, group in data.items():
            self._add(name, group)

    def _add(self, name: str, group: Mapping[str, Any]) -> list[str]:
        members = self.groups[name] = []
        for pattern, variables in (group.get("hosts") or {}).items():
            for host in _expanded(pattern):
                members.append(host)
                self._layers.setdefault(host, []).extend(filter(None, (group.get("vars"), variables)))
        for child, content in group.get("children", {}).items():
            members += self._add(child, content)
        return members

    def raw(self, host: str) -> Mapping[str, Any]:
        variables = dict(self._shared)
        for layer in self._layers[host]:
            variables.update(layer)
        return variables

    def resolve(self, host: str, name: str, raw: Any) -> Any:
        return raw


def _expanded(pattern: str) -> list[str]:
    if not (match := _RANGE.fullmatch(pattern)):
        return [pattern]
    head, low, high, tail = match.groups()
    return [f"{head}{number:0{len(low)}}{tail}" for number in range(int(low), int(high) + 1)]


def _load(text: str, secrets: Mapping[str, str]) -> Any:
    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        pass

    def evaluated(_: object, node: yaml.ScalarNode) -> str:
        value: str = node.value
        for template in secrets if "{{" in value else ():
            value = value.replace(template, secrets[template])
        return value

    Loader.add_constructor("tag:yaml.org,2002:str", evaluated)
    Loader.add_constructor("!unsafe", lambda _, node: node.value)
    return yaml.load(text, Loader)


def rendered_files(
    text: str, secrets: Mapping[str, str], version: str
) -> tuple[dict[str, str], list[Finding]]:
    """What `render` writes for an imported inventory; nothing if there is an error."""
    inventory, faults = _Inventory(_load(text, secrets)), Faults()
    clusters = read_inventory(inventory.groups, inventory, faults)
    if failures := errors(faults.findings()):
        return {}, failures
    bundle, findings = render(clusters[0], version, offline=True)
    return {**bundle.config, **conf_in(bundle)} if bundle else {}, errors(findings)


def verify(site: Site, text: str, faults: list[Finding]) -> tuple[list[Finding], set[str]]:
    """What is wrong or different, and the rules that the rendered files break.

    `faults` are the original's errors.
    """
    files, failures = rendered_files(text, site.secrets, site.version)
    if failures:
        return list(_errors(site, faults, failures)), set()
    remaining = errors(check_config(files, site.version))
    return [*_errors(site, faults, remaining), *_differences(site, files)], {each.rule for each in remaining}


def _differences(site: Site, files: Mapping[str, str]) -> Iterator[Finding]:
    # What the original holds beside these is not parsed, and is carried letter for letter or reported.
    compared = {name: each for name, each in files.items() if name in site.files or name in CONFIG_FILES}
    reported = site.left_out - {""}
    # A slurmdbd.conf that is not imported has been reported as a whole.
    original = {name: each for name, each in site.files.items() if name in files or name != DATABASE_CONF}
    for change in compare(original, compared, site.release).changes:
        if reported.isdisjoint(re.findall(r"\w+", change)) and "Slurm cannot read" not in change:
            message = f"The inventory differs from the original: {quote(change)}."
            yield NOT_CARRIED.finding(message, "Correct the inventory, unless this is what was meant.")


def _errors(site: Site, faults: list[Finding], remaining: list[Finding]) -> Iterator[Finding]:
    """An error that the inventory has too is named at its place in the original, which the user knows."""
    lasting = {finding.rule for finding in remaining}
    said = {(finding.file, finding.line) for finding in site.findings}
    for fault in faults:
        if fault.rule in lasting or fault.rule.startswith(("include-", "unreadable-")):
            yield fault
        elif (fault.file, fault.line) not in said:
            message = f"The inventory does not have this fault of the original: {fault.message}"
            fix = "See that it says what was meant."
            yield NOT_CARRIED.finding(message, fix, file=fault.file, line=fault.line, host=fault.host)
    known = {fault.rule for fault in faults}
    for finding in remaining:
        if finding.rule not in known:
            message = f"In the inventory: {finding.message}"
            yield Finding(finding.rule, "error", message, finding.fix, host=finding.host)
