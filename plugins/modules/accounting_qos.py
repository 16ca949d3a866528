#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: accounting_qos
short_description: Declare QOS and their limits
version_added: 0.2.0
description:
  - QOS are shared by all clusters of a database.
author: The Slurmwright maintainers
options:
  qos:
    description:
      - Keys by name, as in the variable C(slurm_qos), such as C(MaxWall), C(MaxTRESPerUser) and C(Flags).
    type: dict
    required: true
extends_documentation_fragment:
  - slurmwright.cluster._accounting
  - slurmwright.cluster._accounting.prune
"""

EXAMPLES = r"""
- name: Have a QOS for short jobs
  slurmwright.cluster.accounting_qos:
    qos:
      quick: {MaxWall: "0:30:00", MaxTRESPerUser: {cpu: 16, mem: 64G}, Flags: [DenyOnLimit]}
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: unless an option is invalid or slurmdbd does not answer
  type: list
  elements: str
  sample: ["changes QOS quick: MaxWall 00:15:00 -> 00:30:00"]
findings:
  description: Each with C(rule), C(severity), C(message) and C(fix). With an error, nothing was changed.
  returned: with RV(changes)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accounting import edge
from ..module_utils._accounting.declaring import declare_qos


def main() -> None:
    options = {"qos": {"type": "dict", "required": True}, **edge.PRUNE}
    edge.serve(AnsibleModule(argument_spec=options, supports_check_mode=True), "qos", declare_qos)


if __name__ == "__main__":
    main()
