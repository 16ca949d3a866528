#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: trial_start
short_description: Start the host's real slurmctld on candidate files, in a sandbox
version_added: 0.1.0
description:
  - Finds what text cannot show, such as a plugin that is not installed, or a missing account or script.
  - Safe beside a live controller. The trial has no network, sees no other process, can write to no file of
    the host, runs none of the site's programs and leaves nothing behind.
  - Needs root and the right to make namespaces. Without them, or without slurmctld, the verdict is
    V(skipped) and a warning says why.
author: The slurmwright contributors
options:
  timeout:
    description:
      - Seconds after which a slurmctld that has not finished starting has failed.
      - Without it, 60 and another 5 for every thousand nodes.
    type: float
  conf_dir:
    description:
      - The folder that the files are meant for. Its other files, such as C(job_submit.lua) and
        C(slurm.key), take part in the trial.
      - A folder given as O(path) is taken to hold all the C(.conf) and C(.lua) files that are wanted.
    type: path
    default: /etc/slurm
  slurmctld:
    description: The program to try, if it is not the one on the host's path.
    type: path
extends_documentation_fragment:
  - slurmwright.cluster._files
seealso:
  - module: slurmwright.cluster.validate_config
"""

EXAMPLES = r"""
- name: Try a configuration on this host's slurmctld
  become: true
  slurmwright.cluster.trial_start:
    files:
      slurm.conf: |
        ClusterName=example
        SlurmctldHost=localhost
        SelectType=select/cons_tres
        NodeName=n[1-4] CPUs=8 RealMemory=30000
        PartitionName=batch Nodes=ALL Default=YES
  register: trial

- name: Show the verdict
  ansible.builtin.debug:
    var: trial.verdict
"""

RETURN = r"""
verdict:
  description:
    - What slurmctld did, as V(started), V(failed) or V(skipped).
    - It also starts on files with some errors, such as a missing script. The task fails on those too.
  returned: unless the files cannot be read
  type: str
  sample: started
log:
  description: If it failed, the decisive lines of its log.
  returned: unless the files cannot be read
  type: list
  elements: str
findings:
  description:
    - Each with C(rule), C(severity), C(message), C(fix), C(file), C(line) and C(host).
    - The task fails if one is an error. Warnings are also shown as Ansible warnings.
  returned: unless the files cannot be read
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files_option import ARGUMENTS, DEFAULT_PATH, EXCLUSIVE, given_files, report
from ..module_utils._trial.trial import trial_start, whole_folder


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **ARGUMENTS,
            "timeout": {"type": "float"},
            "conf_dir": {"type": "path", "default": DEFAULT_PATH},
            "slurmctld": {"type": "path"},
        },
        mutually_exclusive=EXCLUSIVE,
        supports_check_mode=True,
    )
    params = module.params
    if params["timeout"] is not None and not 0 < params["timeout"] <= 86400:
        module.fail_json(msg="timeout: Give a number of seconds above 0 and up to 86400.")
    try:
        files, absent = whole_folder(given_files(params), params["path"])
        trial = trial_start(
            files,
            timeout=params["timeout"],
            conf_dir=params["conf_dir"],
            absent=absent,
            slurmctld=params["slurmctld"],
        )
    except (ValueError, OSError) as error:
        module.fail_json(msg=str(error))
    report(module, trial.findings, verdict=trial.verdict, log=trial.log)


if __name__ == "__main__":
    main()
