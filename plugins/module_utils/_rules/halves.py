"""Global settings that do nothing without another one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._findings import Finding
from .context import Context
from .secrets import quote
from .settings import IGNORED_SETTING


class _Half(NamedTuple):
    key: str
    needs: str
    """The other key, and after an equals sign what its value must hold."""
    options: str = ""
    """A pattern for the options of `key` that this is about, if not all."""


_HALVES = (
    _Half("AccountingStoreFlags", "AccountingStorageType=accounting_storage/slurmdbd", "job_(script|env)"),
    _Half("AcctGatherNodeFreq", "AcctGatherEnergyType"),
    _Half("AuthAltParameters", "AuthAltTypes"),
    _Half("CertmgrParameters", "CertmgrType"),
    _Half("CliFilterParameters", "CliFilterPlugins"),
    _Half("HealthCheckInterval", "HealthCheckProgram"),
    _Half("JobAcctGatherParams", "JobAcctGatherType=jobacct_gather/linux", "UsePSS|NoShared"),
    _Half("JobCompLoc", "JobCompType"),
    _Half("PreemptParameters", "PreemptType"),
    _Half("SchedulerParameters", "SchedulerType=sched/backfill", r"\bbf_\w+"),
    _Half("X11Parameters", "PrologFlags=X11"),
)
_DEFAULTS = {"SchedulerType": "sched/backfill"}


def check_halves(context: Context) -> Iterator[Finding]:
    for key, needs, options in _HALVES:
        other, _, wanted = needs.partition("=")
        value, given = context.conf.get(key), context.conf.get(other, _DEFAULTS.get(other, ""))
        found = re.search(options, value, re.IGNORECASE) if value.strip("0") else None
        if found and not (given and wanted.lower() in given.lower()) and context.trusts(key, other):
            what = f"{quote(found[0])} in {key}" if options else key
            message = f"{what} has no effect without {needs}."
            yield context.report(IGNORED_SETTING, key, message, "Set that, or remove this.")
