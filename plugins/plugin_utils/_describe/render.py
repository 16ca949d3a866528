"""Describe a cluster and write its files."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._config import releases
from ...module_utils._config.keys import GLOBAL
from ...module_utils._config.writer import RenderError, host_names, read_keys
from ...module_utils._findings import Finding, errors, without
from .._conversion.compose import compose
from . import expectations
from .bundle import Bundle
from .cluster import COMPUTE, CONTROLLER, Cluster
from .defaults import add_defaults, add_memory_default
from .faults import VALUE_INVALID, Faults
from .features import FEATURES
from .inventory import GROUP_EMPTY
from .measurement import Measurement, measure
from .model import HEADER, Model
from .nodes import FACT_MISSING, add_hosts, is_address
from .partitions import add_partitions
from .secrets import check_secrets
from .unset_secrets import SECRET_NOT_SET, unset_secrets

ESSENTIAL = frozenset(rule.name for rule in (VALUE_INVALID, FACT_MISSING, GROUP_EMPTY, SECRET_NOT_SET))
"""Rules after whose findings there is nothing to go on with."""


class Rendered(NamedTuple):
    bundle: Bundle | None
    """None if the inventory has an error."""
    findings: list[Finding]


def ignored_rules(cluster: Cluster) -> frozenset[str]:
    return frozenset(map(str, cluster.variables["slurm_ignore_rules"])) - ESSENTIAL


def render(
    cluster: Cluster,
    version: str,
    deployed: Mapping[str, Measurement] | None = None,
    *,
    offline: bool = False,
) -> Rendered:
    """`deployed` is what earlier runs measured. `offline` files are for reading, and reach no host."""
    release, known = releases.resolve(version)
    faults = Faults()
    model = Model(cluster, release, not known, faults, version)
    with faults.caught():
        _describe(model, deployed or {})
    faults.extend(unset_secrets(cluster.variables, offline))
    faults.extend(check_secrets(model.bundle.config, model.settings(), boot_script=model.self_configuring))
    findings = without(faults.findings(), ignored_rules(cluster))
    if errors(findings):
        return Rendered(None, findings)
    text = compose(model.settings(), model.nodes, model.records, sort=model.opinionated)
    model.bundle.config = {"slurm.conf": f"{HEADER}\n{text}", **model.bundle.config}
    return Rendered(model.bundle, findings)


def typing_mistakes(cluster: Cluster) -> list[Finding]:
    """The errors in its settings, nodes and partitions that stand whatever the hosts turn out to have."""
    unmeasured = replace(
        cluster, hosts={name: replace(host, facts={}) for name, host in cluster.hosts.items()}
    )
    lenient = False
    with suppress(ValueError):
        lenient = not releases.resolve(str(cluster.variables["slurm_version"]))[1]

    def on(release: releases.Release) -> list[Finding]:
        model = Model(unmeasured, release, lenient, Faults(), str(release))
        with model.faults.caught():
            read_keys(
                "cgroup.conf",
                GLOBAL,
                cluster.variables["slurm_cgroup_conf"],
                "slurm_cgroup_conf",
                lenient=lenient,
            )
        expectations.contribute(model)
        with model.faults.caught():
            _read_settings(model)
            if not any(map(is_address, cluster.hosts)):  # Only such a host can tell its node's name.
                _add_nodes(model, {})
        return [each for each in model.faults.findings() if each.rule == VALUE_INVALID.name]

    found = on(releases.NEWEST)
    return [each for each in on(releases.RELEASES[0]) if each in found] if found else []


def _read_settings(model: Model) -> None:
    cluster, faults = model.cluster, model.faults
    for key, value in cluster.variables["slurm_conf"].items():
        with faults.caught():
            for name, text in read_keys(
                "slurm.conf", GLOBAL, {key: value}, "slurm_conf", lenient=model.lenient
            ).items():
                if name in model.typed:
                    raise RenderError(f"slurm_conf.{key}", f"{name} is given twice.", "Keep one spelling.")
                model.typed[name] = text
    with faults.caught():
        model.need("ClusterName", cluster.name, f"The slurm_cluster_name {cluster.name}")
    add_defaults(model)


def _add_nodes(model: Model, deployed: Mapping[str, Measurement]) -> None:
    cluster, faults = model.cluster, model.faults
    anew = frozenset(host_names(cluster.variables["slurm_remeasure"], "slurm_remeasure"))
    model.bundle.measured = measure(cluster.hosts.values(), deployed, anew, faults)
    model.bundle.services = {
        "slurmctld": frozenset(cluster.role(CONTROLLER)),
        "slurmd": frozenset(cluster.role(COMPUTE)),
    }
    add_hosts(model)
    add_partitions(model)


def _describe(model: Model, deployed: Mapping[str, Measurement]) -> None:
    cluster, faults = model.cluster, model.faults
    _read_settings(model)
    _add_nodes(model, deployed)
    if faults.has(VALUE_INVALID, FACT_MISSING):
        return  # Features would only stumble over what is missing.
    for feature in FEATURES:
        with faults.caught():
            feature.contribute(model)
    add_memory_default(model)
    if not model.nodes and not model.setting("MaxNodeCount"):
        message = f"The cluster {cluster.name} has no node."
        faults.report(GROUP_EMPTY, message, f"Put a host in the group {COMPUTE}.")
