---
# Takes nodes through drain, a script, a reboot, checks and resume. With --check it prints their order.
- name: Maintain nodes
  hosts: ["~^slurm_controller$", "~^slurm_(controller|compute|login|database)$"]
  gather_facts: false
  strategy: linear
  tasks:
    - name: Read the inventory
      slurmwright.cluster._workflow:
        name: maintain
      run_once: true

    - {name: Steps, ansible.builtin.import_tasks: tasks/all_steps.yml}

- {name: Report, ansible.builtin.import_playbook: plays/report.yml, vars: {__slurm_workflow: maintain}}
