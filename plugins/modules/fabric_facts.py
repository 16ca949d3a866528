#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_facts
short_description: Read how a host is cabled
version_added: 0.1.0
description:
  - Returns the GUIDs of the host's InfiniBand adapters and, if asked, its LLDP neighbours or a dump of the
    whole InfiniBand subnet.
  - The C(discover) playbook turns these into C(slurm_switch) and C(slurm_switches).
author: The slurmwright contributors
extends_documentation_fragment:
  - slurmwright.cluster._facts
options:
  lldp:
    description: Ask lldpd for the host's neighbours. This needs root, or membership of lldpd's group.
    type: bool
    default: false
  ibnetdiscover:
    description:
      - The command that dumps the subnet, such as V([ibnetdiscover, -C, mlx5_0]). It needs root.
      - It queries every switch, so run it on one host only.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Read this host's adapters
  slurmwright.cluster.fabric_facts:

- name: Show their GUIDs
  ansible.builtin.debug:
    var: ansible_facts.slurm_fabric.infiniband
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    slurm_fabric:
      description: What the host knows of its cabling.
      type: dict
      contains:
        hostname:
          description: The name that its adapters would announce.
          type: str
          sample: gpu07
        infiniband:
          description: The GUIDs of each device and its ports. Empty on a host with none.
          type: dict
          sample: {mlx5_0: ["0002c90300a1b2c0"]}
        lldp:
          description: What C(lldpctl -f json) prints.
          returned: with O(lldp)
          type: dict
        ibnetdiscover:
          description: What the command prints.
          returned: with O(ibnetdiscover)
          type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._fabric.local import fabric_facts
from ..module_utils._fabric.model import FabricError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "lldp": {"type": "bool", "default": False},
            "ibnetdiscover": {"type": "list", "elements": "str"},
        },
        supports_check_mode=True,
    )
    try:
        facts = fabric_facts(module.params["lldp"], module.params["ibnetdiscover"])
    except FabricError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, ansible_facts={"slurm_fabric": facts})


if __name__ == "__main__":
    main()
