# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: _orders
short_description: Private. Say which hosts take the next steps of a run
version_added: 0.1.0
description:
  - The collection's playbooks call this. Its interface may change in any release.
author: The Slurmwright maintainers
options:
  _terms:
    description: Names of steps.
    required: true
  want:
    description:
      - V(hosts) lists the hosts with an order for the step, and V(pattern) gives them as a play's pattern.
      - V(lead) is a pattern for one host if any of the steps has orders. V(order) is this host's order.
      - V(both) is V(lead) followed by V(pattern).
    type: str
    choices: [hosts, pattern, lead, both, order]
    default: hosts
"""

EXAMPLES = r"""
- name: Use the playbook instead
  ansible.builtin.import_playbook: slurmwright.cluster.install
"""

RETURN = r"""
_raw:
  description: What O(want) asks for.
  type: list
"""

from typing import Any

from ansible import constants
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._workflows.mailbox import Mailbox

_NOBODY = "!all"


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, want: str = "hosts") -> list[Any]:
        mailbox = Mailbox(constants.DEFAULT_LOCAL_TMP)
        if want == "order":
            return [mailbox.order(terms[0], variables["inventory_hostname"])]
        hosts = [host for step in terms for host in mailbox.hosts(step)]
        if want == "hosts":
            return hosts
        lead = mailbox.hosts("report") if hosts and want != "pattern" else []
        return [(lead if want == "lead" else [*lead, *hosts]) or [_NOBODY]]
