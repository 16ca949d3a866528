"""Passwords stay out of the inventory, which refers to a variable for each."""

from __future__ import annotations

import re

from ...module_utils._config.keys import Key
from .._describe.unset_secrets import reference
from .site import Site
from .text import Template, has_template

_WORD = r"(?:(?<!by)pass(?:wd|word|phrase)?|secret|token|(?:api|access|secret)[_.-]?key)"
_ASSIGNED = re.compile(rf"{_WORD}[\"']?[ \t]*[=:][ \t]*[\"']?[^\s$\"']", re.IGNORECASE)
_IN_URL = re.compile(r"://[^/:@\s]*:[^/\s]*@")
_IN_COMMAND = re.compile(
    r"\b(?:mysql|mariadb)\b.{0,300}? -p[\"']?\w|\bcurl\b.{0,300}? (?:-u|--user) *[\"']?[\w.@-]+:\w"
    r"|\bBearer +[\w.-]{16}|hooks\.slack\.com/services/\w"
)
_SETTING = re.compile(r"^([ \t]*)(#.*?)?\b(\w*(?:pass|password|token))([ \t]*=[ \t]*)(\S+)", re.I | re.M)
_COUNTS = re.compile(r"Licenses|Gres|TRES|Feature")
_SOCKET = re.compile(r"/.*(munge|sock).*")


def holds_secret(text: str) -> bool:
    return bool(_ASSIGNED.search(text) or _IN_URL.search(text) or _IN_COMMAND.search(text))


def is_secret(key: Key | None, name: str, text: str) -> bool:
    if name == "AccountingStoragePass" and _SOCKET.fullmatch(text):
        return False  # With slurmdbd this names the socket of a second munged.
    if key and _COUNTS.search(name):
        return False  # Such as Licenses=solver_token:20.
    return bool(key and key.secret) or holds_secret(f"{name}={text}")


def refer(site: Site, name: str, value: str, *, needed: bool = True) -> Template:
    """A reference to the variable that is to hold this key's value."""
    stem = "vault_" + re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    variable, number = stem, 1
    if not needed:
        template = f"{{{{ {variable} | default(omit) }}}}"
        site.secrets[template] = value
        return Template(template)
    while site.secrets.setdefault(reference(variable), value) != value:
        number += 1
        variable = f"{stem}_{number}"
    site.needed[variable] = None
    return Template(reference(variable))


def without_secrets(site: Site, name: str, text: str) -> str | None:
    """A whole file with references in the place of its passwords, or None if that can't be done safely."""
    if not holds_secret(text):
        return text
    if not name.endswith(".conf") or has_template(text) or holds_secret(_SETTING.sub("", text)):
        return None

    def replaced(match: re.Match[str]) -> str:
        indent, comment, key, sign, value = match.groups("")
        return f"{indent}{comment}{key}{sign}{'' if comment else refer(site, key, value)}"

    return Template(_SETTING.sub(replaced, text))
