#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: reservations
short_description: Declare a cluster's reservations
version_added: 0.3.0
description:
  - Makes, updates and deletes the reservations that it is given, and leaves all others alone.
  - One that has ended is not made again. One that scontrol cannot update is made anew, once no job uses it.
author: The Slurmwright maintainers
options:
  reservations:
    description:
      - Keys by name, as in the variable C(slurm_reservations). They are scontrol's, such as C(StartTime),
        C(Duration), C(Nodes), C(NodeCnt), C(Users), C(Accounts) and C(Flags).
      - 'A declaration is whole, so a key that it lacks is unset. C(state: absent) deletes a reservation.'
    type: dict
    required: true
notes:
  - Run it as root on a controller. Elsewhere it refuses a reservation whose end only a controller can
    remember, such as one that starts C(now).
  - Times without a zone are in the host's own.
attributes:
  check_mode:
    description: Reads the reservations and the queue, and reports what it would change.
    support: full
  diff_mode:
    description: Shows each reservation that changes.
    support: full
"""

EXAMPLES = r"""
- name: Announce a day of maintenance, and call off a course
  slurmwright.cluster.reservations:
    reservations:
      maintenance:
        StartTime: "2037-01-07T06:00"
        Duration: "12:00:00"
        Nodes: ALL
        Users: [root]
        Flags: [MAINT, IGNORE_JOBS]
      course: {state: absent}
"""

RETURN = r"""
changes:
  description: What was changed or, in check mode, would be.
  returned: unless an option is invalid or slurmctld does not answer
  type: list
  elements: str
  sample: ["changes reservation course: Users alice -> alice,bob"]
findings:
  description: Each with C(rule), C(severity), C(message) and C(fix). With an error, nothing was changed.
  returned: with RV(changes)
  type: list
  elements: dict
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._config.writer import RenderError
from ..module_utils._findings import errors
from ..module_utils._host.shell import HostError
from ..module_utils._reservations.changes import diff
from ..module_utils._reservations.checks import POSTPONED
from ..module_utils._reservations.declaring import declare
from ..module_utils._reservations.reconcile import reconcile
from ..module_utils._slurm.live import Client


def main() -> None:
    options = {"reservations": {"type": "dict", "required": True}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    try:
        declared = declare(module.params["reservations"], "reservations")
        outcome = reconcile(Client(os.environ.get("SLURM_CONF")), declared, dry=module.check_mode)
    except (RenderError, HostError) as error:
        module.fail_json(msg=str(error))
    refused = list(map(str, errors(outcome.findings)))
    made = [] if refused else outcome.changes
    result = {
        "changed": bool(made),
        "changes": list(map(str, made)),
        "findings": [finding.as_dict() for finding in outcome.findings],
        "diff": diff(made),
    }
    postponed = (each.message for each in outcome.findings if each.rule == POSTPONED.name)
    if failure := "\n".join(filter(None, (*refused, outcome.failure, *postponed))):
        module.fail_json(msg=failure, **result)
    for finding in outcome.findings:
        module.warn(str(finding))
    module.exit_json(**result)


if __name__ == "__main__":
    main()
