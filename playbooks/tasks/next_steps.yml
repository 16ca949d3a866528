---
# Loading a file costs every run time, so the look ahead is not imported here.
- &look_ahead
  name: End the play if it has no further step
  ansible.builtin.meta: end_play
  when: lookup('slurmwright.cluster._turn').leaves_play
- {name: Step, ansible.builtin.import_tasks: ../../roles/slurm/tasks/step.yml, vars: {__slurm_turn: s1}}
- *look_ahead
- {name: Step, ansible.builtin.import_tasks: ../../roles/slurm/tasks/step.yml, vars: {__slurm_turn: s2}}
- *look_ahead
- {name: Step, ansible.builtin.import_tasks: ../../roles/slurm/tasks/step.yml, vars: {__slurm_turn: s3}}
- *look_ahead
- {name: Step, ansible.builtin.import_tasks: ../../roles/slurm/tasks/step.yml, vars: {__slurm_turn: s4}}
