---
# A change takes its steps in fours where it can, since each look ahead is a task that prints.
- {name: Step, ansible.builtin.import_tasks: step.yml, vars: {__slurm_turn: f1}}
- {name: Step, ansible.builtin.import_tasks: step.yml, vars: {__slurm_turn: f2}}
- {name: Step, ansible.builtin.import_tasks: step.yml, vars: {__slurm_turn: f3}}
- {name: Step, ansible.builtin.import_tasks: step.yml, vars: {__slurm_turn: f4}}
