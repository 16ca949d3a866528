---
- name: Report
  hosts: "{{ lookup('slurmwright.cluster._turn', want='lead') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - {name: Report, ansible.builtin.import_tasks: ../../roles/slurm/tasks/report.yml}
