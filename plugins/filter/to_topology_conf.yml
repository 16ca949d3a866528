---
DOCUMENTATION:
  name: to_topology_conf
  short_description: Write switches, blocks or rings as topology.conf
  version_added: 0.1.0
  author: The Slurmwright maintainers
  description:
    - The text means exactly what was typed, or the filter fails with the path of the value.
    - Switches are written from the leaves up, so that Slurm reads a tree of any depth. Blocks keep their order,
      since neighbours form larger blocks, and so do the nodes of a ring.
    - It does not check that children and nodes exist. M(slurmwright.cluster.validate_config) does that.
  options:
    _input:
      description:
        - One of C(switches), C(blocks) and C(rings), as a mapping from name to keys.
        - The keys are C(Nodes) and, for a switch, C(Switches) and C(LinkSpeed). Names are a list or a hostlist.
          A bare list in place of the keys is a switch's children, or the nodes of a block or ring.
        - With C(blocks) there may be a list C(BlockSizes).
      type: dict
      required: true

EXAMPLES: |
  - name: Write a tree of two levels
    ansible.builtin.assert:
      that: (tree | slurmwright.cluster.to_topology_conf).splitlines() == lines
    vars:
      tree:
        switches:
          spine: {Switches: [leaf1, leaf2], LinkSpeed: 400}
          leaf1: {Nodes: [n1, n2]}
          leaf2: {Nodes: "n[3-4]"}
      lines:
        - SwitchName=leaf1 Nodes=n[1-2]
        - SwitchName=leaf2 Nodes=n[3-4]
        - SwitchName=spine Switches=leaf[1-2] LinkSpeed=400

  - name: Write two racks as blocks
    ansible.builtin.assert:
      that: "'BlockSizes=18,36' in racks | slurmwright.cluster.to_topology_conf"
    vars:
      racks:
        blocks:
          rack1: {Nodes: "gpu[01-18]"}
          rack2: {Nodes: "gpu[19-36]"}
        BlockSizes: [18, 36]

RETURN:
  _value:
    description: The text of the file.
    type: str
