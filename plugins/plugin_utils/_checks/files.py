"""The checks that `render`, `preflight` and `install` all run on a cluster's files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ...module_utils._config import releases
from ...module_utils._config.hostlist import expand
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._config.writer import did_you_mean
from ...module_utils._findings import RULES, Finding, errors
from ...module_utils._rules.config import check_config
from ...module_utils._rules.hardware import check_hardware
from .._catalog import all_rules
from .._describe.bundle import Bundle
from .._describe.cluster import Cluster, installed_versions
from .._describe.faults import VALUE_INVALID
from .._describe.render import ignored_rules
from .._run import parsed


def check_ignored_names(cluster: Cluster) -> Iterator[Finding]:
    names = list(map(str, cluster.variables["slurm_ignore_rules"]))
    if not RULES.keys() >= set(names):
        all_rules()
    for name in names:
        if name not in RULES:
            fix = did_you_mean(name, RULES, "`slurmwright explain` lists the rules.")
            yield VALUE_INVALID.finding(f"slurm_ignore_rules: There is no rule {name}.", fix)


def check_files(cluster: Cluster, files: Mapping[str, str], version: str) -> list[Finding]:
    """For the controller's release. Hosts on another release must be able to read the files too."""
    findings = check_config(files, version, ignored_rules(cluster), conf=parsed.read(files))
    others = {releases.parse(each) for each in installed_versions(cluster.hosts.values())}
    for release in sorted(others - {releases.parse(version)}) if not errors(findings) else ():
        found = errors(check_config(files, str(release), ignored_rules(cluster)))
        findings += [
            replace(each, message=f"Some hosts have Slurm {release}. {each.message}") for each in found
        ]
    return findings


def check_nodes(
    cluster: Cluster,
    bundle: Bundle,
    conf: SlurmConf,
    version: str,
    deployed: SlurmConf | None = None,
    unvisited: Iterable[str] = (),
) -> tuple[list[Finding], set[str]]:
    """Declared against measured hardware. Also returns the nodes that fall short of what is deployed already.

    Those are only warned of: a node that has lost memory must not stop changes to the others. The
    `unvisited` hosts are judged by what an earlier run measured.
    """
    release = str(releases.resolve(version)[0])
    facts = {
        node: cluster.hosts[host].facts for host, node in bundle.node_of.items() if host in cluster.hosts
    }
    for host in bundle.node_of.keys() & set(unvisited):
        was = bundle.measured[host]
        facts[bundle.node_of[host]] = {
            "slurm_cpu": was.cpu,
            "slurm_memory": was.total_mb and {"total_mb": was.total_mb},
        }
    findings = check_hardware(conf, facts, release)
    if not deployed or not errors(findings):
        return findings, set()
    short = {
        name for each in errors(check_hardware(deployed, facts, release)) for name in expand(each.host or "")
    }
    short = {name for name in short if _hardware(conf, name) == _hardware(deployed, name)}
    known = check_hardware(conf, {name: facts[name] for name in short}, release)
    new = check_hardware(conf, {name: each for name, each in facts.items() if name not in short}, release)
    return [*new, *(replace(each, severity="warning") for each in known)], short


def _hardware(conf: SlurmConf, name: str) -> list[str]:
    node = conf.nodes.get(name)
    return [node.get(key) for key in ("CPUs", "RealMemory", "TmpDisk")] if node else []
