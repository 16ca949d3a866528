"""What each host is asked about, going by the inventory alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from ...module_utils._config.writer import RenderError
from ...module_utils._host.platforms import PLATFORMS
from ...module_utils._steps.survey import Survey
from .._describe import job_tmp, origin, pam_adopt
from .._describe.cluster import COMPUTE, CONTROLLER, LOGIN, Cluster, Host
from .._describe.defaults import DEFAULTS
from .._describe.gres import declared_lines, device_files
from .._describe.plugins import plugstack_files
from .._describe.site_files import is_plain_name

_BUILT_IN = {"SlurmdSpoolDir": "/var/spool/slurmd", "StateSaveLocation": "/var/spool"}


def typed_path(cluster: Cluster, key: str) -> str:
    """A path of slurm.conf, up to the part that differs by node."""
    typed = (value for name, value in cluster.variables["slurm_conf"].items() if name.lower() == key.lower())
    return str(
        next(typed, DEFAULTS.get(key) if cluster.variables["slurm_defaults"] else _BUILT_IN.get(key)) or ""
    ).partition("%")[0]


def packages_of(host: Host) -> list[str]:
    """Those beyond Slurm's and munge's own."""
    return list(map(str, host.variables["slurm_packages"]))


def _apt_name(host: Host) -> str:
    """The package by which a bare Debian host can tell which release it would get."""
    with suppress(RenderError, LookupError):
        return PLATFORMS["Debian"].names(origin.package_set(host) or "distribution", origin.own_names(host))[
            "slurmd"
        ][0]
    return "slurmd"


def devices_of(host: Host) -> list[str]:
    with suppress(RenderError):  # Rendering reports it.
        return [file for each in declared_lines(host) for file in device_files(each)]
    return []


def spank_plugins(cluster: Cluster) -> list[str]:
    entries = (each for each in cluster.variables["slurm_spank_plugins"] if isinstance(each, Mapping))
    return [str(each.get("path")) for each in entries if str(each.get("path")).startswith("/")]


def file_names(cluster: Cluster) -> list[str]:
    """The files that the inventory puts beside slurm.conf, and that a site may have there already."""
    variables = cluster.variables
    return [
        *filter(is_plain_name, variables["slurm_files"]),
        *(["job_submit.lua"] if variables["slurm_job_submit"] else []),
        *(["plugstack.conf"] if variables["slurm_spank_plugins"] else []),
    ]


def surveys(cluster: Cluster, names: Iterable[str]) -> dict[str, Survey]:
    tmp_fs, guarded = typed_path(cluster, "TmpFS"), pam_adopt.guarded(cluster)
    of_nodes = [
        tmp_fs or "/tmp",
        typed_path(cluster, "SlurmdSpoolDir"),
        job_tmp.base_of(cluster.variables, tmp_fs),
    ]
    # Without login hosts, people submit from the controller.
    submitting = LOGIN if cluster.role(LOGIN) else CONTROLLER
    found, beside, plugstack = {}, file_names(cluster), plugstack_files(cluster)
    for name in names:
        host = cluster.hosts[name]
        paths = [
            *([*of_nodes, *devices_of(host)] if COMPUTE in host.groups else []),
            *([typed_path(cluster, "StateSaveLocation")] if CONTROLLER in host.groups else []),
            *spank_plugins(cluster),
        ]
        found[name] = Survey(
            network=host.variables["slurm_network"],
            tmp_fs=tmp_fs or "/tmp",
            paths=[path for path in paths if path.startswith("/")],
            login=submitting in host.groups,
            user=cluster.variables["slurm_doctor_user"],
            packages=packages_of(host),
            apt_name=_apt_name(host),
            names=beside,
            plugstack=plugstack,
            pam=name in guarded,
        )
    return found
