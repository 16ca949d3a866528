---
- name: Unlock the cluster
  hosts: "{{ lookup('slurmwright.cluster._orders', 'declare', 'unlock', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Declare the accounts
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: declare
        __slurm_title: Declare the accounts

    - name: Release the lock
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: unlock
        __slurm_title: Release the lock

- name: Report
  hosts: "{{ lookup('slurmwright.cluster._orders', 'report', want='pattern') }}"
  gather_facts: false
  tasks:
    - name: Report the result
      slurmwright.cluster._conduct:
        report: true
      register: slurmwright_result
