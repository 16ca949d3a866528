---
# To include a file is a task on each host, and to import one is not. So most runs end within these steps.
- {name: Steps, ansible.builtin.import_tasks: sixteen_steps.yml}
- {name: Steps, ansible.builtin.import_tasks: ../../roles/slurm/tasks/more.yml}
