---
- name: Stage the files
  hosts: "{{ lookup('slurmwright.cluster._orders', 'stage', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Stage the files
      slurmwright.cluster._step:
        name: stage

- name: Make ready to switch
  hosts: "{{ lookup('slurmwright.cluster._orders', 'stage', 'hold', 'stop', want='lead') }}"
  gather_facts: false
  tasks:
    - name: Decide what follows
      slurmwright.cluster._conduct:
        after: stage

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
