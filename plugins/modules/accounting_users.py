#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: accounting_users
short_description: Declare users' associations on a cluster
version_added: 0.2.0
description:
  - Takes all users in one task. New associations are added together, in one transaction.
author: The Slurmwright maintainers
options:
  users:
    description:
      - Keys by name, as in the variable C(slurm_users). Those are C(DefaultAccount), C(AdminLevel), and
        limits for each of the user's associations.
      - C(accounts) is a list, or a mapping to the limits in that account and its C(partitions).
    type: dict
    required: true
extends_documentation_fragment:
  - slurmwright.cluster._accounting
  - slurmwright.cluster._accounting.cluster
  - slurmwright.cluster._accounting.prune
"""

EXAMPLES = r"""
- name: Let two users submit
  slurmwright.cluster.accounting_users:
    users:
      user1: {accounts: [root], MaxJobs: 20}
      user2: {accounts: {root: {partitions: {batch: {MaxJobs: 2}}}}}
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: unless an option is invalid or slurmdbd does not answer
  type: list
  elements: str
  sample: ["adds user user1 in root on alpha: MaxJobs=20"]
findings:
  description: Each with C(rule), C(severity), C(message) and C(fix). With an error, nothing was changed.
  returned: with RV(changes)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accounting import edge
from ..module_utils._accounting.declaring import declare_users


def main() -> None:
    options = {"users": {"type": "dict", "required": True}, **edge.CLUSTER, **edge.PRUNE}
    edge.serve(AnsibleModule(argument_spec=options, supports_check_mode=True), "users", declare_users)


if __name__ == "__main__":
    main()
