"""`slurmwright topology`."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._config import releases
from ...module_utils._config.folder import read_text
from ...module_utils._config.hostlist import HostlistError, expand
from ...module_utils._config.slurm_conf import read as read_slurm_conf
from ...module_utils._config.sources import Source, read_source
from ...module_utils._config.writer import did_you_mean
from ...module_utils._fabric.model import Fabric, FabricError, Node
from ...module_utils._findings import Finding
from ...module_utils._rules.config import check_config
from ...module_utils._topology import conf_file
from ...module_utils._topology.model import CONF_FILE, CONF_FORMS, YAML_FILE, Topology, first_tree
from ...module_utils._topology.reading import read_files
from .._fabric import ibnetdiscover, lldp
from .._fabric.discovery import Discovery, as_inventory, discover
from .._picture import formats
from .common import UsageError, add_version_argument, choose_version, format_findings, status

_FORMATS = ("text", "conf", "dot", "mermaid", "json", "inventory")
_FABRIC_OPTIONS = ("declared", "nodes", "guids", "switches", "adapters", "all_rails")
_GUID_LINE = re.compile(r"([^\s:#\[\],]+):?\s+(?:0x)?([0-9a-f]{4}(?::?[0-9a-f]{4}){3})\s*", re.IGNORECASE)


class _Subject(NamedTuple):
    topologies: list[Topology]
    findings: list[Finding]
    discovery: Discovery | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a configuration, ibnetdiscover's output, or lldpctl's as NAME.json files",
    )
    parser.add_argument("--format", choices=_FORMATS, default="text")
    add_version_argument(parser)
    parser.add_argument("--name", metavar="TOPOLOGY", help="only this one of topology.yaml")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    fabric = parser.add_argument_group("for a fabric dump")
    fabric.add_argument(
        "--declared", metavar="FOLDER", help="take the nodes from this configuration, and compare"
    )
    fabric.add_argument("--nodes", metavar="HOSTLIST", help="the nodes; by default every host with a name")
    fabric.add_argument("--guids", metavar="FILE", help="lines of HOST GUID, for adapters without a name")
    fabric.add_argument(
        "--switches", metavar="HOSTLIST", help="LLDP devices that are switches, whatever they say"
    )
    fabric.add_argument(
        "--adapters", metavar="PATTERN", help="only devices like this, such as mlx5_0 or 'ens*'"
    )
    fabric.add_argument("--all-rails", action="store_true", help="list a node under each of its leaves")


def run(args: argparse.Namespace) -> int:
    version = choose_version(args.slurm_version).text
    try:
        subject = _subject(args, version)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or args.path}: {error.strerror or error}.") from None
    except (FabricError, HostlistError) as error:
        raise UsageError(str(error)) from None
    topologies, findings, _ = subject
    if not topologies and not findings:
        raise UsageError(f"{args.path} has no topology. Name a folder with {CONF_FILE}, or a fabric dump.")
    if text := _export(subject, args.format, version):
        print(text.rstrip("\n"))
    if findings and args.format == "text":
        print("\n" * bool(topologies) + format_findings(findings))
    elif findings and args.format != "json":
        print(format_findings(findings), file=sys.stderr)
    return status(findings, args.strict)


def _export(subject: _Subject, output: str, version: str) -> str:
    topologies, findings, discovery = subject
    if output == "json":
        data = [formats.as_data(topology, topologies) for topology in topologies]
        return json.dumps({"topologies": data, "findings": [each.as_dict() for each in findings]}, indent=2)
    if not topologies:
        return ""
    if output == "inventory":
        if not discovery:
            raise UsageError("--format inventory needs a fabric dump.")
        return as_inventory(discovery, "slurm_cabling")
    if output == "conf":
        if len(topologies) > 1 or topologies[0].form not in CONF_FORMS:
            raise UsageError(
                f"{CONF_FILE} holds one topology of switches, blocks or rings. Choose it with --name."
            )
        return conf_file.write(topologies[0], releases.resolve(version)[0])
    return {"text": formats.as_text, "dot": formats.as_dot, "mermaid": formats.as_mermaid}[output](
        topologies, findings
    )


def _subject(args: argparse.Namespace, version: str) -> _Subject:
    path = Path(args.path)
    text = "" if path.is_dir() else read_text(args.path).removeprefix("\ufeff")
    if path.is_dir():
        is_config = any((path / name).exists() for name in ("slurm.conf", CONF_FILE, YAML_FILE))
        reports = [] if is_config else sorted(path.glob("*.json"))
    else:
        reports = [path] if text.lstrip().startswith("{") and '"lldp"' in text else []
    if reports or ibnetdiscover.is_dump(text):
        return _from_fabric(args, version, text, reports)
    if given := next((name for name in _FABRIC_OPTIONS if getattr(args, name)), None):
        raise UsageError(f"--{given.replace('_', '-')} needs a fabric dump, which {args.path} is not.")
    return _from_config(read_source(args.path), version, args.name)


def _from_config(source: Source, version: str, name: str | None) -> _Subject:
    files, partial = source
    found = check_config(files, version, partial=partial)
    if refused := [finding for finding in found if finding.rule == "limit-exceeded"]:
        return _Subject([], refused)
    topologies = read_files(files, releases.resolve(version)[0]).topologies
    own = {CONF_FILE, YAML_FILE, *(unit.place.file for each in topologies for unit in each.units)} - {
        "slurm.conf"
    }
    findings = [
        finding
        for finding in found
        if finding.rule.startswith("topology-") or finding.file in own or finding.rule == "unreadable-file"
    ]
    if name is not None and topologies:
        names = [each.name for each in topologies]
        if name not in names:
            raise UsageError(f"There is no topology {name}. {did_you_mean(name, names, 'Leave out --name.')}")
        topologies = [topologies[names.index(name)]]
    return _Subject(topologies, findings)


def _from_fabric(args: argparse.Namespace, version: str, text: str, reports: list[Path]) -> _Subject:
    nodes: dict[str, Node] = {}
    declared = None
    if args.declared:
        source = read_source(args.declared)
        declared = first_tree(_from_config(source, version, args.name).topologies)
        nodes = {name: Node() for name in (declared.homes() if declared else ())}
        if "slurm.conf" in source.files:
            nodes = {
                name: Node((node.hostname,)) for name, node in read_slurm_conf(source.files).nodes.items()
            }
        if not nodes:
            raise UsageError(f"{args.declared} defines no nodes. Name the folder with slurm.conf.")
    if args.nodes:
        nodes = {name: nodes.get(name, Node()) for name in expand(args.nodes)}
    only_known = bool(nodes)
    for host, guid in _guids(args.guids) if args.guids else ():
        if host in nodes or not only_known:
            nodes.setdefault(host, Node()).devices[guid] = ""
    fabric = _lldp(reports, nodes, args.switches) if reports else ibnetdiscover.read(text, args.path)
    found = discover(
        fabric,
        nodes,
        only_known=only_known,
        declared=declared,
        devices=args.adapters,
        all_rails=args.all_rails,
    )
    return _Subject([found.topology] if found.homes else [], found.findings, found)


def _guids(path: str) -> list[tuple[str, int]]:
    found = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if match := _GUID_LINE.fullmatch(line):
            found.append((match[1], int(match[2].replace(":", ""), 16)))
        elif line and not line.startswith("#"):
            raise UsageError(f"{path}:{number}: Write a host and one GUID, as in `n1 0002:c903:00a1:b2c0`.")
    return found


def _lldp(paths: list[Path], nodes: dict[str, Node], switches: str | None) -> Fabric:
    """A file is one host's report, named after the host, or a mapping of reports by name."""
    reports: dict[str, Any] = {}
    for path in paths:
        try:
            data = json.loads(read_text(os.fspath(path)).removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not JSON ({error}). Save the output of `lldpctl -f json`.") from None
        reports.update(data if isinstance(data, dict) and not lldp.is_report(data) else {path.stem: data})
    hosts = [each for name, node in nodes.items() for each in (name, *node.names)]
    return lldp.read(reports, hosts, expand(switches or ""))
