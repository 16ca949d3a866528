---
- name: Create the groups
  ansible.builtin.group:
    name: "{{ item.name }}"
    gid: "{{ item.gid }}"
    system: true
  loop: "{{ accounts_wanted }}"
  loop_control:
    label: "{{ item.name }}"

- name: Create the users
  ansible.builtin.user:
    name: "{{ item.name }}"
    uid: "{{ item.uid }}"
    group: "{{ item.name }}"
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  loop: "{{ accounts_wanted }}"
  loop_control:
    label: "{{ item.name }}"
