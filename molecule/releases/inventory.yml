---
# Only what the first release knows.
slurm_controller:
  hosts:
    ctl:
slurm_login:
  hosts:
    login:
slurm_compute:
  hosts:
    n1: {slurm_switch: leaf1}
    n2: {slurm_switch: leaf2, slurm_required_mounts: [/shared]}
all:
  vars:
    slurm_munge_key: bm8gc2VjcmV0OiB0aGlzIGtleSBpcyBmb3IgdGhlIGxhYiBhbG9uZQ==
    slurm_configless: true
    slurm_switches: {spine: [leaf1, leaf2]}
    slurm_prologs:
      note: "#!/bin/sh\necho $SLURM_JOB_ID >> /run/prologs\n"
    slurm_conf: {KillWait: 31, SlurmdLogFile: /var/log/site/slurmd.log}
