---
- name: Make a place for the archive
  ansible.builtin.file:
    path: "{{ __slurm_order.send.dest | dirname }}"
    state: directory
    mode: "0700"

- name: Send the archive
  ansible.builtin.copy:
    src: "{{ __slurm_order.send.src }}"
    dest: "{{ __slurm_order.send.dest }}"
    mode: "0600"
