---
DOCUMENTATION:
  name: from_slurm_conf
  short_description: Read slurm.conf text into data
  version_added: 0.1.0
  author: The Slurmwright maintainers
  description:
    - Returns the shape that P(slurmwright.cluster.to_slurm_conf#filter) takes.
    - Keys get Slurm's current spelling, DEFAULT records are applied to the lines below them, and numbers,
      booleans and comma lists become such. Times and hostlists stay text.
    - It fails on a line that Slurm cannot read, but does not judge values.
      M(slurmwright.cluster.validate_config) does that.
  options:
    _input:
      description:
        - The text of the file. Its Include lines are then listed under C(includes).
        - Or a mapping from file name to text, with C(slurm.conf) in it. Includes are then followed.
      type: raw
      required: true

EXAMPLES: |
  - name: Read one node line's memory
    ansible.builtin.assert:
      that: (text | slurmwright.cluster.from_slurm_conf).nodes['n[1-4]'].RealMemory == 64000
    vars:
      text: |
        NodeName=DEFAULT RealMemory=64000
        nodename=n[1-4] Procs=8

RETURN:
  _value:
    description: Global keys, and C(nodes), C(partitions) and the like where the file has any.
    type: dict
