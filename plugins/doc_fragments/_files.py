"""Documentation that the modules which judge a configuration share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  files:
    description:
      - The content of each file by its name, with C(slurm.conf) and whatever that includes.
      - Excludes O(path).
    type: dict
  path:
    description:
      - A slurm.conf on the host, or the folder that holds it. Slurm's other files are read from beside it.
      - Without O(files) and O(path), V(/etc/slurm) is read.
    type: path
  ignore_rules:
    description: Names of rules whose findings are dropped.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: Changes nothing on the host, so it runs the same in check mode.
    support: full
  diff_mode:
    description: There is never a change to show.
    support: none
"""
