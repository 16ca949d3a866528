---
galaxy_info:
  description: Create the system accounts of Slurm's daemons with given IDs
  standalone: false
dependencies: []
