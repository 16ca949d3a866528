"""What the files mean to Slurm, against what the live controller has."""

from __future__ import annotations

import re

from .._config.meaning import log_level
from .._config.slurm_conf import SlurmConf
from .._slurm.configured import (
    NODE,
    PARTITION,
    SETTINGS,
    Difference,
    Values,
    canonical,
    differences,
    gres_counts,
    read,
)
from .._slurm.live import Live
from .._trial.candidate import HARMLESS_PROGRAM, ROOT
from .outcome import Outcome
from .stage import Stage

_EDITABLE = (
    "DebugFlags",
    "FairShareDampeningFactor",
    "SlurmctldDebug",
    "SuspendExcNodes",
    "SuspendExcParts",
    "SuspendExcStates",
)
"""The settings that scontrol can change."""
_ADAPTED = ("ReconfigFlags", "SlurmctldHost")
"""The sandbox gets only a part of what the files say for these."""


def completed(values: Values, stage: Stage) -> Values:
    """A sandbox's values, with those that it had to go without taken from the files."""
    values[SETTINGS]["SlurmctldDebug"] = log_level(stage.conf.get("SlurmctldDebug", "info"))
    for own in (own for own in values.values() if "Features" in own):
        own["ActiveFeatures"] = own["Features"]
    for name, partition in stage.conf.partitions.items() if stage.has_database else ():
        own = values.get(PARTITION + name, {})
        for kind in ("Accounts", "Qos"):
            denying = partition.get(f"Deny{kind}") and not partition.get(f"Allow{kind}")
            key = f"Deny{kind}" if denying else f"Allow{kind}"
            own.pop(f"Allow{kind}", None)
            own[key] = canonical(key, partition.get(key) or "ALL")
        for key, typed in (("QoS", "QOS"), ("TRESBillingWeights", "TRESBillingWeights")):
            own[key] = canonical(key, partition.get(typed))
    return values


def expect_gres(values: Values, old: SlurmConf, new: SlurmConf, live: Live) -> None:
    """A sandbox shows a node's saved GRES, since no node registers there. One that answers will do so."""
    for name, node in live.nodes.items():
        if node.heard_from and not node.asleep and name in old.nodes and name in new.nodes:
            was, will = (gres_counts(conf.nodes[name].get("Gres")) for conf in (old, new))
            if (own := values.get(NODE + name)) and was != will != gres_counts(own.get("Gres", "")):
                own["Gres"] = will


def edits(live: Values, stage: Stage, every_setting: bool) -> list[Difference]:
    """Where a controller differs from its own files. Of the settings, only those that scontrol can change."""
    files = completed(stage.ask(read, {}), stage)
    found = [
        each
        for each in differences(live, files)
        if each.subject != SETTINGS or each.key in _EDITABLE or (every_setting and _is_plain(each, stage))
    ]
    features = {each.subject for each in found if each.key == "Features"}
    gone = (Difference(each, "", "", "") for each in files if each.startswith(PARTITION) and each not in live)
    return [*(each for each in found if each.key != "ActiveFeatures" or each.subject not in features), *gone]


def _is_plain(setting: Difference, stage: Stage) -> bool:
    """Whether it is a number, which is no secret and which the sandbox has as it is typed."""
    numbers = all(re.fullmatch(r"[\d:.-]+( [a-z]+)?", each) for each in (setting.old, setting.new))
    return numbers and not (stage.has_database and setting.key.startswith("Accounting"))


def note(outcome: Outcome, live: Values, old: Values, new: Values) -> None:
    """`old` and `new` are the two sets of files, as a sandbox has read them."""
    edited = {
        each[:2] for each in differences(live, old) if each.subject != SETTINGS or each.key in _EDITABLE
    }
    for each in differences(live, new):
        # A setting tells something only if the sandbox, on the old files, shows what the live one has.
        faithful = each.subject != SETTINGS or each.old == old[SETTINGS].get(each.key, "")
        if each[:2] in edited:
            follows = each.key == "ActiveFeatures" and (each.subject, "Features") in edited
            outcome.edits += [] if follows else [each]
        elif (
            not faithful or each.key.startswith(_ADAPTED) or each.new == HARMLESS_PROGRAM or ROOT in each.new
        ):
            continue
        value = new[each.subject].get(each.key, "")
        outcome.expected.setdefault(each.subject, {})[each.key] = value
    for subject in (each for each in new if each not in live and each.startswith(PARTITION)):
        outcome.expected[subject] = {}
        if subject in old:
            outcome.edits.append(Difference(subject, "", "", ""))
