"""What a run has measured, as a small file from which `render` writes the same files with no host."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._config.hostlist import expand, fold, natural_key
from ...module_utils._config.writer import RenderError
from ...module_utils._host.cpu import layout_for
from ...module_utils._host.shell import HostError
from ...module_utils._store.formats import Format
from .._describe.cluster import Cluster
from .._describe.measurement import Measurement

_VARIABLE = "slurm_facts_file"
_FORMAT = Format("Run `preflight` with slurm_facts_file to write it")
_OWN = ("hostname", "address")


class Saved(NamedTuple):
    version: str
    measured: Mapping[str, Measurement]
    database: Mapping[str, str]
    """The `address` and `os_family` of slurmdbd's host."""
    config_dir: str = ""


def of(cluster: Cluster, version: str, measured: Mapping[str, Measurement]) -> Saved:
    database = cluster.database
    known = (
        {"address": database.address, "os_family": database.os_family} if database and database.host else {}
    )
    return Saved(version, measured, known, cluster.config_dir)


def write(file: str, clusters: Mapping[str, Saved]) -> None:
    """The file's other clusters stay."""
    place, kept = Path(file).expanduser(), {}
    with suppress(HostError, LookupError, TypeError, ValueError):
        kept = dict(_FORMAT.read(place)["clusters"])
    for name, each in clusters.items():
        kept[name] = {**each._asdict(), "measured": list(_kinds(each.measured))}
    text = json.dumps({"format": _FORMAT.number, "clusters": dict(sorted(kept.items()))}, indent=2) + "\n"
    try:
        if not place.is_file() or place.read_bytes() != text.encode():
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_text(text, encoding="utf-8")
    except OSError as error:
        raise RenderError(
            _VARIABLE, f"Cannot write {place}: {error.strerror}.", "Name another file."
        ) from None


def _kinds(measured: Mapping[str, Measurement]) -> Iterator[dict[str, Any]]:
    """Alike hosts are one entry, with their names and addresses in the same order."""
    kinds: dict[str, list[str]] = {}
    for host in sorted(measured, key=natural_key):
        shared = replace(measured[host], hostname=None, address=None).record()
        text = json.dumps(
            {key: value for key, value in shared.items() if value not in (None, (), [])}, sort_keys=True
        )
        kinds.setdefault(text, []).append(host)
    for text, hosts in kinds.items():
        own = {key: _folded([getattr(measured[host], key) for host in hosts]) for key in _OWN}
        yield {"hosts": _folded(hosts), **own, **json.loads(text)}


def _folded(names: Sequence[str]) -> str | Sequence[str]:
    with suppress(ValueError):
        if all(names) and expand(folded := fold(names)) == names:
            return folded
    return names


def read(file: str, cluster: Cluster) -> Saved:
    try:
        if (own := _FORMAT.read(Path(file).expanduser())["clusters"].get(cluster.name)) is None:
            raise RenderError(_VARIABLE, f"{file} has no cluster {cluster.name}.", f"{_FORMAT.remedy}.")
        measured = {host: each for kind in own["measured"] for host, each in _hosts(dict(kind))}
        database = {key: str(value) for key, value in own["database"].items()}
        return Saved(str(own["version"]), measured, database, str(own["config_dir"]))
    except HostError as error:
        raise RenderError(_VARIABLE, f"{error}.", "Or unset it, and declare the hardware.") from None
    except RenderError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError):
        raise RenderError(_VARIABLE, f"{file} is damaged.", f"{_FORMAT.remedy}.") from None


def _hosts(kind: dict[str, Any]) -> Iterator[tuple[str, Measurement]]:
    columns = [expand(each) if isinstance(each, str) else each for each in map(kind.pop, ("hosts", *_OWN))]
    shared = Measurement(**kind)
    if shared.cpu:
        layout_for(shared.cpu, "")
    if not all(isinstance(each, (int, type(None))) for each in (shared.total_mb, shared.usable_mb)):
        raise ValueError
    for host, hostname, address in zip(*columns, strict=True):
        yield host, replace(shared, hostname=hostname and str(hostname), address=address and str(address))
