---
galaxy_info:
  description: Install Slurm's packages without starting their daemons
  standalone: false
dependencies: []
