---
- name: Destroy the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the hosts, their disks and their network
      ansible.builtin.command:
        argv:
          - "{{ playbook_dir }}/../labctl"
          - down
          - "{{ lookup('ansible.builtin.env', 'LAB') }}"
      changed_when: true
