#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _workflow
short_description: Private. Begin a workflow, or report its end
version_added: 0.3.0
description:
  - The collection's roles and playbooks call this action. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  name:
    description: The workflow, such as C(install).
    type: str
    required: true
  report:
    description: Report the end of the workflow instead of beginning it.
    type: raw
  role:
    description: Whether it runs within a site's own play.
    type: bool
"""
