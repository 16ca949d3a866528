---
- name: Measure and plan
  hosts: ["~^slurm_controller$", "~^slurm_(controller|compute|login|database)$"]
  gather_facts: false
  strategy: "{{ lookup('slurmwright.cluster._turn', want='strategy') }}"
  tasks:
    - name: Read the inventory
      slurmwright.cluster._workflow:
        name: "{{ __slurm_workflow }}"
      run_once: true

    - {name: Steps, ansible.builtin.import_tasks: ../../roles/slurm/tasks/four_steps.yml}
    - {name: Steps, ansible.builtin.import_tasks: ../tasks/all_steps.yml}

- name: Plan with the hosts that need a visit
  hosts: "{{ lookup('slurmwright.cluster._turn', want='early') }}"
  gather_facts: false
  strategy: "{{ lookup('slurmwright.cluster._turn', want='strategy') }}"
  tasks:
    - {name: Steps, ansible.builtin.import_tasks: ../tasks/next_steps.yml}
    - {name: Steps, ansible.builtin.import_tasks: ../tasks/next_steps.yml}
    - {name: Look ahead, ansible.builtin.import_tasks: ../tasks/look_ahead.yml}
    - {name: Steps, ansible.builtin.import_tasks: ../../roles/slurm/tasks/more.yml}

- name: Change the hosts that need it
  hosts: "{{ lookup('slurmwright.cluster._turn', want='focus') }}"
  gather_facts: false
  strategy: "{{ lookup('slurmwright.cluster._turn', want='strategy') }}"
  tasks:
    - {name: Steps, ansible.builtin.import_tasks: ../../roles/slurm/tasks/four_steps.yml}
    - {name: Look ahead, ansible.builtin.import_tasks: ../tasks/look_ahead.yml}
    - {name: Steps, ansible.builtin.import_tasks: ../../roles/slurm/tasks/four_steps.yml}
    - {name: Step, ansible.builtin.import_tasks: ../../roles/slurm/tasks/step.yml, vars: {__slurm_turn: ninth}}
    - {name: Steps, ansible.builtin.import_tasks: ../tasks/all_steps.yml}

- {name: Report, ansible.builtin.import_playbook: report.yml}
