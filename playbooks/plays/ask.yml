---
- {name: Begin, ansible.builtin.import_playbook: begin.yml}

- name: Ask the hosts
  hosts: "{{ lookup('slurmwright.cluster._turn', want='focus') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - {name: Steps, ansible.builtin.import_tasks: ../tasks/all_steps.yml}

- {name: Report, ansible.builtin.import_playbook: report.yml}
