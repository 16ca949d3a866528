---
# Checks each cluster's files and writes them to slurm_render_dir. Contacts no host.
- name: Read the inventory
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Render and check the files
      slurmwright.cluster._conduct:
        begin: render
      run_once: true  # noqa: run-once[task]
      register: slurmwright_result
