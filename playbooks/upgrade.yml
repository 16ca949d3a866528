---
# Takes Slurm to slurm_upgrade_to under running jobs. With --check it is a rehearsal.
- name: Upgrade Slurm
  hosts: ["~^slurm_controller$", "~^slurm_(controller|compute|login|database)$"]
  gather_facts: false
  strategy: linear  # Mitogen may end a step with a killed run, and leave a host between two releases.
  tasks:
    - name: Read the inventory
      slurmwright.cluster._workflow:
        name: upgrade
      run_once: true

    # Enough of them that no file is included, on every host, while the controllers are stopped.
    - {name: Steps, ansible.builtin.import_tasks: ../roles/slurm/tasks/four_steps.yml}
    - {name: Steps, ansible.builtin.import_tasks: tasks/sixteen_steps.yml}
    - {name: Steps, ansible.builtin.import_tasks: tasks/sixteen_steps.yml}
    - {name: Steps, ansible.builtin.import_tasks: tasks/sixteen_steps.yml}
    - {name: Steps, ansible.builtin.import_tasks: tasks/all_steps.yml}

- {name: Report, ansible.builtin.import_playbook: plays/report.yml, vars: {__slurm_workflow: upgrade}}
