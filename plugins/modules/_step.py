#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _step
short_description: Private. Take a workflow's present step on one host
version_added: 0.3.0
description:
  - The collection's roles and playbooks call this action. Its interface may change in any release.
author: The Slurmwright maintainers
"""
