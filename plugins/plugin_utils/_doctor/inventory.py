"""The little that the doctor needs of an inventory, which may have been written for other roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._findings import Finding, errors
from .._checks.files import check_ignored_names
from .._describe.cluster import Cluster
from .._describe.faults import VALUE_INVALID, Faults
from .._describe.inventory import Source, read_inventory

_READ = (
    "slurm_cluster_name",
    "slurm_ignore_rules",
    "slurm_prefix",
    "slurm_config_dir",
    "slurm_source_tarball",
)


class _Narrowed:
    def __init__(self, source: Source) -> None:
        self._source = source

    def raw(self, host: str) -> Mapping[str, Any]:
        return {
            name: value
            for name, value in self._source.raw(host).items()
            if name in _READ
            or name.startswith("slurm_doc")
            or (name == "slurm_node" and isinstance(value, Mapping))
        }

    def resolve(self, host: str, name: str, raw: Any) -> Any:
        return self._source.resolve(host, name, raw)


def read_clusters(groups: Mapping[str, Sequence[str]], source: Source) -> tuple[list[Cluster], list[Finding]]:
    """The clusters, and the errors that prevent an examination."""
    faults = Faults()
    clusters = read_inventory(groups, _Narrowed(source), faults)
    for cluster in clusters:
        faults.extend(check_ignored_names(cluster))
        for variable in ("slurm_doctor_mpi", "slurm_doctor_clusters"):
            if cluster.variables[variable] and not cluster.variables["slurm_doctor_user"]:
                message = f"{variable}: Its jobs need a user to run as."
                faults.report(VALUE_INVALID, message, "Set slurm_doctor_user too.")
    return clusters, errors(faults.findings())
