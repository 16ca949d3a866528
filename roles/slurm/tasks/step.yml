---
# One step of a workflow, whichever is next: on each host that has a part in it, or on one controller.
# It needs a process of its own there, which Mitogen gives only when asked.
- name: "{{ __slurm_task.title }}"  # noqa: jinja[invalid]
  slurmwright.cluster._step:
  vars:
    __slurm_task: "{{ lookup('slurmwright.cluster._turn', __slurm_turn) }}"
    mitogen_task_isolation: fork  # noqa: var-naming[no-role-prefix]
  when: __slurm_task.due
  run_once: "{{ __slurm_task.alone }}"
  delegate_to: "{{ __slurm_task.host }}"
  delegate_facts: true
  no_log: "{{ __slurm_task.secret }}"
  become: true
  become_user: root
