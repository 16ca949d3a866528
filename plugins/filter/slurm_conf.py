"""Filters for slurm.conf and hostlists. Each is documented in a YAML file of its name."""

from __future__ import annotations

from collections.abc import Callable

from ..module_utils._config import releases
from ..module_utils._config.hostlist import expand, fold
from ..module_utils._config.writer import RenderError, describe, host_names
from ..plugin_utils._conversion import data
from ..plugin_utils._filtering import as_filter


def to_slurm_conf(value: object, slurm_version: str | float | None = None) -> str:
    try:
        known = slurm_version is None or releases.resolve(slurm_version)[1]
    except ValueError as error:
        raise RenderError("slurm_version", f"{error}.") from None
    return data.to_slurm_conf(value, lenient=not known)


def hostlist_expand(value: object) -> list[str]:
    return expand(value) if isinstance(value, str) else host_names(value, "the input")


def hostlist_fold(value: object) -> str:
    if not isinstance(value, (str, list)):
        raise RenderError("the input", f"This must be a list of names, not {describe(value)}.")
    if isinstance(value, str):
        return fold(expand(value))
    for index, name in enumerate(value):
        if isinstance(name, bool) or not isinstance(name, (str, int)):
            raise RenderError(
                f"the input[{index}]", f"A name must be text, not {describe(name)}.", "Quote it."
            )
    return fold(map(str, value))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        functions = (to_slurm_conf, data.from_slurm_conf, hostlist_expand, hostlist_fold)
        return {function.__name__: as_filter(function) for function in functions}
