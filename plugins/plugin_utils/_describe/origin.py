"""Where Slurm comes from: the variables, checked. `_run/preparation.py` acts on them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils._config.writer import RenderError, did_you_mean, text_value
from ...module_utils._host.platforms import KINDS, PACKAGE_SETS
from .cluster import Cluster, Host
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_package_set", "host", "str", None).means(
        "Whose package names to use: `distribution`, `schedmd` or `openhpc`. Unset: those that the cluster "
        "has already, or else the distribution's."
    ),
    Variable("slurm_package_names", "host", "dict", {}).means(
        f"A site's own package, or a list of them, for any of the kinds {', '.join(KINDS)}."
    ),
    Variable("slurm_hold_packages", "cluster", "bool", True).means(
        "Hold Slurm's packages, so that only `upgrade` replaces them. False lifts the holds that we have set."
    ),
    Variable("slurm_upgrade_to", "cluster", "raw", None).means(
        'What `upgrade` goes to: a release such as `"26.05"`, or a whole version such as `"24.11.6"`.'
    ),
    Variable("slurm_prefix", "cluster", "str", None).means(
        "The folder with Slurm's `bin` and `sbin`, in place of packages. With a tarball: /opt/slurm."
    ),
    Variable("slurm_config_dir", "cluster", "str", None).means(
        "The folder of slurm.conf. Unset: the one that the build in slurm_prefix reads, or else /etc/slurm."
    ),
    Variable("slurm_source_tarball", "cluster", "str", None).means(
        "Slurm's source, as a file on the control node or a URL, to be built for slurm_prefix."
    ),
    Variable("slurm_source_checksum", "cluster", "str", None).means(
        "The tarball's, as `sha256:HEX` or `sha512:HEX`."
    ),
    Variable("slurm_source_options", "cluster", "list", []).means(
        "More arguments for `configure`, such as `--with-nvml=/usr/local/cuda` or `CFLAGS=-O2`."
    ),
    Variable("slurm_build_jobs", "host", "int", 0).means(
        "How many compilers run at once. 0 is one for each CPU."
    ),
    Variable("slurm_build_packages", "host", "list", None).means(
        "The packages that a host needs to build Slurm, in place of ours. They decide which plugins it gets."
    ),
    Variable("slurm_build_cache", "cluster", "str", "~/.cache/slurmwright").means(
        "Where the control node keeps tarballs and finished builds."
    ),
)

_FOLDER = re.compile(r"(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)+")
_CHECKSUM = re.compile(r"(?:sha256:)?([0-9a-f]{64})|(?:sha512:)?([0-9a-f]{128})")
_PACKAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]*")
_OUR_OPTIONS = {"--prefix": "slurm_prefix", "--sysconfdir": "slurm_config_dir"}


@dataclass(frozen=True)
class Source:
    tarball: str
    algorithm: str
    digest: str
    options: tuple[str, ...]
    """All of configure's arguments."""


def contribute(model: Model) -> None:
    cluster = model.cluster
    for variable, folder in (("slurm_prefix", cluster.prefix), ("slurm_config_dir", cluster.config_dir)):
        if folder and not _FOLDER.fullmatch(folder):
            fix = "Give an absolute path of letters, digits, dots and dashes."
            raise RenderError(variable, f"{folder!r} cannot stand in a unit and in slurm.conf.", fix)
    source_of(cluster)
    for host in cluster.hosts.values():
        if host.variables["slurm_package_set"] or host.variables["slurm_package_names"]:
            with model.faults.caught(host.name):
                package_set(host)
                own_names(host)


def package_set(host: Host) -> str:
    name = str(host.variables["slurm_package_set"] or "").lower()
    if name and name not in PACKAGE_SETS:
        fix = did_you_mean(name, PACKAGE_SETS, f"Write one of {', '.join(PACKAGE_SETS)}.")
        raise RenderError("slurm_package_set", f"There is no set of packages called {name}.", fix)
    return name


def own_names(host: Host) -> dict[str, tuple[str, ...]]:
    found = {}
    for kind, given in host.variables["slurm_package_names"].items():
        path = f"slurm_package_names.{kind}"
        if kind not in KINDS:
            fix = did_you_mean(kind, KINDS, f"The kinds are {', '.join(KINDS)}.")
            raise RenderError(path, f"{kind} is no kind of package.", fix)
        found[kind] = tuple(
            text_value(each, path) for each in (given if isinstance(given, list) else [given])
        )
        if odd := [name for name in found[kind] if not _PACKAGE.fullmatch(name)]:
            raise RenderError(path, f"{odd[0]!r} is no package's name.", "Give a name, or a list of names.")
    return found


def source_of(cluster: Cluster) -> Source | None:
    tarball, checksum = (cluster.variables[f"slurm_source_{name}"] for name in ("tarball", "checksum"))
    if not tarball:
        if checksum or cluster.variables["slurm_source_options"]:
            message = "It is not set, although a checksum or options for it are."
            raise RenderError("slurm_source_tarball", message, "Name the tarball, or remove those.")
        return None
    match = _CHECKSUM.fullmatch((checksum or "").lower())
    if not match:
        fix = "Write sha256: and the 64 digits that its publisher gives."
        raise RenderError("slurm_source_checksum", "A tarball is built only with a whole checksum.", fix)
    options = [text_value(each, "slurm_source_options") for each in cluster.variables["slurm_source_options"]]
    for option in options:
        if variable := _OUR_OPTIONS.get(option.partition("=")[0]):
            raise RenderError("slurm_source_options", f"{option} is ours to set.", f"Use {variable}.")
    ours = (f"--prefix={cluster.prefix}", f"--sysconfdir={cluster.config_dir}")
    return Source(tarball, "sha256" if match[1] else "sha512", match[1] or match[2], (*ours, *options))
