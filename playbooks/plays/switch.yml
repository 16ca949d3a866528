---
- name: Switch to the staged files
  hosts: "{{ lookup('slurmwright.cluster._orders', 'switch', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Switch to the staged files
      slurmwright.cluster._step:
        name: switch

- name: Bring up the controllers
  hosts: "{{ lookup('slurmwright.cluster._orders', 'switch', 'serve', 'start', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: switch

    - name: Start the accounting database
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: serve
        __slurm_title: Start the accounting database

    - name: Start or reconfigure slurmctld
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: start
        __slurm_title: Start or reconfigure slurmctld

- name: Load the files on the nodes
  hosts: "{{ lookup('slurmwright.cluster._orders', 'reload', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Load the files on the nodes
      slurmwright.cluster._step:
        name: reload

- name: Verify the cluster
  hosts: "{{ lookup('slurmwright.cluster._orders', 'reload', 'verify', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: reload

    - name: Wait for the nodes to register
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: verify
        __slurm_title: Wait for the nodes to register
