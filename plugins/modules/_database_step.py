#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _database_step
short_description: Private. Take one step of a change on the database host
version_added: 0.2.0
description:
  - The collection's playbooks call this. Its interface may change in any release.
author: The Slurmwright maintainers
extends_documentation_fragment:
  - slurmwright.cluster._step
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
from ..module_utils._deploy.serving import ARGUMENTS, serve


def main() -> None:
    serve(AnsibleModule(argument_spec=ARGUMENTS, supports_check_mode=True), STEPS)


if __name__ == "__main__":
    main()
