---
# A host without an order for a step passes over it.
- name: "{{ __slurm_purpose | default('Change the cluster') }}"
  hosts: "{{ lookup('slurmwright.cluster._orders', 'stage', 'serve', 'verify', want='both') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Stage the files
      slurmwright.cluster._step:
        name: stage
      become: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: stage
      run_once: true

    - name: End here if nothing follows
      ansible.builtin.meta: end_play
      when: not query('slurmwright.cluster._orders', 'hold', 'stop', 'switch', 'serve', 'verify', 'release', 'settle')

    - name: Keep new jobs off what the change endangers
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: hold
        __slurm_title: Keep new jobs off what the change endangers

    - name: Stop the controllers
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: stop
        __slurm_title: Stop the controllers

    - name: Switch to the staged files
      slurmwright.cluster._step:
        name: switch
      become: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: switch
      run_once: true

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
      slurmwright.cluster._step:
        name: reload
      become: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: reload
      run_once: true

    - name: Wait for the nodes to register
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: verify
        __slurm_title: Wait for the nodes to register

    - name: Reopen what this run closed
      ansible.builtin.import_tasks: ../tasks/on_controllers.yml
      vars:
        __slurm_step: release
        __slurm_title: Reopen what this run closed

    - name: Record the change
      slurmwright.cluster._step:
        name: settle
      become: true

    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: settle
      run_once: true
