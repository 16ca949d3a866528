"""Passwords stay out of the inventory, which refers to a variable for each."""

from __future__ import annotations

import re

from .._describe.secrets import holds_secret
from .._describe.unset_secrets import reference
from .site import Site
from .text import Template, has_template

_SETTING = re.compile(r"^([ \t]*)(#.*?)?\b(\w*(?:pass|password|token))([ \t]*=[ \t]*)(\S+)", re.I | re.M)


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
