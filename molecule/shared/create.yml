---
- name: Create the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the hosts of the scenario's inventory
      ansible.builtin.command:
        argv:
          - "{{ playbook_dir }}/../labctl"
          - up
          - --suite={{ lookup('ansible.builtin.env', 'SUITE') }}
          - "{{ lookup('ansible.builtin.env', 'LAB') }}"
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/inventory.yml"
      changed_when: true
