---
# Checks each cluster's files and writes them to slurm_render_dir. Contacts no host.
- name: Read the inventory
  hosts: "localhost:{{ 'slurm_controller:' if 'slurm_controller' in groups else '' }}all"
  # Ansible would spend seconds on handing the result to each of 10,000 hosts.
  serial: [1000, 100%]
  gather_facts: false
  tasks:
    - name: Render and check the files
      slurmwright.cluster._conduct:
        begin: render
      run_once: true
      register: slurmwright_result

    - name: Pass over further hosts
      ansible.builtin.meta: end_play
