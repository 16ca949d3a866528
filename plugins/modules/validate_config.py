#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: validate_config
short_description: Check Slurm's files without Slurm
version_added: 0.1.0
description:
  - Reads slurm.conf with its Includes, and topology.conf, topology.yaml, gres.conf, cgroup.conf,
    job_container.conf, mpi.conf, slurmdbd.conf and the files of plugins, such as plugstack.conf and
    job_submit.lua, where they are given, by the rules of one Slurm release.
  - What would make a daemon exit is an error. What Slurm would ignore, override or misread is a warning.
  - Runs no Slurm daemon and looks up no name. Findings never hold a password.
  - Any of these files can also be checked without a slurm.conf.
author: The slurmwright contributors
options:
  slurm_version:
    description:
      - The release to check for, such as V("24.11"). Without it the installed one, else the newest.
      - For an unknown release the nearest known one stands in, and unknown keys are only warnings.
    type: raw
  strict:
    description: Fail on warnings too.
    type: bool
    default: false
extends_documentation_fragment:
  - slurmwright.cluster._files
seealso:
  - module: slurmwright.cluster.validate_node
  - module: slurmwright.cluster.trial_start
"""

EXAMPLES = r"""
- name: Refuse a configuration that Slurm 24.11 would reject or misread
  slurmwright.cluster.validate_config:
    slurm_version: "24.11"
    strict: true
    files:
      slurm.conf: |
        ClusterName=alpha
        SlurmctldHost=ctl1
        Include nodes.conf
        PartitionName=batch Nodes=ALL Default=YES
      nodes.conf: |
        NodeName=n[1-4] CPUs=8 RealMemory=30000
"""

RETURN = r"""
findings:
  description:
    - Each with C(rule), C(severity), C(message), C(fix), C(file), C(line) and C(host).
    - The task fails if one is an error. Warnings are also shown as Ansible warnings.
  returned: unless the options are wrong
  type: list
  elements: dict
slurm_version:
  description: The release that the files were checked for.
  returned: unless the options are wrong
  type: str
  sample: "24.11"
"""

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._config import releases
from ..module_utils._config.plugin_files import CHECKED_FILES
from ..module_utils._config.sources import read_source
from ..module_utils._files_option import ARGUMENTS, DEFAULT_PATH, EXCLUSIVE, report
from ..module_utils._findings import errors
from ..module_utils._host.installed import find_programs, installed_version
from ..module_utils._rules.config import check_config


def _files(params: Mapping[str, Any]) -> tuple[Mapping[str, str], bool]:
    """The texts by name, and whether they are only part of a configuration."""
    files = params["files"]
    if files is None:
        path = params["path"] or DEFAULT_PATH
        source = read_source(path)
        if not source.files.paths:
            raise ValueError(f"path: {path} holds none of Slurm's files. Name a slurm.conf or its folder.")
        return source
    for name, text in files.items():
        if not isinstance(text, str):
            raise ValueError(f"files: The value of {name} is not text. Give each file's content.")
    if not set(files).intersection(CHECKED_FILES):
        raise ValueError(f"files: Give each file's content under its name: {', '.join(CHECKED_FILES)}.")
    return files, "slurm.conf" not in files


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **ARGUMENTS,
            "slurm_version": {"type": "raw"},
            "strict": {"type": "bool", "default": False},
        },
        mutually_exclusive=EXCLUSIVE,
        supports_check_mode=True,
    )
    params = module.params
    try:
        version = params["slurm_version"] or installed_version(find_programs()) or str(releases.NEWEST)
        release = str(releases.parse(version))
        files, partial = _files(params)
    except OSError as error:
        module.fail_json(msg=f"path: Cannot read {error.filename}: {error.strerror}.")
    except ValueError as error:
        module.fail_json(msg=str(error))
    findings = check_config(files, release, params["ignore_rules"], partial=partial)
    if params["strict"] and findings and not errors(findings):
        listed = [finding.as_dict() for finding in findings]
        module.fail_json(msg="\n".join(map(str, findings)), findings=listed, slurm_version=release)
    report(module, findings, slurm_version=release)


if __name__ == "__main__":
    main()
