---
argument_specs:
  main:
    short_description: Prepare an image from which stateless Slurm nodes boot
    description:
      - Gives a folder, a chroot or a container without a running systemd the packages, accounts, units and scripts
        with which a node joins its cluster by itself.
      - The cluster must be installed, with C(slurm_image_nodes), C(slurm_cloud_nodes) or C(slurm_dynamic_nodes).
    author: The Slurmwright maintainers
    options:
      node_image_root:
        description: The image's folder on the play's host. The default is for a host that is the image itself.
        type: str
        default: /
      node_image_controller:
        description: The inventory's name for a controller of the cluster. By default the first in C(slurm_controller).
        type: str
        default: "{{ groups['slurm_controller'] | default([]) | first | default('') }}"
      node_image_with_key:
        description: Put the cluster's key into the image. Otherwise any key is removed from it.
        type: bool
        default: false
      node_image_dynamic:
        description: Nodes join as dynamic ones, and not as the declared node that has their host's name.
        type: bool
        default: false
      node_image_node_keys:
        description: What a dynamic node says of itself, such as C(Feature=guest).
        type: list
        elements: str
        default: []
