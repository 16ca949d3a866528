---
all:
  vars:
    slurm_cloud_nodes:
      c[1-3]: {CPUs: 1, RealMemory: 500, Features: [cloud]}
    slurm_dynamic_nodes: 2
    slurm_partitions:
      batch: {Default: true}
      guests: {Nodes: guest}
    slurm_nodesets:
      guest: {Feature: visitor}
    # The tests play the cloud: they start and end a machine for each file that these leave in /shared.
    slurm_resume_program: |
      #!/bin/sh -e
      for node in $(scontrol show hostnames "$1"); do
        /etc/slurm/cloud/boot-script "$node" >"/shared/$node.new"
        mv "/shared/$node.new" "/shared/$node.start"
      done
    slurm_suspend_program: |
      #!/bin/sh -e
      for node in $(scontrol show hostnames "$1"); do touch "/shared/$node.end"; done
slurm_controller:
  hosts:
    ctl:
slurm_login:
  hosts:
    login:
slurm_compute:
  hosts:
    n1:
    n2:
    n3:
    n4:
machines:
  hosts:
    vm1: {lab_powered_on: false, lab_in_hosts_file: false}
    vm2: {lab_powered_on: false, lab_in_hosts_file: false}
    vm3: {lab_powered_on: false, lab_in_hosts_file: false}
    vm4: {lab_powered_on: false, lab_in_hosts_file: false}
