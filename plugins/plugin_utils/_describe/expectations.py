"""slurm_expect: jobs that the cluster's policy must accept or refuse."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._config import values
from ...module_utils._config.amounts import parse_mib
from ...module_utils._config.keys import Key, Kind
from ...module_utils._config.writer import RenderError, did_you_mean, format_value, mapping, text_value
from .cluster import Cluster
from .faults import Faults
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_expect", "cluster", "dict", {}).means(
        "Jobs by name, each with `user`, `sbatch` and a `result` of `accepted` or `refused`. `preflight` and "
        "`install` try them in a sandbox, and stop if one fares otherwise."
    ),
)
GRANTED = ("partition", "time_limit", "memory", "qos", "account")
_KEYS = ("user", "sbatch", "result", "reason", *GRANTED)
_MOST = 500


class Expectation(NamedTuple):
    path: str
    user: str
    options: list[str]
    accepted: bool
    gets: Mapping[str, str]
    """By keys of GRANTED, as `canonical` has them."""
    reason: str


def contribute(model: Model) -> None:
    read(model.cluster, model.faults)


def read(cluster: Cluster, faults: Faults) -> list[Expectation]:
    found = []
    with faults.caught():
        if len(typed := cluster.variables["slurm_expect"]) > _MOST:
            raise RenderError("slurm_expect", f"This is over the limit of {_MOST} entries.", "Keep fewer.")
        for name, data in typed.items():
            with faults.caught():
                found.append(_one(f"slurm_expect.{name}", data))
    return found


def _one(path: str, data: object) -> Expectation:
    own = {key.lower(): value for key, value in mapping(data, path).items() if value is not None}
    for key in (each for each in own if each not in _KEYS):
        fix = did_you_mean(key, _KEYS, f"Use one of: {', '.join(_KEYS)}.")
        raise RenderError(f"{path}.{key}", f"{key} is not a key here.", fix)
    if "user" not in own:
        raise RenderError(path, "It does not say who submits the job.", "Add `user`.")
    result = text_value(own.get("result", "nothing"), f"{path}.result").strip().lower()
    if result not in ("accepted", "refused"):
        raise RenderError(f"{path}.result", f"This is {result}.", "Write accepted or refused.")
    for key in own.keys() & (("reason",) if result == "accepted" else GRANTED):
        raise RenderError(
            f"{path}.{key}", f"A job that is {result} has none.", "Remove it, or correct `result`."
        )
    user, reason = (
        text_value(own[key], f"{path}.{key}").strip() if key in own else "" for key in ("user", "reason")
    )
    gets = {key: _granted(key, own[key], f"{path}.{key}") for key in GRANTED if key in own}
    return Expectation(
        path, user, _options(own.get("sbatch", []), f"{path}.sbatch"), result == "accepted", gets, reason
    )


def _options(typed: object, path: str) -> list[str]:
    """A list may hold one word an entry, or an option with its value."""
    texts = (str(each) for each in (typed if isinstance(typed, list) else [typed]))
    try:
        words = [word for text in texts for word in shlex.split(text)]
    except ValueError as error:
        raise RenderError(path, f"{error}.", "Write the options as in a shell.") from None
    if words and (not words[0].startswith("-") or "\0" in "".join(words)):
        raise RenderError(path, f"{words[0]!r} is no option of sbatch.", "Give only options, and no script.")
    return words


def _granted(key: str, value: object, path: str) -> str:
    try:
        if key == "time_limit":
            return canonical(key, format_value(Key("", "", key, Kind.TIME, "string", ()), value, path) or "")
        return canonical(key, text_value(value, path).strip())
    except ValueError as error:
        raise RenderError(path, str(error), "Correct it.") from None


def canonical(key: str, text: str) -> str:
    if key == "time_limit":
        return f"{values.minutes(text):.0f}"
    return str(parse_mib(text)) if key == "memory" else text if key == "partition" else text.lower()
