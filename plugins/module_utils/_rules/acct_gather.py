"""acct_gather.conf, against the plugins that slurm.conf loads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._config import keys
from .._config.document import Document
from .._findings import Example, Finding, Rule
from .context import Context
from .formats import refuse
from .plugin_files import PLUGIN_FILE_MISSING
from .settings import MISSING_SETTING

_FILE = "acct_gather.conf"
PLUGIN_NOT_LOADED = Rule(
    "plugin-not-loaded",
    "error",
    "acct_gather.conf has a key of a plugin that slurm.conf does not choose.",
    "Each plugin brings its own keys, so without it they are unknown, and slurmctld and slurmd exit.",
    Example(
        f"# {_FILE}\nProfileHDF5Dir=/shared/profiles",
        f"AcctGatherProfileType=acct_gather_profile/hdf5\n# {_FILE}\nProfileHDF5Dir=/shared/profiles",
    ),
    ("Could not open/read/parse acct_gather.conf", "defined options for plugins that are not loaded"),
)

_IN_BOTH = (
    "AuthenticationType|CalcAdjustment|CipherSuiteId|DisableAutoProbe|Driver.*|Frequency|Password"
    "|PrivilegeLevel|ProtocolVersion|RegisterSpacing|.*Timeout|Username|WorkaroundFlags"
)
_OWNERS = (
    (f"EnergyIPMI({_IN_BOTH})", "Energy", ("ipmi", "xcc")),
    ("EnergyIPMI.*", "Energy", ("ipmi",)),
    ("EnergyXCC.*", "Energy", ("xcc",)),
    (".*OFEDPort", "Interconnect", ("ofed",)),
    ("Sysfs.*", "Interconnect", ("sysfs",)),
    ("ProfileHDF5.*", "Profile", ("hdf5",)),
    ("ProfileInfluxDB.*", "Profile", ("influxdb",)),
)
_SENSORS = re.compile(r"[^=]+=(?:[0-9]*|DCMI|DCMI_ENHANCED)(?:,(?:[0-9]*|DCMI|DCMI_ENHANCED))*")


def check_acct_gather(context: Context) -> Iterator[Finding]:
    document = context.document(_FILE)
    if document:
        yield from _owners(context, document)
        yield from _values(context, document)
    if context.is_whole(document) if document else context.absent(_FILE):
        yield from _required(context, document or Document(_FILE, _FILE))


def _owners(context: Context, document: Document) -> Iterator[Finding]:
    said = set()
    for name, pairs in document.settings.items():
        if not keys.lookup(_FILE, keys.GLOBAL, name) or not context.accepted(pairs[0]):
            continue
        kind, plugins = next(each[1:] for each in _OWNERS if re.fullmatch(each[0], name))
        choices = [f"AcctGather{kind}Type", *(["AcctGatherInfinibandType"] if kind == "Interconnect" else [])]
        loaded = any(context.loads(key, plugin) for key in choices for plugin in plugins)
        if not loaded and context.trusts(*choices) and plugins[0] not in said:
            said.add(plugins[0])
            plugin = f"acct_gather_{kind.lower()}/{plugins[0]}"
            message = f"{name} is a key of {plugin}, which is not loaded, so Slurm would not start."
            fix = f"Set {choices[0]}={plugin} in slurm.conf, or remove that plugin's keys."
            yield context.report(PLUGIN_NOT_LOADED, pairs[0], message, fix)


def _values(context: Context, document: Document) -> Iterator[Finding]:
    for pair in filter(None, map(document.pair, ("ProfileHDF5Default", "ProfileInfluxDBDefault"))):
        if context.accepted(pair) and not re.search(
            "none|all|energy|task|lustre|network", pair.value.lower()
        ):
            fix = "Write All, None, or some of Energy, Task, Lustre and Network."
            yield refuse(context, pair, "names nothing to profile", fix)
    sensors = document.pair("EnergyIPMIPowerSensors")
    if sensors and sensors.value and context.accepted(sensors):
        entries = list(filter(None, sensors.value.split(";")))
        if not all(map(_SENSORS.fullmatch, entries)) or not re.search("(^|;)node=", sensors.value.lower()):
            fix = "Write labels with sensor numbers, one of them Node, as in Node=16,19;Socket0=16."
            yield refuse(context, sensors, "is no list of sensors with one for Node", fix)


def _required(context: Context, document: Document) -> Iterator[Finding]:
    key, needed = "AcctGatherProfileType", []
    if context.loads(key, "hdf5"):
        needed = ["ProfileHDF5Dir"]
    elif context.loads(key, "influxdb"):
        needed = ["ProfileInfluxDBHost", "ProfileInfluxDBDatabase"]
        needed += ["ProfileInfluxDBRTPolicy"] if context.release < (26, 5) else []
        needed += ["ProfileInfluxDBUser"] if document.pair("ProfileInfluxDBPass") else []
    lacking = [name for name in needed if not document.pair(name)]
    if document.pair("ProfileInfluxDBExtraTags") and "grouped_fields" not in document.get(
        "ProfileInfluxDBFlags"
    ):
        lacking.append("ProfileInfluxDBFlags=grouped_fields")
    if lacking and context.trusts(key):
        message = f"{context.conf.get(key)} needs {', '.join(lacking)} in {_FILE}, so Slurm would not start."
        rule = MISSING_SETTING if document.files else PLUGIN_FILE_MISSING
        yield context.report(rule, key, message, "Set that there, or remove the plugin.")
