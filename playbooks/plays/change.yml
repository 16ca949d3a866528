---
- name: Measure, check and plan
  ansible.builtin.import_playbook: plan.yml

- name: Prepare bare hosts
  ansible.builtin.import_playbook: prepare.yml

- name: Keep the names in /etc/hosts
  ansible.builtin.import_playbook: hosts_file.yml

- name: Stage the new files
  ansible.builtin.import_playbook: stage.yml

- name: Switch and verify
  ansible.builtin.import_playbook: switch.yml

- name: After a failure, stage the previous files
  ansible.builtin.import_playbook: stage.yml

- name: After a failure, switch back and verify
  ansible.builtin.import_playbook: switch.yml

- name: Close the change
  ansible.builtin.import_playbook: settle.yml

- name: Report
  ansible.builtin.import_playbook: report.yml
