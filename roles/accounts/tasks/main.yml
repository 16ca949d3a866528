---
- name: Create the accounts
  slurmwright.cluster._provide:
    accounts: "{{ accounts_wanted }}"
