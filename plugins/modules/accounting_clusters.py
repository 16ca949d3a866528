#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: accounting_clusters
short_description: Declare the clusters that an accounting database knows
version_added: 0.2.0
description:
  - Deleting a cluster deletes its job history, and is refused while its controller is registered.
author: The Slurmwright maintainers
options:
  clusters:
    description:
      - Keys by name, of C(Features), C(Federation) and C(FedState).
      - With a null C(Federation) a cluster drains its federated jobs and then leaves.
    type: dict
    required: true
extends_documentation_fragment:
  - slurmwright.cluster._accounting
"""

EXAMPLES = r"""
- name: Make a cluster known before its controller starts
  slurmwright.cluster.accounting_clusters:
    clusters:
      annex: {Features: [gpu]}
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: unless an option is invalid or slurmdbd does not answer
  type: list
  elements: str
  sample: ["adds cluster annex: Features=gpu"]
findings:
  description: Each with C(rule), C(severity), C(message) and C(fix). With an error, nothing was changed.
  returned: with RV(changes)
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accounting import edge
from ..module_utils._accounting.declaring import declare_clusters


def main() -> None:
    options = {"clusters": {"type": "dict", "required": True}}
    edge.serve(AnsibleModule(argument_spec=options, supports_check_mode=True), "clusters", declare_clusters)


if __name__ == "__main__":
    main()
