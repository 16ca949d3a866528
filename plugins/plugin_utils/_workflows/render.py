"""The `render` playbook: the same files and checks as an install, from the inventory alone."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...module_utils._config import releases
from ...module_utils._config.folder import CONFIG_FILES, read_text
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Finding, Rule, errors, without
from ...module_utils._host.shell import HostError
from ...module_utils._store.files import File, put_files
from .._checks import versions
from .._checks.files import check_files, check_nodes
from .._database.declarations import check_offline
from .._describe.bundle import Bundle
from .._describe.cluster import Cluster
from .._describe.faults import VALUE_INVALID, Faults
from .._describe.render import ignored_rules, render
from .._describe.secrets import as_files
from .._describe.slurmdbd import conf_in
from .._engine.flow import Flow, Note, Report
from .._plan.wording import diff_files
from .._rendered import LISTING, listed, listing
from .._run import facts_file, parsed

VERSION_ASSUMED = Rule(
    "version-assumed",
    "warning",
    "Nothing says which Slurm release the files are for.",
    "`render` asks no host, so without slurm_version or cached facts it writes and checks for the newest.",
)


def render_all(clusters: Sequence[Cluster], dry: bool) -> Flow[Report]:
    """Write every cluster's folder or, if any has an error, none."""
    checked = [(cluster, *_checked(cluster)) for cluster in clusters]
    findings = [each for cluster, _, own in checked for each in without(own, ignored_rules(cluster))]
    faults, folders, diff = Faults(), {}, []
    for cluster, config, _ in () if errors(findings) else checked:
        folder = Path(cluster.variables["slurm_render_dir"], cluster.name).expanduser().absolute()
        folders[cluster.name] = str(folder)
        with faults.caught():
            diff += _write(folder, config, dry)
    if errors(findings := [*findings, *faults.findings()]):
        return Report(findings, ["Nothing was written."])
    yield Note(diff=diff)
    return Report(
        findings, [f"{name}: {folder}" for name, folder in folders.items()], {"folders": folders}, bool(diff)
    )


def _checked(cluster: Cluster) -> tuple[Mapping[str, str], list[Finding]]:
    faults = Faults()
    saved = _saved(cluster, faults)
    if faults.has(VALUE_INVALID):
        return {}, faults.findings()
    version = versions.choose(cluster, faults, saved.version if saved else "")
    if version is None:
        version = str(releases.NEWEST)
        if cluster.variables["slurm_version"] is None:
            message = f"The files of {cluster.name} are written for Slurm {version}, the newest that we know."
            faults.add(VERSION_ASSUMED.finding(message, "Set slurm_version."))
    bundle, findings = render(cluster, version, saved.measured if saved else None, offline=True)
    if bundle:
        bundle.config.update(_shown_database(bundle))
        findings += [*check_files(cluster, bundle.config, version), *check_offline(cluster, bundle.config)]
        if any(host.facts for host in cluster.hosts.values()):
            findings += check_nodes(cluster, bundle, parsed.read(bundle.config), version)[0]
    return bundle.config if bundle else {}, [*faults.findings(), *findings]


def _saved(cluster: Cluster, faults: Faults) -> facts_file.Saved | None:
    with faults.caught():
        if file := cluster.variables["slurm_facts_file"]:
            saved = facts_file.read(file, cluster)
            if database := cluster.database:
                database.address, database.os_family = (
                    saved.database.get(key, "") for key in ("address", "os_family")
                )
            cluster.variables = {
                **cluster.variables,
                "slurm_config_dir": cluster.variables["slurm_config_dir"] or saved.config_dir,
            }
            return saved
    return None


def _shown_database(bundle: Bundle) -> dict[str, str]:
    """Rendered folders end up in repositories and pipelines' artifacts, so the password stays out."""
    return {name: re.sub(r"(?m)^StoragePass=.*\n", "", text) for name, text in conf_in(bundle).items()}


def _write(folder: Path, config: Mapping[str, str], dry: bool) -> list[dict[str, str]]:
    ours = listed(folder)
    try:
        found = {
            name: read_text(str(folder / name))
            for name in {*CONFIG_FILES, *config, *ours}
            if (folder / name).exists()
        }
        # Of the files that are no longer rendered, only our own go.
        old = {
            name: text
            for name, text in found.items()
            if name in config or name in ours or "slurmwright" in text[:80]
        }
        changed = {
            name: replace(file, owner=str(os.geteuid()))
            for name, file in as_files(config, {}).items()
            if old.get(name) != config[name] or (folder / name).stat().st_mode & ~file.mode & 0o4
        }
        if ours != config.keys():
            changed[LISTING] = File(listing(config).encode(), 0o644, str(os.geteuid()))
        if not dry:
            put_files(folder, changed, old.keys() - config.keys())
    except (OSError, HostError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise RenderError(
            "slurm_render_dir", f"In {folder}: {cause}.", "Name a folder that you may write to."
        ) from None
    return diff_files(old, config, str(folder))
