#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: accounting_federations
short_description: Declare federations and their members
version_added: 0.2.0
description:
  - A federation is deleted only once its clusters have left.
author: The Slurmwright maintainers
options:
  federations:
    description:
      - By name, a mapping whose C(clusters) lists the members or maps them to C(Features) and C(FedState).
      - 'A member with C(state: absent) drains its federated jobs and then leaves. Unnamed members stay.'
    type: dict
    required: true
extends_documentation_fragment:
  - slurmwright.cluster._accounting
"""

EXAMPLES = r"""
- name: Federate two clusters
  slurmwright.cluster.accounting_federations:
    federations:
      region:
        clusters: {east: {Features: [gpu]}, west: {}}
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: unless an option is invalid or slurmdbd does not answer
  type: list
  elements: str
  sample: ["changes cluster east: Federation unset -> region"]
findings:
  description: Each with C(rule), C(severity), C(message) and C(fix). With an error, nothing was changed.
  returned: with RV(changes)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accounting import edge
from ..module_utils._accounting.declaring import declare_federations


def main() -> None:
    options = {"federations": {"type": "dict", "required": True}}
    edge.serve(
        AnsibleModule(argument_spec=options, supports_check_mode=True), "federations", declare_federations
    )


if __name__ == "__main__":
    main()
