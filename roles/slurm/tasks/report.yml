---
- name: Report the result  # noqa: var-naming[no-role-prefix]
  slurmwright.cluster._workflow:
    name: "{{ __slurm_workflow }}"
    report: true
  run_once: true
  register: slurmwright_result

- name: Fail if there is an error
  ansible.builtin.fail:
    msg: "{{ slurmwright_result.verdict }}"
  run_once: true
  when: slurmwright_result.verdict | length > 0
