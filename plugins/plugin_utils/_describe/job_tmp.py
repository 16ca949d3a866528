"""A private TMPDIR on node-local storage for every job."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Mapping
from typing import Any

from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Rule
from .cluster import COMPUTE
from .hooks import can_be_served
from .model import HEADER, Model
from .plugins import container_plugins
from .variable import Variable

TMPDIR_INHERITED = Rule(
    "tmpdir-inherited",
    "warning",
    "Jobs get no TMPDIR of their own, because a SPANK plugin runs tasks in containers.",
    "Only a TaskProlog can set it, and Slurm looks for that inside the container and ends the task if it is "
    "not there. So with Pyxis and its like we set none, unless slurm_job_tmp is true.",
)
VARIABLES = (
    Variable("slurm_job_tmp", "cluster", "bool", None).means(
        "Give every job a private TMPDIR on each of its nodes. Unset: on, unless slurm_defaults is false, "
        "a SPANK plugin runs containers, or "
        "there are cloud or dynamic nodes to which Slurm cannot send the scripts, as before 23.11."
    ),
    Variable("slurm_job_tmp_base", "cluster", "str", None).means(
        "A local folder, for this use alone, that holds them. Without it, `slurm-jobs` in TmpFS or /var/tmp."
    ),
    Variable("slurm_private_tmp", "cluster", "bool", False).means(
        "Have Slurm mount a private /tmp and /dev/shm for each job instead, and set TMPDIR to /tmp."
    ),
)

SWEEPER = "/etc/tmpfiles.d/slurmwright.conf"
_PATH = re.compile(r"(/[A-Za-z0-9_][A-Za-z0-9_.+-]*){2,}")
_CREATE = """\
# Only root may write to the base, so a user can put nothing in the place of a job's folder. Whatever a
# user has made in the base's own place, as anyone can in /var/tmp, is moved aside.
if [ -L "$base" ] || { [ -e "$base" ] && ! { [ -d "$base" ] && [ -O "$base" ]; }; }; then
    mv -T "$base" "$(mktemp -d "$base.foreign.XXXXXX")/found"
fi
[ -d "$base" ] || (umask 022 && mkdir -p "$base")
[ ! -L "$base" ] && [ -O "$base" ] || exit 1
folder=$base/${SLURM_JOB_ID:?}
if [ -e "$folder" ] && [ "$(stat -c %u "$folder")" != "$SLURM_JOB_UID" ]; then
    rm -rf --one-file-system "$folder"
fi
[ -d "$folder" ] || mkdir -m 0700 "$folder"
chown "$SLURM_JOB_UID:${SLURM_JOB_GID-}" "$folder"
"""
_EXPORT = """\
# A job that was running before this was switched on has no such folder, and `srun --no-allocate` no job.
if [ -O "$base/${SLURM_JOB_ID:-none}" ]; then echo "export TMPDIR=$base/$SLURM_JOB_ID"; fi
"""
_REMOVE = """\
# rm follows no symbolic link. What it cannot remove, such as a user's mount, is no reason to drain the node.
if [ ! -L "$base" ] && [ -O "$base" ]; then
    rm -rf --one-file-system "$base/${SLURM_JOB_ID:?}" ||
        logger -t slurmwright "$base/$SLURM_JOB_ID remains" || :
fi
"""
_SCRIPTS = {"Prolog": _CREATE, "TaskProlog": _EXPORT, "Epilog": _REMOVE}


def base_of(variables: Mapping[str, Any], tmp_fs: str) -> str:
    parent = tmp_fs if tmp_fs and "%" not in tmp_fs else "/var/tmp"
    return posixpath.normpath(variables["slurm_job_tmp_base"] or f"{parent}/slurm-jobs")


def contribute(model: Model) -> None:
    variables = model.cluster.variables
    wanted = variables["slurm_job_tmp"]
    if wanted is None:
        wanted = model.opinionated and (not model.self_configuring or _reaches_every_node(model))
    if not wanted and not variables["slurm_private_tmp"]:
        return
    # Slurm starts TaskProlog after such a plugin has entered the container, and ends the task if it can't.
    containers = [] if variables["slurm_job_tmp"] else container_plugins(model)
    if containers and variables["slurm_job_tmp"] is None:
        message = f"Jobs keep the submitter's TMPDIR, as our script would end those of {containers[0]}."
        fix = "Set slurm_job_tmp to false, or to true once every container mounts the TaskProlog's folder."
        model.faults.report(TMPDIR_INHERITED, message, fix)
    if containers and not variables["slurm_private_tmp"]:
        return
    base = model.bundle.job_tmp_base = base_of(variables, model.setting("TmpFS"))
    if not _PATH.fullmatch(base) or base in ("/var/tmp", "/dev/shm"):
        fix = "Name a folder for this use alone, with plain characters, such as /scratch/jobs."
        raise RenderError("slurm_job_tmp_base", f"Jobs' folders cannot be kept in {base}.", fix)
    if variables["slurm_private_tmp"]:
        _private_tmp(model, base)
        if not containers:
            model.hooks.setdefault("TaskProlog", {})["job-tmp"] = (
                f"#!/bin/sh\n{HEADER}echo 'export TMPDIR=/tmp'\n"
            )
    else:
        head = f"#!/bin/sh\n{HEADER}set -eu\nPATH=/usr/bin:/bin\nbase={shlex.quote(base)}\n"
        for key, body in _SCRIPTS.items():
            model.hooks.setdefault(key, {})["job-tmp"] = head + body
    model.add_file(SWEEPER, sweeping(base), model.cluster.role(COMPUTE))


def sweeping(base: str) -> str:
    """No epilog runs for the jobs of a node that crashes."""
    return f"{HEADER}R! {base}/[0-9]*\n"


def _reaches_every_node(model: Model) -> bool:
    """Not if the site has set a key to null, or to a served script that ours would displace."""
    typed = {key: model.typed.get(key, "") for key in _SCRIPTS}
    return can_be_served(model) and all(
        value is not None and (value[:1] in ("", "/") or (key != "TaskProlog" and model.release >= (24, 5)))
        for key, value in typed.items()
    )


def _private_tmp(model: Model, base: str) -> None:
    if model.release >= (25, 11):
        model.need("NamespaceType", "namespace/tmpfs", "slurm_private_tmp")
    else:
        model.need("JobContainerType", "job_container/tmpfs", "slurm_private_tmp")
    model.need("PrologFlags", "Contain", "slurm_private_tmp")
    model.bundle.config["job_container.conf"] = f"{HEADER}AutoBasePath=true\nBasePath={base}\n"
