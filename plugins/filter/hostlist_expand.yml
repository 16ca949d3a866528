---
DOCUMENTATION:
  name: hostlist_expand
  short_description: List the names in a Slurm hostlist expression
  version_added: 0.1.0
  author: The Slurmwright maintainers
  description:
    - Gives the names that C(scontrol show hostnames) gives, in its order and with duplicates kept.
    - Fails on an expression that Slurm refuses or garbles, and on one of over 1,000,000 names.
  options:
    _input:
      description: An expression, or a list of them.
      type: raw
      required: true

EXAMPLES: |
  - name: Expand a range
    ansible.builtin.assert:
      that: ('n[08-10],login' | slurmwright.cluster.hostlist_expand) == ['n08', 'n09', 'n10', 'login']

RETURN:
  _value:
    description: The names.
    type: list
    elements: str
