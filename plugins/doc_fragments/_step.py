"""Documentation that the private modules share, which each ship some steps to a host."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
description:
  - The collection's playbooks call this. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  request:
    description: The step and its context, as JSON. In check mode it says to change nothing.
    type: str
    required: true
"""
