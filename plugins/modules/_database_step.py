#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _database_step
short_description: Private. Take one step of a change on the database host
version_added: 0.1.0
description:
  - The collection's playbooks call this. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  step:
    description: The step's name.
    type: str
    required: true
  request:
    description: What the step needs, as JSON. In check mode it says to change nothing.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the playbook instead
  ansible.builtin.import_playbook: slurmwright.cluster.install
"""

RETURN = r"""
reply:
  description: The step's outcome, as JSON.
  returned: always
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._deploy.database_steps import STEPS
from ..module_utils._deploy.serving import serve


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True},
            "request": {"type": "str", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    module.exit_json(reply=serve(STEPS, module.params["step"], module.params["request"]))


if __name__ == "__main__":
    main()
