---
- name: Measure, check and plan
  ansible.builtin.import_playbook: plan.yml

- name: Prepare bare hosts
  ansible.builtin.import_playbook: prepare.yml

- name: Keep the names in /etc/hosts
  ansible.builtin.import_playbook: hosts_file.yml

- name: Stage, switch and verify
  ansible.builtin.import_playbook: apply.yml

- name: After a failure, do the same with the previous files
  ansible.builtin.import_playbook: apply.yml
  vars:
    __slurm_purpose: Restore the previous files after a failure

- name: Report
  ansible.builtin.import_playbook: report.yml
