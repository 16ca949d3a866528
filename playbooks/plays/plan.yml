---
# Each play selects only the hosts that have an order for it, so a host with nothing to do runs one task.
- name: Lock the cluster
  hosts: "{{ lookup('slurmwright.cluster._orders', 'lock', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Take the lock
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: lock
        __slurm_title: Take the lock

- name: Measure the hosts
  hosts: "{{ lookup('slurmwright.cluster._orders', 'survey', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Measure the hosts
      slurmwright.cluster._step:
        name: survey

- name: Check and plan
  hosts: "{{ lookup('slurmwright.cluster._orders', 'survey', 'read', 'consult', 'examine', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: survey

    - name: Read the deployed files and the queue
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: read
        __slurm_title: Read the deployed files and the queue

    - name: Read the accounting database
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: consult
        __slurm_title: Read the accounting database

    - name: Try the new files on the real slurmctld
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: examine
        __slurm_title: Try the new files on the real slurmctld

- name: Ask what new packages would upgrade
  hosts: "{{ lookup('slurmwright.cluster._orders', 'foresee', want='both') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Ask what new packages would upgrade
      slurmwright.cluster._step:
        name: foresee
      become: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: foresee
      run_once: true
