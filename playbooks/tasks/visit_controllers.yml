---
- name: Visit the controllers that --limit leaves out
  slurmwright.cluster._visit:
    name: "{{ __slurm_step }}"
    controller: "{{ item }}"
  loop: "{{ query('slurmwright.cluster._orders', __slurm_step) }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  become: true
  no_log: true
