"""A site's job_submit.lua and SPANK plugins."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress

from ...module_utils._config.writer import RenderError, did_you_mean, mapping, text_value
from ...module_utils._host import spank
from .cluster import Cluster
from .model import HEADER, Model
from .scripts import read_source
from .variable import Variable

VARIABLES = (
    Variable("slurm_job_submit", "cluster", "str", None).means(
        "job_submit.lua, as its text or its file on the control node. The trial start loads it first."
    ),
    Variable("slurm_spank_plugins", "cluster", "list", []).means(
        "The lines of plugstack.conf, each with `path`, and optionally `args` and `required` (true)."
    ),
)
_KEYS = ("path", "args", "required")


def contribute(model: Model) -> None:
    variables = model.cluster.variables
    if variables["slurm_job_submit"]:
        model.bundle.config["job_submit.lua"] = read_source("slurm_job_submit", variables["slurm_job_submit"])
        model.need("JobSubmitPlugins", "lua", "slurm_job_submit")
    if text := _plugstack(model.cluster):
        model.bundle.config["plugstack.conf"] = text


def _plugstack(cluster: Cluster) -> str:
    entries = enumerate(cluster.variables["slurm_spank_plugins"])
    if lines := [_line(entry, f"slurm_spank_plugins[{index}]") for index, entry in entries]:
        # Packaged plugins announce themselves in this folder.
        lines.append(f"include {cluster.config_dir}/plugstack.conf.d/*.conf")
        return HEADER + "".join(f"{line}\n" for line in lines)
    return ""


def plugstack_files(cluster: Cluster) -> dict[str, str]:
    """The inventory's texts for plugstack.conf and its folder, by name."""
    given = cluster.variables["slurm_files"].items()
    files = {name: str(text) for name, text in given if name.startswith("plugstack.conf")}
    with suppress(RenderError):  # `contribute` reports it.
        if text := _plugstack(cluster):
            files["plugstack.conf"] = text
    return files


def container_plugins(model: Model) -> list[str]:
    """The SPANK plugins that run tasks under another root."""
    named = (each for text in plugstack_files(model.cluster).values() for each in spank.named_in(text))
    measured = (each for host in model.bundle.measured.values() for each in host.container_plugins)
    return sorted({*map(posixpath.basename, filter(spank.is_known_for_containers, named)), *measured})


def _line(entry: object, path: str) -> str:
    given = mapping(entry, path)
    for key in given:
        if key not in _KEYS:
            raise RenderError(
                f"{path}.{key}", f"{key} is not a key here.", did_you_mean(key, _KEYS, "Remove it.")
            )
    arguments = given.get("args") or []
    words = [
        text_value(given.get("path"), f"{path}.path"),
        *(
            text_value(each, f"{path}.args")
            for each in (arguments if isinstance(arguments, list) else [arguments])
        ),
    ]
    if bad := [word for word in words if re.search(r"[\s#]", word)]:
        message = f"plugstack.conf cannot hold {bad[0]!r}: it has a blank or a hash sign."
        raise RenderError(path, message, "Give each argument as an entry of `args`.")
    required = Variable(f"{path}.required", "cluster", "bool", True).read(given.get("required"))
    return " ".join(["required" if required else "optional", *words])
