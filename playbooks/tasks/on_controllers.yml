---
# Controllers and the database host take their steps in turn, and even if --limit leaves them out.
- name: "{{ __slurm_title }}"
  slurmwright.cluster._step:
    name: "{{ __slurm_step }}"
    controller: "{{ item }}"
  loop: "{{ query('slurmwright.cluster._orders', __slurm_step) }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  become: true
  run_once: true
  # These replies hold keys and the database's password, which -vvv would print.
  no_log: "{{ __slurm_step in ('read', 'consult') }}"

- name: Decide what follows
  slurmwright.cluster._conduct:
    after: "{{ __slurm_step }}"
  run_once: true
