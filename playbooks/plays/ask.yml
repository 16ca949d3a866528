---
- name: Read the inventory
  # Ansible sets up the first host's connection even for a task on the control node, so ours come first.
  hosts: ["~^slurm_(controller|compute|login|database)$", localhost, all]
  gather_facts: false
  strategy: "{{ lookup('slurmwright.cluster._turn', want='strategy') }}"
  # Ansible walks each host through every section of a play, so this one starts in the first and ends there.
  pre_tasks:
    - name: Read the inventory
      slurmwright.cluster._workflow:
        name: "{{ __slurm_workflow }}"
      run_once: true

    - name: End the play
      ansible.builtin.meta: end_play

- name: Ask the hosts
  hosts: "{{ lookup('slurmwright.cluster._turn', want='focus') }}"
  gather_facts: false
  strategy: "{{ lookup('slurmwright.cluster._turn', want='strategy') }}"
  tasks:
    - {name: Steps, ansible.builtin.import_tasks: ../tasks/all_steps.yml}

- {name: Report, ansible.builtin.import_playbook: report.yml}
