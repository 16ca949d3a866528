---
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  gather_facts: false
  strategy: linear
  # Ansible walks each host through every section of a play, so this one starts in the first and ends there.
  pre_tasks:
    - name: Read the inventory
      slurmwright.cluster._workflow:
        name: "{{ __slurm_workflow }}"
        within: "{{ __slurm_within | default('plays') }}"
      run_once: true

    - name: End the play
      ansible.builtin.meta: end_play
