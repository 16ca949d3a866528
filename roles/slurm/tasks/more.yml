---
# The workflow's further steps, however many there are. The file that is included ends with this task again.
- name: Go on to the next steps
  ansible.builtin.include_tasks:
    file: "{{ lookup('slurmwright.cluster._turn', __slurm_batch | default(0), want='file') }}"
  when: not lookup('slurmwright.cluster._turn').finished
  run_once: "{{ lookup('slurmwright.cluster._turn').finished }}"
