"""Keys that take words from a fixed set: enumerations, flag lists and plugin names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._config.keys import Key
from .._config.releases import KNOWN
from .._config.syntax import Pair
from .._findings import Example, Finding, Rule
from . import vocabulary
from .context import Context
from .secrets import quote
from .vocabulary import LAX_LISTS, ONE_OF, PLUGINS, STRICT_LISTS, Plugins, Word

UNKNOWN_OPTION = Rule(
    "unknown-option",
    "error",
    "A key holds a word that this release refuses.",
    "Keys such as SelectTypeParameters, PrologFlags and DebugFlags take only certain words, and Slurm "
    "exits on any other. The set differs between releases.",
    Example("PrologFlags=Contian", "PrologFlags=Contain"),
    ("Invalid PrologFlag", "Invalid DebugFlag", "Bad SelectTypeParameter"),
)
IGNORED_OPTION = Rule(
    "ignored-option",
    "warning",
    "A list holds an option that this release ignores or misreads.",
    "In lists such as SchedulerParameters and PriorityFlags, Slurm searches for the words that it knows, and "
    "says nothing of the rest. A number is read up to its first other character. A flag is on wherever its "
    "name appears, whatever follows it.",
    Example("SchedulerParameters=bf_window=2d", "SchedulerParameters=bf_window=2880"),
    ("Invalid SchedulerParameters",),
)
UNKNOWN_PLUGIN = Rule(
    "unknown-plugin",
    "error",
    "This release has no plugin of that name.",
    "A program exits when it can't load a plugin. Names are case-sensitive, and most need their prefix, as "
    "in sched/backfill. If the plugin is your site's own, ignore this rule; a trial start shows whether it "
    "loads.",
    Example("SchedulerType=backfill", "SchedulerType=sched/backfill"),
    ("Couldn't find the specified plugin name for",),
)

_BARE_NUMBERS = ("JobAcctGatherFrequency", "GpuFreqDef")


def check_words(context: Context, key: Key, pair: Pair) -> Iterator[Finding]:
    name = key.name
    if name in PLUGINS:
        yield from _check_plugins(context, key, pair, PLUGINS[name])
    elif name in ONE_OF:
        yield from check_word(context, key, pair, pair.value, ONE_OF[name])
    elif name in STRICT_LISTS and (name, key.record) != ("SelectTypeParameters", "PartitionName"):
        fatal = (name, key.record) != ("PreemptMode", "PartitionName") or context.release < (24, 11)
        for item in values.items(pair.value):
            yield from check_word(context, key, pair, item, STRICT_LISTS[name], fatal)
    elif vocabulary.lax_words(key):
        for item in values.items(pair.value):
            if not (name in _BARE_NUMBERS and item.isdigit()):
                yield from _check_option(context, key, pair, item)


def check_word(
    context: Context, key: Key, pair: Pair, item: str, known: str, fatal: bool = True
) -> Iterator[Finding]:
    """One word of a value, which must be among the `known`."""
    name, equals, _ = item.partition("=")
    word = vocabulary.words(known).get(name.lower())
    if word and bool(equals) != bool(word.argument):
        word = None
    if not word or not word.first <= context.release <= word.last:
        reason, fix = _unknown(context, item, word, known)
        message = (
            f"`{quote(item)}` in {key.name} {reason}, so Slurm {context.release} would "
            f"{'not start' if fatal else 'misread it'}."
        )
        yield context.report(
            UNKNOWN_OPTION, pair, message, fix, severity=context.if_unknown if fatal else "warning"
        )


def _check_option(context: Context, key: Key, pair: Pair, item: str) -> Iterator[Finding]:
    known = vocabulary.lax_words(key)
    name, equals, argument = item.partition("=")
    word = vocabulary.words(known).get(name.lower())
    shown = f"`{quote(item)}` in {key.name}"
    if not word or not word.first <= context.release <= word.last:
        reason, fix = _unknown(context, name, word, known)
        message = f"{shown} {reason}, so Slurm {context.release} would not act on it as written."
        homes = (other for other, listed in LAX_LISTS.items() if name.lower() in vocabulary.words(listed))
        if not word and (home := next(homes, None)) and len(name) > 8:
            fix = f"Move it to {home}."
    elif equals and not word.argument:
        message = f"{shown} takes no value: Slurm would turn it on whatever follows."
        fix = f"Write {word.name} alone, or leave it out."
    elif not argument and word.argument in ("#", "*"):
        message, fix = f"{shown} has no value, so it would not take effect.", f"Write {word.name}=VALUE."
    elif word.argument != "#":
        return
    elif not re.fullmatch("-?[0-9]+", argument):
        message = f"Slurm would read {shown} as {values.leading_integer(argument)}."
        fix = "Write a plain whole number, with no unit, and a comma before the next option."
    else:
        low, high = vocabulary.OPTION_RANGES.get(word.name, (0, 2**32 - 1))
        if low <= values.leading_integer(argument) <= high and item.lower() != "bf_interval=0":
            return
        message = f"{shown} is out of range, so Slurm would use its default."
        fix = f"Choose a number from {max(low, 1) if low else 0} to {high}."
    yield context.report(IGNORED_OPTION, pair, message, fix)


def _unknown(context: Context, item: str, word: Word | None, known: str, prefix: str = "") -> tuple[str, str]:
    """Why a word does not work in this release, and the fix."""
    if word and word.first > context.release:
        return f"came with {word.first}", "Remove it, or upgrade first."
    if word:
        fix = vocabulary.SUCCESSORS.get(word.name.lower(), "Remove it.")
        return f"is gone since {KNOWN[KNOWN.index(word.last) + 1]}", fix
    choices = vocabulary.current(known, context.release)
    listed = ", ".join(prefix + choice for choice in choices)
    usual = f"Use one of {listed}." if len(choices) <= 12 else "Remove it, or see Slurm's manual."
    return "is unknown", context.suggest(item, choices, known, usual, prefix)


def _check_plugins(context: Context, key: Key, pair: Pair, plugins: Plugins) -> Iterator[Finding]:
    release, value = context.release, pair.value
    if key.name == "CgroupPlugin" and (value == "autodetect" or (value == "disabled" and release >= (24, 5))):
        return
    if key.name == "RoutePlugin" and release >= (23, 11):
        if "tree" not in value.lower() and value != "route/default":
            message = f"Slurm {release} has no route plugins, and would ignore RoutePlugin={quote(value)}."
            yield context.report(IGNORED_OPTION, pair, message, "Use TopologyParam=RouteTree.")
        return
    if key.name == "LaunchType" and release >= (23, 2):
        return
    if release >= plugins.none_from and "none" in value.lower() and _any_none(context, key, value):
        if len(values.items(value)) > 1:
            message = f"Because {key.name} holds the word none, Slurm would load none of its plugins."
            yield context.report(IGNORED_OPTION, pair, message, "Remove the none entry.")
        return
    several = plugins.several or (key.name == "TLSType" and release < (25, 5))
    for item in values.items(value) if several else [value]:
        item = _respelt(context, key, item)
        has_prefix = item.startswith((f"{plugins.prefix}/", f"{plugins.prefix}_"))
        name = item[len(plugins.prefix) + 1 :] if has_prefix else item
        word = vocabulary.words(plugins.names).get(name.lower())
        word = word if word and word.name == name else None
        if word and word.first <= release <= word.last:
            if name == "openmpi":
                message = "MpiDefault=openmpi is obsolete, and Slurm would take it for none."
                yield context.report(IGNORED_OPTION, pair, message, "Write pmix, pmi2 or none.")
                continue
            if key.name == "MpiDefault" and has_prefix:
                reason, fix = "has a prefix, which Slurm adds itself", f"Write {name}."
            elif has_prefix or release >= plugins.bare_from:
                continue
            else:
                reason, fix = "lacks its prefix", f"Write {plugins.prefix}/{name}."
        else:
            prefix = "" if key.name == "MpiDefault" else f"{plugins.prefix}/"
            reason, fix = _unknown(context, name.rpartition("/")[2], word, plugins.names, prefix)
        fatal = release >= plugins.fatal_from and _is_loaded(context, key, item)
        effect = f"{plugins.daemon} would not start" if fatal else "Slurm would run without it"
        message = f"The plugin `{quote(item)}` in {key.name} {reason}, so {effect}."
        yield context.report(
            UNKNOWN_PLUGIN, pair, message, fix, severity=context.if_unknown if fatal else "warning"
        )


def _is_loaded(context: Context, key: Key, item: str) -> bool:
    if key.name == "AuthType":
        return bool(item)
    if key.name == "PrioritySiteFactorPlugin":
        return context.multifactor
    return key.name != "TopologyPlugin" or context.release < (25, 5) or "topology.yaml" not in context.files


def _any_none(context: Context, key: Key, value: str) -> bool:
    exact_only = key.name == "TopologyPlugin" and context.release >= (25, 5)
    return not exact_only or value.lower() in ("none", "topology/none")


def _respelt(context: Context, key: Key, item: str) -> str:
    """Older spellings that Slurm rewrites before it looks for the plugin."""
    if key.name == "MpiDefault" and context.release >= (23, 11) and "openmpi" in item.lower():
        return "openmpi"
    if key.name == "CryptoType":
        return item.replace("crypto", "cred", 1)
    if key.name == "CredType" and context.release >= (23, 11):
        return item.replace("auth/", "cred/", 1)
    if key.name == "JobContainerType" and context.release >= (25, 11):
        return item.replace("namespace/linux", "tmpfs").replace("namespace/", "job_container/", 1)
    if key.name == "NamespaceType":
        return item.replace("job_container/", "namespace/", 1)
    if key.name == "TopologyPlugin" and context.release >= (25, 5) and item.lower().endswith("default"):
        return f"topology/{item.lower().removeprefix('topology/')}"
    if key.name == "TLSType" and context.release < (25, 5) and "/" not in item:
        return f"tls/{item}"
    return item.replace("infiniband", "interconnect")
