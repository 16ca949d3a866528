"""Power saving, on which cloud nodes depend."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import values
from .._findings import Example, Finding, Rule
from .context import Context
from .formats import INVALID_VALUE
from .node_names import some, unknown_nodes
from .partitions import unknown_partitions
from .secrets import quote
from .settings import MISSING_SETTING

_RESUME = "ResumeProgram=/opt/resume\nSuspendTime=600"
POWER_SAVING_OFF = Rule(
    "power-saving-off",
    "warning",
    "Power saving is set up in part, so it stays off.",
    "It needs SuspendProgram, ResumeProgram and a SuspendTime, either global or on a partition. Without all "
    "three no node is powered down, and no cloud node is ever started.",
    Example(_RESUME, f"SuspendProgram=/opt/suspend\n{_RESUME}"),
    ("power_save module disabled",),
)
POWER_TIMING = Rule(
    "power-timing",
    "warning",
    "A power-saving time defeats its purpose.",
    "A node that has not registered within ResumeTimeout is marked down, so that must cover a whole boot.",
    Example.within(f"SuspendProgram=/opt/suspend\n{_RESUME}\nResumeTimeout=@", "0", "600"),
    ("not resumed by ResumeTimeout",),
)

_PROGRAMS = ("SuspendProgram", "ResumeProgram")


def check_power(context: Context) -> Iterator[Finding]:
    conf = context.conf
    for record in conf.document.of_kind("PowerAction"):
        if context.intact(record) and not (record.get("Location") and record.get("Program").startswith("/")):
            message = "A PowerAction lacks its Location or an absolute Program, so Slurm would not start."
            yield context.report(MISSING_SETTING, record, message, "Add Location=slurmctld Program=/path.")
    yield from _exclusions(context)
    if context.trusts("SuspendTime", "PartitionName", *_PROGRAMS):
        yield from _completeness(context)


def _completeness(context: Context) -> Iterator[Finding]:
    conf = context.conf
    lines = (*conf.partition_lines, *conf.node_lines)
    times = list(
        filter(None, (context.pair("SuspendTime"), *(line.pairs.get("SuspendTime") for line in lines)))
    )
    timed = [pair for pair in times if pair.value.upper() not in ("NONE", "INFINITE", "-1")]
    missing = [key for key in _PROGRAMS if not context.pair(key)]
    cloud = [line for line in conf.node_lines if line.cloud]
    if conf.document.of_kind("PowerAction"):
        return
    if timed and missing:
        message = f"SuspendTime is set without {' and '.join(missing)}, so Slurm would turn power saving off."
        yield context.report(POWER_SAVING_OFF, timed[0], message, "Set both programs, or remove SuspendTime.")
    elif not timed and cloud:
        message = "Power saving is off, so Slurm would never start these cloud nodes."
        fix = f"Set {', '.join(missing)}{' and ' * bool(missing)}a SuspendTime in seconds."
        host = some(name for line in cloud for name in line.names)
        yield context.report(POWER_SAVING_OFF, cloud[0].record, message, fix, host=host)
    elif not times and not missing:
        message = "The power-saving programs are set without SuspendTime, so Slurm would never run them."
        yield context.report(POWER_SAVING_OFF, "SuspendProgram", message, "Set SuspendTime.")
    elif timed:
        options = conf.options("SlurmctldParameters")
        limited = context.number("SuspendRate", 60) or context.number("ResumeRate", 300)
        for name in ("power_save_interval", "power_save_min_interval"):
            if limited and context.release >= (23, 2) and values.leading_integer(options.get(name, "")) > 60:
                message = (
                    f"With {name} above 60 and a SuspendRate or ResumeRate, Slurm would turn power saving "
                    "off."
                )
                fix = "Lower it, or set both rates to 0."
                yield context.report(POWER_SAVING_OFF, "SlurmctldParameters", message, fix)
        if context.number("ResumeTimeout", 60) == 0:
            message = "With ResumeTimeout=0, Slurm would mark each node down as soon as it is powered up."
            yield context.report(POWER_TIMING, "ResumeTimeout", message, "Allow for a whole boot.")


def _exclusions(context: Context) -> Iterator[Finding]:
    yield from unknown_partitions(
        context, "SuspendExcParts", values.items(context.conf.get("SuspendExcParts"))
    )
    pair = context.pair("SuspendExcNodes")
    if not pair:
        return
    nodes = re.sub(r":[0-9]+(?=,|$)", "", pair.value)
    if ":" in nodes and not re.search(r"\[[^\]]*:", nodes):
        message = f"Slurm would not spare the nodes that `{quote(pair.value)}` means."
        yield context.report(INVALID_VALUE, pair, message, "Write as in n[1-8]:2,m[1-4].", severity="warning")
    elif ":" in pair.value and re.search(r"\[[^\]]*[,:]", nodes) and context.release >= (24, 11):
        message = (
            "Beside a count, slurmctld splits this list at commas and colons inside brackets, and would "
            "crash."
        )
        yield context.report(
            INVALID_VALUE, pair, message, "Define a NodeSet, and write its name and the count."
        )
    else:
        yield from unknown_nodes(
            context, pair, context.conf.select(pair._replace(value=nodes)).unknown, "warning"
        )
