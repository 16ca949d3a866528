#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: memory_facts
short_description: Measure a host's memory for Slurm's RealMemory
version_added: 0.1.0
description:
  - Gives the host's memory as slurmd counts it, and the part that is safe to promise to jobs.
  - Both are integers in MiB, whatever the locale.
author: The slurmwright contributors
extends_documentation_fragment:
  - slurmwright.cluster._facts
  - slurmwright.cluster._facts.memory_reserve
seealso:
  - module: slurmwright.cluster.node_facts
"""

EXAMPLES = r"""
- name: Measure memory, keeping a tenth for the operating system
  slurmwright.cluster.memory_facts:
    memory_reserve: 10%

- name: Show what jobs may use
  ansible.builtin.debug:
    msg: RealMemory={{ ansible_facts.slurm_memory.usable_mb }}
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    slurm_memory:
      description: The host's memory.
      type: dict
      contains:
        total_mb:
          description: All memory in MiB. A node whose RealMemory is higher cannot register.
          type: int
          sample: 257578
        usable_mb:
          description: What is left after the reserve, in MiB.
          type: int
          sample: 248832
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.memory import memory_facts


def main() -> None:
    module = AnsibleModule(
        argument_spec={"memory_reserve": {"type": "raw", "aliases": ["reserve"]}},
        supports_check_mode=True,
    )
    try:
        facts = memory_facts(module.params["memory_reserve"])
    except (ValueError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, ansible_facts={"slurm_memory": facts})


if __name__ == "__main__":
    main()
