#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _provide
short_description: Private. Give a host system accounts and packages
version_added: 0.3.0
description:
  - The collection's roles and playbooks call this action. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  accounts:
    description: The accounts, each with C(name), C(uid) and C(gid).
    type: list
    elements: dict
  packages:
    description: The names of the packages.
    type: list
    elements: str
"""
