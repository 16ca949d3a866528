---
# Controllers take their steps one after the other, and even if --limit leaves them out.
- name: "{{ __slurm_title }}"
  slurmwright.cluster._step:
    name: "{{ __slurm_step }}"
    controller: "{{ item }}"
  loop: "{{ query('slurmwright.cluster._orders', __slurm_step) }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  become: true
  # The reply to `read` holds the munge key, which -vvv would print.
  no_log: "{{ __slurm_step == 'read' }}"

- name: Decide what follows
  slurmwright.cluster._conduct:
    after: "{{ __slurm_step }}"
