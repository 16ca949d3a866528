---
DOCUMENTATION:
  name: from_topology_conf
  short_description: Read topology.conf text into data
  version_added: 0.1.0
  author: The Slurmwright maintainers
  description:
    - Returns the shape that P(slurmwright.cluster.to_topology_conf#filter) takes, with hostlists expanded.
    - It fails on a line that Slurm cannot read, but does not judge the topology.
      M(slurmwright.cluster.validate_config) does that.
  options:
    _input:
      description:
        - The text of the file.
        - Or a mapping from file name to text, with C(topology.conf) in it, if it includes other files.
      type: raw
      required: true

EXAMPLES: |
  - name: Find the nodes of a leaf switch
    ansible.builtin.assert:
      that: (text | slurmwright.cluster.from_topology_conf).switches.leaf1.Nodes == ['n1', 'n2']
    vars:
      text: |
        SwitchName=leaf1 Nodes=n[1-2]
        SwitchName=spine Switches=leaf1

RETURN:
  _value:
    description: C(switches), C(blocks) or C(rings) by name, and C(BlockSizes) if the file sets it.
    type: dict
