"""Documentation that the accounting modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - Run it as root or a Slurm administrator, on one host whose slurm.conf names the slurmdbd.
  - Keys are sacctmgr's. A key that is not given is left as it is, and null unsets it.
  - 'An entry is deleted only by C(state: absent), or by pruning.'
  - The whole declaration is checked before any of it is carried out.
attributes:
  check_mode:
    description: Reads the database, and reports what it would change.
    support: full
  diff_mode:
    description: Shows each record that changes.
    support: full
"""

    CLUSTER = r"""
options:
  cluster:
    description:
      - The cluster whose associations these are. Without it, the one in the host's slurm.conf.
      - E(SLURM_CLUSTERS) has no effect.
    type: str
"""

    PRUNE = r"""
options:
  prune:
    description: Delete those that are not declared in this task. Slurm's own C(root) and C(normal) stay.
    type: bool
    default: false
  prune_limits:
    description: Unset the limits that a declared entry does not give.
    type: bool
    default: false
"""
