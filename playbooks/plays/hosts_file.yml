---
- name: Plan the block in /etc/hosts
  hosts: "{{ lookup('slurmwright.cluster._orders', 'report', want='pattern') }}"
  gather_facts: false
  tasks:
    - name: List the cluster's names
      slurmwright.cluster._hosts_file:
        plan: true

- name: Keep the block in /etc/hosts
  hosts: "{{ lookup('slurmwright.cluster._orders', 'names', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Keep the block in /etc/hosts
      slurmwright.cluster._hosts_file:
