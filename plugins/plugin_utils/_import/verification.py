"""The proof of an import: its text is read as Ansible would, rendered, and compared with the original."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import yaml

from ...module_utils._config import slurm_conf
from ...module_utils._config.folder import CONFIG_FILES
from ...module_utils._findings import Finding, errors
from ...module_utils._rules.config import check_config
from ...module_utils._rules.secrets import quote
from ...module_utils._store.files import DATABASE_CONF
from .._change.plan import UNREADABLE, compare
from .._describe.faults import Faults
from .._describe.inventory import read_inventory
from .._describe.render import render
from .._describe.secrets import SECRET_READABLE, check_secrets, settings_of
from .._describe.slurmdbd import conf_in
from .hosts import SHARED_HOST
from .ranges import evaluated, expanded
from .site import NOT_CARRIED, Site
from .text import Template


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
            for host in expanded(pattern):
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
        return {key: evaluated(host, value) for key, value in raw.items()} if name == "slurm_node" else raw


def _load(text: str, secrets: Mapping[str, str]) -> Any:
    """From YAML's nodes, since its own constructor takes twice as long for what an import never writes."""
    scalars = yaml.constructor.SafeConstructor()

    def value_of(node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {value_of(key): value_of(each) for key, each in node.value}
        if isinstance(node, yaml.SequenceNode):
            return list(map(value_of, node.value))
        if node.tag not in ("tag:yaml.org,2002:str", "!unsafe"):
            return scalars.construct_object(node)
        value: str = node.value
        if "{{" not in value or node.tag == "!unsafe":
            return value
        if "{{ inventory_hostname" in value:
            return Template(value)
        for template, secret in secrets.items():
            value = value.replace(template, secret)
        return value

    return value_of(yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def rendered_files(
    text: str, secrets: Mapping[str, str], version: str
) -> tuple[dict[str, str], list[Finding]]:
    """What `render` writes for an imported inventory; nothing if there is an error."""
    inventory, faults = _Inventory(_load(text, secrets)), Faults()
    clusters = read_inventory(inventory.groups, inventory, faults)
    if failures := errors(faults.findings()):
        return {}, failures
    # Such a password is as readable in the original. `verify` has the inventory say so.
    clusters[0].variables = {**clusters[0].variables, "slurm_ignore_rules": [SECRET_READABLE.name]}
    bundle, findings = render(clusters[0], version, offline=True)
    return {**bundle.config, **conf_in(bundle)} if bundle else {}, errors(findings)


def verify(site: Site, text: str, sound: bool) -> tuple[list[Finding], set[str]]:
    """What is wrong or different, and the rules that the rendered files break.

    `sound` says that the original has no error, so that a slurm.conf of the same meaning has none.
    """
    files, failures = rendered_files(text, site.secrets, site.version)
    if failures:
        return [*_unsaid(site), *_added(site, failures)], set()
    conf = slurm_conf.read(files)
    differences = list(_differences(site, files, conf))
    passed = sound and not differences and not site.findings
    remaining = errors(check_config(files, site.version, conf=conf, passed=passed))
    lasting = {finding.rule for finding in (*remaining, *check_secrets(files, settings_of(site.conf)))}
    return [*_of_original(site, files, lasting), *_added(site, remaining), *differences], lasting


def _differences(site: Site, files: Mapping[str, str], conf: slurm_conf.SlurmConf) -> Iterator[Finding]:
    # What the original holds beside these is not parsed, and is carried letter for letter or reported.
    compared = {name: each for name, each in files.items() if name in site.files or name in CONFIG_FILES}
    reported = site.left_out - {""}
    # A slurmdbd.conf that is not imported has been reported as a whole.
    original = {name: each for name, each in site.files.items() if name in files or name != DATABASE_CONF}
    for change in compare(original, compared, site.release, (site.conf, conf)).changes:
        if reported.isdisjoint(re.findall(r"\w+", change.text)) and change.key != UNREADABLE:
            message = f"The inventory differs from the original: {quote(change.text)}."
            yield NOT_CARRIED.finding(message, "Correct the inventory, unless this is what was meant.")


def _unsaid(site: Site) -> list[Finding]:
    said = {(each.file, each.line) for each in site.findings if each.file and each.rule != SHARED_HOST.name}
    return [fault for fault in site.faults if (fault.file, fault.line) not in said]


def _of_original(site: Site, files: Collection[str], lasting: Collection[str]) -> Iterator[Finding]:
    """An error that the inventory has too is named at its place in the original, which the user knows."""
    unsaid = _unsaid(site)
    told = {(each.rule, each.file, each.line) for each in site.findings}
    for fault in site.faults:
        if (fault.rule, fault.file, fault.line) in told:
            continue
        if fault.rule in lasting or fault.rule.startswith(("include-", "unreadable-")):
            yield fault
        elif fault in unsaid and (fault.file != DATABASE_CONF or DATABASE_CONF in files):
            doubt = "The inventory lacks this fault, but may not say what was meant."
            yield replace(fault, message=f"{fault.message} {doubt}")


def _added(site: Site, remaining: list[Finding]) -> Iterator[Finding]:
    known = {fault.rule for fault in site.faults}
    for finding in remaining:
        if finding.rule not in known:
            message = f"In the inventory: {finding.message}"
            yield Finding(finding.rule, "error", message, finding.fix, host=finding.host)
