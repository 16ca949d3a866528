"""What the files mean to Slurm, against what the live controller has."""

from __future__ import annotations

from .._config.meaning import log_level
from .._slurm.configured import PARTITION, SETTINGS, Difference, Values, canonical, differences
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
