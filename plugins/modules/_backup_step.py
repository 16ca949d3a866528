#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _backup_step
short_description: Private. Take one step of a backup or a restore
version_added: 0.3.0
extends_documentation_fragment:
  - slurmwright.cluster._step
"""

from typing import TYPE_CHECKING

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._steps.entry import ARGUMENTS, serve

if TYPE_CHECKING:  # Ansible ships what it sees imported, and the host loads only what the request names.
    from ..module_utils._steps import carrying, copying, restoring  # noqa: F401

if __name__ == "__main__":
    serve(AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True))
