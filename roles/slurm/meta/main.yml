---
galaxy_info:
  description: Install a Slurm cluster, and make every later change to it
  standalone: false
dependencies: []
