#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _package_plan
short_description: Private. Say how to add packages without upgrading Slurm, munge or MariaDB
version_added: 0.1.0
description:
  - The role C(packages) calls this. Its interface may change in any release.
  - It refreshes apt's lists if there is something to protect, but not in check mode.
author: The Slurmwright maintainers
options:
  names:
    description: The packages to add.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Use the playbook instead
  ansible.builtin.import_playbook: slurmwright.cluster.install
"""

RETURN = r"""
manager:
  description: V(apt) or V(dnf).
  returned: success
  type: str
names:
  description: The packages to ask for, with a version where it must be the installed one.
  returned: success
  type: list
protected:
  description: The installed packages that must stay as they are.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.packages import UPGRADE_FIX, UpgradeError, plan
from ..module_utils._host.shell import HostError


def main() -> None:
    module = AnsibleModule(
        argument_spec={"names": {"type": "list", "elements": "str", "required": True}},
        supports_check_mode=True,
    )
    try:
        planned = plan(module.params["names"], refresh=not module.check_mode)
    except UpgradeError as error:
        module.fail_json(msg=f"{error}. {UPGRADE_FIX}.")
    except HostError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **planned)


if __name__ == "__main__":
    main()
