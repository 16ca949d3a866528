#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: address_facts
short_description: Choose the address at which Slurm reaches a host
version_added: 0.1.0
description:
  - Asks the kernel for the host's addresses and routes, and chooses one address. No name is resolved.
  - Fails, listing the candidates, if none fits or several fit equally well.
author: The slurmwright contributors
extends_documentation_fragment:
  - slurmwright.cluster._facts
  - slurmwright.cluster._facts.network
seealso:
  - module: slurmwright.cluster.node_facts
"""

EXAMPLES = r"""
- name: Choose this host's address, on the cluster's network if one is set
  slurmwright.cluster.address_facts:
    network: "{{ slurm_network | default(omit) }}"

- name: Show it
  ansible.builtin.debug:
    msg: NodeAddr={{ ansible_facts.slurm_address.address }}
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    slurm_address:
      description: Where the host is reached.
      type: dict
      contains:
        address:
          description: The chosen IPv4 or IPv6 address.
          type: str
          sample: 10.20.0.7
        interface:
          description: The interface that holds it.
          type: str
          sample: eth1
        hostname:
          description: The host's name up to the first dot, by which Slurm's daemons find their own records.
          type: str
          sample: gpu07
        candidates:
          description: Every lasting address that another host could reach, IPv4 first.
          type: list
          elements: str
          sample: [10.20.0.7, 192.0.2.7]
candidates:
  description: The addresses among which no choice could be made.
  returned: failure
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.address import address_facts


def main() -> None:
    module = AnsibleModule(argument_spec={"network": {"type": "str"}}, supports_check_mode=True)
    try:
        facts = address_facts(module.params["network"])
    except (ValueError, OSError) as error:
        module.fail_json(msg=str(error))
    if problem := facts.pop("problem"):
        module.fail_json(msg=problem, candidates=facts["candidates"])
    module.exit_json(changed=False, ansible_facts={"slurm_address": facts})


if __name__ == "__main__":
    main()
