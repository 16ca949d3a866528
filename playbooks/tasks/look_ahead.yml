---
- name: End the play if it has no further step
  ansible.builtin.meta: end_play
  when: lookup('slurmwright.cluster._turn').leaves_play
