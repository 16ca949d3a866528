#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: accounting_accounts
short_description: Declare a cluster's accounts
version_added: 0.2.0
description:
  - Deleting an account deletes its users' associations, but is refused while accounts lie below it.
author: The Slurmwright maintainers
options:
  accounts:
    description:
      - Keys by name, as in the variable C(slurm_accounts). Those are C(Parent), C(Description),
        C(Organization), C(Coordinators), and limits such as C(Fairshare), C(QOS) and C(GrpTRES).
      - C(users) lists its users, and C(unix_groups) the groups of this host whose members are its users too.
      - The account C(root) holds the limits of the whole cluster.
    type: dict
    required: true
extends_documentation_fragment:
  - slurmwright.cluster._accounting
  - slurmwright.cluster._accounting.cluster
  - slurmwright.cluster._accounting.prune
"""

EXAMPLES = r"""
- name: Have a faculty with two departments
  slurmwright.cluster.accounting_accounts:
    accounts:
      humanities: {Fairshare: 10}
      history: {Parent: humanities, GrpTRES: {cpu: 256}}
      music: {Parent: humanities, Description: Music and acoustics}
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: unless an option is invalid or slurmdbd does not answer
  type: list
  elements: str
  sample: ["adds account history on alpha: Parent=humanities"]
findings:
  description: Each with C(rule), C(severity), C(message) and C(fix). With an error, nothing was changed.
  returned: with RV(changes)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accounting import edge
from ..module_utils._accounting.declaring import declare_accounts


def main() -> None:
    options = {"accounts": {"type": "dict", "required": True}, **edge.CLUSTER, **edge.PRUNE}
    edge.serve(AnsibleModule(argument_spec=options, supports_check_mode=True), "accounts", declare_accounts)


if __name__ == "__main__":
    main()
