#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: storage_facts
short_description: Find the file system under each of some paths
version_added: 0.1.0
description:
  - Follows symbolic links, bind mounts and automounts. A path that does not exist yet gets the file system
    in which it would be made.
  - A mount that hangs is reported as such, and does not hang the task.
author: The Slurmwright maintainers
options:
  paths:
    description: The paths.
    type: list
    elements: path
    required: true
  timeout:
    description: Seconds to wait for all of them together.
    type: float
    default: 10
"""

EXAMPLES = r"""
- name: Look at the place for jobs' temporary files
  slurmwright.cluster.storage_facts:
    paths: [/var/tmp/slurm-jobs]

- name: Say whether it is local
  ansible.builtin.debug:
    var: ansible_facts.slurm_storage['/var/tmp/slurm-jobs'].networked
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    slurm_storage:
      description:
        - By path, its C(mount_point), C(fstype), C(source), C(total_mb) and C(available_mb), whether it
          C(exists), whether it is C(networked), and whether its file system C(responds).
        - What a file system that does not respond would have to tell is null.
      type: dict
      sample:
        /scratch: {mount_point: /scratch, fstype: nfs4, source: "store:/scratch", networked: true,
                   exists: true, responds: true, total_mb: 953674, available_mb: 201033}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.storage import DEFAULT_TIMEOUT, storage_facts


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "paths": {"type": "list", "elements": "path", "required": True},
            "timeout": {"type": "float", "default": DEFAULT_TIMEOUT},
        },
        supports_check_mode=True,
    )
    try:
        facts = storage_facts(module.params["paths"], module.params["timeout"])
    except OSError as error:
        module.fail_json(msg=f"Cannot look at the file systems: {error}")
    module.exit_json(changed=False, ansible_facts={"slurm_storage": facts})


if __name__ == "__main__":
    main()
