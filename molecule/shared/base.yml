---
# What all scenarios share. `make scenario` sets LAB and SUITE.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      internal_poll_interval: 0.02  # By default each playbook keeps a processor busy while it waits.
  executor:
    args:
      ansible_playbook:
        - --inventory=/var/lib/slurmwright-lab/${LAB}/inventory.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
  test_sequence: [destroy, create, converge, verify, destroy]
verifier:
  name: testinfra
  options:
    ansible-inventory: /var/lib/slurmwright-lab/${LAB}/inventory.yml
    durations: "10"
    p: no:cacheprovider
    ssh-config: /var/lib/slurmwright-lab/${LAB}/ssh_config
    v: true
