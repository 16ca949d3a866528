---
# Checks each cluster's files and writes them to slurm_render_dir. Contacts no host.
- name: Render and check the files
  ansible.builtin.import_playbook: plays/begin.yml
  vars:
    __slurm_workflow: render
    __slurm_within: report

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
  vars:
    __slurm_workflow: render
