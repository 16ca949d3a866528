---
DOCUMENTATION:
  name: hostlist_fold
  short_description: Fold names into a Slurm hostlist expression
  version_added: 0.1.0
  author: The Slurmwright maintainers
  description:
    - The result expands to exactly the names given, with their order, duplicates and zero padding,
      so folded names and folded addresses stay in step. Sort first for the shortest result.
    - It uses only forms that every release from Slurm 22.05 reads.
  options:
    _input:
      description: The names.
      type: list
      elements: str
      required: true

EXAMPLES: |
  - name: Fold three names
    ansible.builtin.assert:
      that: (['n01', 'n02', 'n03'] | slurmwright.cluster.hostlist_fold) == 'n[01-03]'

RETURN:
  _value:
    description: The expression.
    type: str
