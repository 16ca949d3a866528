"""A reference to a secret that lets `render` go on while it is not set, and stops every other run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ...module_utils._findings import Finding, Rule

SECRET_NOT_SET = Rule(
    "secret-not-set",
    "error",
    "The inventory refers to a secret that has not been given.",
    "`slurmwright import` copies no password, but refers to a variable, with a stand-in that starts with "
    "NOT-SET. For `render` that is a warning. No host gets the stand-in, so this rule cannot be ignored.",
)
_STAND_IN = re.compile(r"NOT-SET:(\w+)")


def stand_in(variable: str) -> str:
    return f"NOT-SET:{variable}"


def reference(variable: str) -> str:
    return f"{{{{ {variable} | default('{stand_in(variable)}') }}}}"


def unset_secrets(variables: Mapping[str, object], offline: bool) -> Iterator[Finding]:
    for name, value in variables.items():
        for secret in _STAND_IN.findall(str(value)):
            message = f"{name} refers to the secret {secret}, which is not set."
            fix = f"Set {secret} to the value that the cluster has now, best in a vault."
            yield SECRET_NOT_SET.finding(message, fix, severity="warning" if offline else None)
