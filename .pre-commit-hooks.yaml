---
- id: slurmwright-check
  name: Check Slurm configuration
  description: Say what Slurm would make of slurm.conf, its Includes and the files beside it.
  entry: slurmwright check
  language: python
  # Included files can have any name, so a project that has some lists them in its own `files`.
  files: >-
    (?x)(^|/)((slurm|slurmdbd|gres|cgroup|topology|job_container|mpi
    |acct_gather|burst_buffer|helpers|oci|plugstack)\.conf|(topology|namespace)\.yaml)$
  require_serial: true
