---
- name: Read the inventory
  slurmwright.cluster._workflow:
    name: install
    role: true
  run_once: true

- {name: Steps, ansible.builtin.import_tasks: four_steps.yml}
- {name: Steps, ansible.builtin.import_tasks: more.yml}
- {name: Report, ansible.builtin.import_tasks: report.yml, vars: {__slurm_workflow: install}}
