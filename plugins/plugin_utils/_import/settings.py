"""Slurm's keys as an inventory holds them: in today's spelling, typed, and fit for the writer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

from ...module_utils._config import keys, releases, values
from ...module_utils._config.document import Document
from ...module_utils._config.keys import GLOBAL, Key, Kind, Standing
from ...module_utils._config.meaning import meaning
from ...module_utils._config.syntax import Pair
from ...module_utils._config.writer import RenderError, format_value, text_value
from ...module_utils._rules.secrets import quote
from .._conversion.data import typed_value
from .._describe.secrets import is_secret
from .secrets import refer
from .site import Data, Site

CONTROLLER_KEYS = ("SlurmctldHost", "ControlMachine", "ControlAddr", "BackupController", "BackupAddr")
_OLD_OPTIONS = (
    # The key, its option, what has replaced that, and the first release that we know to lack it.
    ("SelectType", "cons_res", "select/cons_tres", (23, 11)),
    ("CredType", "crypto/munge", "cred/munge", (22, 5)),
    ("SchedulerParameters", "max_job_bf", "bf_max_job_test", (22, 5)),
    ("TaskPluginParam", "Sched", "", (22, 5)),
    ("TaskPluginParam", "Cpusets", "", (22, 5)),
)
_OTHER_RELEASE = "If the cluster runs another release, name it with --slurm-version."
_BY_HAND = "If it matters, add what it was meant to say to the inventory."


def global_keys(site: Site, document: Document, but: Sequence[str] = ()) -> Data:
    """The keys that start a line, in the order of the file."""
    found: Data = {}
    for name, pairs in document.in_effect(site.release):
        key = keys.lookup(document.kind, GLOBAL, pairs[0].key)
        read = () if name in but else (_value(site, document.kind, key, pair) for pair in pairs)
        if typed := [each for each in read if each is not None]:
            found[name] = typed if typed[1:] else typed[0]
    return found


def record_keys(site: Site, file: str, kind: str, pairs: Mapping[str, Pair]) -> Data:
    found: Data = {}
    for name, pair in pairs.items():
        key = keys.lookup(file, kind, name)
        if key and key.canonical != name and key.canonical in pairs:
            continue  # Slurm takes the new spelling.
        if (value := _value(site, file, key, pair)) is not None:
            found[key.canonical if key else name] = value
    return found


def slurm_settings(site: Site) -> Data:
    """slurm_conf, less what other variables say."""
    document = site.conf.document
    renamed = ("AccountingStoreJobComment",) if releases.parse(site.version) >= (21, 8) else ()
    found = global_keys(site, document, ("ClusterName", *renamed, *CONTROLLER_KEYS))
    if renamed and (pair := document.pair(*renamed)):
        flags = values.items(document.get("AccountingStoreFlags"))
        if pair.value.lower() in ("yes", "true", "1") and "job_comment" not in flags:
            found["AccountingStoreFlags"] = [*flags, "job_comment"]
            site.left_out.add("AccountingStoreFlags")
        message = "AccountingStoreJobComment is now the flag job_comment of AccountingStoreFlags."
        site.lose(pair, message, "Nothing: the inventory says it that way.", "AccountingStoreJobComment")
    for name, old, new, since in () if site.lenient else _OLD_OPTIONS:
        if (pair := document.pair(name)) and name in found and site.release >= since:
            _update_option(site, found, pair, name, old, new)
    return found


def _update_option(site: Site, found: Data, pair: Pair, name: str, old: str, new: str) -> None:
    given = found[name]
    items = [each.partition("=") for each in (values.items(given) if isinstance(given, str) else given)]
    stale = [each[0].lower().removeprefix("select/") == old.lower() for each in items]
    if not any(stale):
        return
    kept = [
        "".join((new, *item[1:]) if gone else item) for item, gone in zip(items, stale) if new or not gone
    ]
    found[name] = kept if kept[1:] else "".join(kept)
    if not kept:
        del found[name]
    outcome = f"the inventory has {new}" if new else "it is left out"
    site.lose(pair, f"Slurm {site.release} has no {old} in {name}, so {outcome}.", _OTHER_RELEASE, name)


def _value(site: Site, file: str, key: Key | None, pair: Pair) -> object:
    """None for a key that is left out. That is reported unless it changes nothing."""
    name = key.canonical if key else pair.key
    read = key and key.standing(site.release) in (Standing.OK, Standing.DEFUNCT)
    read = read or (name, pair.value) == ("FastSchedule", "1")  # Slurm exits on its other values only.
    if not read and not (site.lenient and name.isalnum() and name[0].isalpha()):
        message = f"{quote(name)} is left out: Slurm {site.release} does not take it in {file}."
        advice = next((each.fix for each in site.faults_at(pair) if name in each.message), "")
        site.lose(
            pair,
            message,
            f"{_OTHER_RELEASE} Else, in the original: {advice}" if advice else _OTHER_RELEASE,
            name,
        )
        return None
    # Where an empty value overrides a default, the comparison says so. MailProg's depends on the host.
    if not pair.value.strip() and (not key or key.storage == "string") and name != "MailProg":
        return None
    try:
        value = _typed(key, pair.value)
        if "\ufffd" in pair.value:
            raise RenderError(name, "It is not UTF-8.")
    except RenderError as error:
        cause = "" if is_secret(key, name, pair.value) else f" {quote(error.message)}"
        site.lose(pair, f"{quote(name)} is left out, as its value cannot be written.{cause}", _BY_HAND, name)
        return None
    return refer(site, name, pair.value) if is_secret(key, name, pair.value) else value


@lru_cache(maxsize=4096)
def _typed(key: Key | None, text: str) -> object:
    """Raises RenderError if the writer would refuse it."""
    if key is None:
        return text_value(text, "")
    if key.name == "CryptoType":
        text = text.replace("crypto/", "cred/")
    elif "Debug" in key.name and key.kind is Kind.ENUM:
        text = str(meaning(key, text))  # A level's name for its number.
    value = typed_value(key, text)
    if isinstance(value, list):
        value = tuple(value) if value[1:] or key.canonical == "Features" else text
    format_value(key, value, key.name)
    return value
