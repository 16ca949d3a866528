#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _hosts_block
short_description: Private. Keep the cluster in a block of /etc/hosts
version_added: 0.1.0
description:
  - The collection's playbooks call this. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  lines:
    description: The lines of the block. Without any, it is removed.
    type: list
    elements: str
    required: true
  keep:
    description: Names whose present lines stay.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Use the playbook instead
  ansible.builtin.import_playbook: slurmwright.cluster.install
"""

RETURN = r""""""

import os
import tempfile
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.hosts_file import with_block


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "lines": {"type": "list", "elements": "str", "required": True},
            "keep": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    path = Path(os.path.realpath("/etc/hosts"))
    try:
        before = path.read_bytes().decode(errors="surrogateescape")
        after = with_block(before, module.params["lines"], set(module.params["keep"]))
        if after != before and not module.check_mode:
            with tempfile.TemporaryDirectory() as folder:
                new = Path(folder, "hosts")
                new.write_bytes(after.encode(errors="surrogateescape"))
                # In many containers the file is a mount point, which can only be written in place.
                module.atomic_move(str(new), str(path), unsafe_writes=True)
    except (ValueError, OSError) as error:
        module.fail_json(msg=str(error))
    diff = {"before_header": str(path), "after_header": str(path), "before": before, "after": after}
    module.exit_json(changed=after != before, **({"diff": diff} if module._diff and after != before else {}))


if __name__ == "__main__":
    main()
