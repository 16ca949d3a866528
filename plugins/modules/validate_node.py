#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: validate_node
short_description: Check that a host has what slurm.conf declares for it
version_added: 0.1.0
description:
  - Finds this host's node as slurmd would, and compares its memory, CPUs and temporary disk with the
    host's, by the rules by which slurmctld accepts a node or marks it invalid.
  - Also checks that the devices of gres.conf, and programs such as the Prolog, are on the host.
  - Works before Slurm is installed.
author: The slurmwright contributors
options:
  node_name:
    description: The NodeName to compare with. Without it, the node that has this host's name.
    type: str
    aliases: [name]
  slurm_version:
    description:
      - The release whose way of counting CPUs applies, such as V("24.11").
      - Without it the installed one, else the newest.
    type: raw
extends_documentation_fragment:
  - slurmwright.cluster._files
seealso:
  - module: slurmwright.cluster.validate_config
  - module: slurmwright.cluster.node_facts
"""

EXAMPLES = r"""
- name: Check that this host could serve as the node n1
  slurmwright.cluster.validate_node:
    node_name: n1
    files:
      slurm.conf: |
        NodeName=n[1-4] CPUs=1 RealMemory=500
"""

RETURN = r"""
node:
  description: The node that the host was compared with, or null if there is none.
  returned: unless the files cannot be read
  type: str
  sample: n1
findings:
  description:
    - Each with C(rule), C(severity), C(message), C(fix), C(file), C(line) and C(host).
    - The task fails if one is an error. Warnings are also shown as Ansible warnings.
  returned: unless the files cannot be read
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._config import releases
from ..module_utils._files_option import ARGUMENTS, EXCLUSIVE, given_files, report
from ..module_utils._host.installed import find_programs, installed_version
from ..module_utils._rules.validation import validate_node


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **ARGUMENTS,
            "node_name": {"type": "str", "aliases": ["name"]},
            "slurm_version": {"type": "raw"},
        },
        mutually_exclusive=EXCLUSIVE,
        supports_check_mode=True,
    )
    version = module.params["slurm_version"] or installed_version(find_programs()) or str(releases.NEWEST)
    try:
        release = str(releases.parse(version))
        node, findings = validate_node(given_files(module.params), module.params["node_name"], release)
    except (ValueError, OSError) as error:
        module.fail_json(msg=str(error))
    report(module, findings, node=node)


if __name__ == "__main__":
    main()
