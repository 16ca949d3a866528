---
# The replies hold the controller's files and a munge credential, which -vvv would print.
- name: Look at each host
  hosts: "{{ lookup('slurmwright.cluster._orders', 'look', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Read the host's state
      slurmwright.cluster._visit:
        name: look
      no_log: true

- name: Plan the probes
  hosts: "{{ lookup('slurmwright.cluster._orders', 'report', want='pattern') }}"
  gather_facts: false
  tasks:
    - name: Read the controllers' state
      ansible.builtin.import_tasks: ../tasks/visit_controllers.yml
      vars:
        __slurm_step: look-controllers

    - name: Share out the names and ports
      slurmwright.cluster._examine:
        after: look

- name: Probe from each host
  hosts: "{{ lookup('slurmwright.cluster._orders', 'probe', want='pattern') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Try names, ports and credentials
      slurmwright.cluster._visit:
        name: probe
      no_log: true

- name: Judge
  hosts: "{{ lookup('slurmwright.cluster._orders', 'report', want='pattern') }}"
  gather_facts: false
  tasks:
    - name: Probe from the controllers
      ansible.builtin.import_tasks: ../tasks/visit_controllers.yml
      vars:
        __slurm_step: probe-controllers

    - name: Compare the hosts
      slurmwright.cluster._examine:
        after: probe
      register: slurmwright_result
