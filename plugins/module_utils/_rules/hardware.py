"""What nodes declare against what their hosts have, judged as slurmctld judges a registration."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._config import values
from .._config.hostlist import fold_sorted
from .._config.layout import LAYOUT_KEYS
from .._config.slurm_conf import Node, SlurmConf
from .._findings import Finding, Rule
from .._host.cpu import layout_for
from .folding import fold_variants

MEMORY_OVERSTATED = Rule(
    "memory-overstated",
    "error",
    "A node declares more memory than its host has.",
    "slurmd reports the host's memory when it registers. If that is below RealMemory, by as little as one "
    "MiB, the node becomes invalid and runs no jobs. SlurmctldParameters=node_reg_mem_percent lowers the "
    "threshold, which is 90% for cloud nodes; SlurmdParameters=config_overrides waives it.",
)
CPUS_OVERSTATED = Rule(
    "cpus-overstated",
    "error",
    "A node declares more CPUs than slurmd finds on its host.",
    "A node that registers with fewer CPUs than declared becomes invalid and runs no jobs. slurmd does not "
    "count offline CPUs nor, from 23.02, Intel's efficiency cores unless SlurmdParameters=allow_ecores is "
    "set. SlurmdParameters=config_overrides waives the check.",
)
LAYOUT_OVERSTATED = Rule(
    "cpu-layout-overstated",
    "warning",
    "A node's sockets, cores and threads multiply to more than its host has.",
    "While CPUs itself is not too high, slurmd logs an error and registers with the declared layout. Slurm "
    "then places and binds tasks by cores or threads that do not exist.",
)
TMP_DISK_OVERSTATED = Rule(
    "tmp-disk-overstated",
    "error",
    "A node declares more temporary disk space than its host has.",
    "slurmd reports the whole size of the file system under TmpFS. If that is below TmpDisk, the node "
    "becomes invalid and runs no jobs. SlurmdParameters=config_overrides waives the check.",
)

_CLOUD_MEMORY_PERCENT = 90

_Shortfalls = Iterator[tuple[Finding, int]]
"""Each finding, in which `{has}` is left to fill in, and what one node has."""


def check_hardware(conf: SlurmConf, facts: Mapping[str, Mapping[str, Any]], release: str) -> list[Finding]:
    """`facts` holds what node_facts gave, by node name. What was not measured is not judged."""
    if "config_overrides" in conf.options("SlurmdParameters"):
        return []
    checker = _Checker(conf, str(release))
    found: dict[Finding, dict[str, int]] = {}
    for name, measured in facts.items():
        if node := conf.nodes.get(name):
            for shortfall, has in checker.shortfalls(node, measured):
                found.setdefault(shortfall, {})[name] = has
    return fold_variants(_finding(shortfall, has) for shortfall, has in found.items())


def node_path(path: str, node: Node) -> str:
    """A path of slurm.conf as this node's slurmd reads it."""
    return path.replace("%n", node.name).replace("%h", node.hostname)


def _finding(finding: Finding, has: Mapping[str, int]) -> Finding:
    least, most = min(has.values()), max(has.values())
    message = finding.message.replace("{has}", str(least) if least == most else f"{least} to {most}")
    return replace(
        finding, message=message, fix=finding.fix.replace("{has}", str(least)), host=fold_sorted(has)
    )


class _Checker:
    def __init__(self, conf: SlurmConf, release: str) -> None:
        self._release = release
        self._parameters = conf.options("SlurmdParameters")
        self._percent = conf.options("SlurmctldParameters").get("node_reg_mem_percent")
        self._tmp_fs = conf.get("TmpFS", "/tmp")

    def shortfalls(self, node: Node, measured: Mapping[str, Any]) -> _Shortfalls:
        for fact, check in (
            ("slurm_memory", self._memory),
            ("slurm_cpu", self._cpus),
            ("slurm_tmp_disk", self._tmp_disk),
        ):
            try:
                if measured.get(fact):
                    yield from check(node, measured[fact])
            except ValueError:
                continue  # A value that is no number is the static rules' to report.

    def _memory(self, node: Node, memory: Mapping[str, Any]) -> _Shortfalls:
        pair, has = node.line.pairs.get("RealMemory"), int(memory["total_mb"])
        percent = float(self._percent or (_CLOUD_MEMORY_PERCENT if node.line.cloud else 100))
        if pair and has * 100 < values.integer(pair.value) * percent:
            message = (
                f"RealMemory={pair.value} is more than the {{has}} MiB found, so Slurm would drain the node."
            )
            fix = "Lower RealMemory to {has} or less, or look for failed memory."
            yield MEMORY_OVERSTATED.finding(message, fix, file=pair.file, line=pair.line), has

    def _cpus(self, node: Node, cpu: Mapping[str, Any]) -> _Shortfalls:
        parameters = [*self._parameters, *values.items(node.get("Parameters"))]
        declared, has = node.line.layout, layout_for(cpu, self._release, parameters)
        if max(declared.cpus, declared.threads) <= has.cpus:
            return
        pair = next(node.line.pairs[key] for key in LAYOUT_KEYS if key in node.line.pairs)
        fix = (
            f"Declare Sockets={has.sockets} CoresPerSocket={has.cores_per_socket} "
            f"ThreadsPerCore={has.threads_per_core}, or look for offline CPUs."
        )
        if layout_for(cpu, self._release, ["allow_ecores"]).cpus > has.cpus:
            fix += " Efficiency cores count only with SlurmdParameters=allow_ecores."
        if declared.cpus > has.cpus:
            message = (
                f"{declared.cpus} CPUs are declared but slurmd finds {{has}}, so Slurm would drain the node."
            )
            yield CPUS_OVERSTATED.finding(message, fix, file=pair.file, line=pair.line), has.cpus
        else:
            message = (
                f"Sockets, cores and threads multiply to {declared.threads} but slurmd finds {{has}} CPUs, "
                "so Slurm would bind tasks to CPUs that do not exist."
            )
            yield LAYOUT_OVERSTATED.finding(message, fix, file=pair.file, line=pair.line), has.cpus

    def _tmp_disk(self, node: Node, disk: Mapping[str, Any]) -> _Shortfalls:
        if disk["total_mb"] is None:
            return
        pair, has = node.line.pairs.get("TmpDisk"), int(disk["total_mb"])
        if pair and disk["path"] == node_path(self._tmp_fs, node) and has < values.integer(pair.value, 32):
            message = (
                f"TmpDisk={pair.value} is more than the {{has}} MiB under {self._tmp_fs}, "
                "so Slurm would drain the node."
            )
            fix = "Lower TmpDisk to {has} or less, or mount the scratch file system at TmpFS."
            yield TMP_DISK_OVERSTATED.finding(message, fix, file=pair.file, line=pair.line), has
