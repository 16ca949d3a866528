---
- name: Install the packages
  ansible.builtin.apt:
    name: "{{ packages_wanted }}"
    state: present
    update_cache: true
    install_recommends: false
    lock_timeout: 300
    # Started without a configuration, slurmd would search DNS for one until systemd gives up.
    policy_rc_d: 101
  when: packages_wanted | length > 0
