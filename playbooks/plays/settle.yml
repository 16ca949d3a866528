---
- name: Reopen the cluster
  hosts: "{{ lookup('slurmwright.cluster._orders', 'release', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Reopen what this run closed
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: release
        __slurm_title: Reopen what this run closed

- name: Record the change
  hosts: "{{ lookup('slurmwright.cluster._orders', 'settle', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Record the change
      slurmwright.cluster._step:
        name: settle

- name: Close the change
  hosts: "{{ lookup('slurmwright.cluster._orders', 'settle', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: settle
