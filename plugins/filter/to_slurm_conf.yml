---
DOCUMENTATION:
  name: to_slurm_conf
  short_description: Write slurm.conf text that means what was typed
  version_added: 0.1.0
  author: The Slurmwright maintainers
  description:
    - Turns data into the text of a slurm.conf, or fails with the path of the value that Slurm would misread.
    - Lists are joined, booleans get the spelling that their key takes, and C(#) and blanks are protected.
      A null value leaves its key out. Memory may have a unit, as in V(62G).
    - A time limit that is a bare number of 60 or more is refused, since YAML reads an unquoted 12:00:00 as 43200.
    - Like nodes fold into one line. The order of the input does not affect the output.
  options:
    _input:
      description:
        - Global keys in Slurm's spelling, in any letter case.
        - C(nodes), C(partitions), C(nodesets), C(down_nodes), C(frontends) and C(power_actions) are mappings
          from a name to that line's keys. C(includes) is a list of paths.
      type: dict
      required: true
    slurm_version:
      description: If this names a release that the collection does not know, unknown keys are written as given.
      type: str

EXAMPLES: |
  - name: Show a small slurm.conf
    ansible.builtin.debug:
      msg: "{{ cluster | slurmwright.cluster.to_slurm_conf }}"
    vars:
      cluster:
        ClusterName: alpha
        SlurmctldHost: head
        SchedulerParameters: [bf_continue, bf_window=2880]
        nodes:
          n[1-4]: {CPUs: 8, RealMemory: 62G}
        partitions:
          batch: {Nodes: ALL, Default: true, MaxTime: "12:00:00"}

RETURN:
  _value:
    description: The text of the file.
    type: str
