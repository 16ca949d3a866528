---
- name: Install what is missing
  slurmwright.cluster._provide:
    packages: "{{ packages_wanted }}"
