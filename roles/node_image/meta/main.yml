---
galaxy_info:
  description: Prepare an image from which stateless Slurm nodes boot
  standalone: false
dependencies: []
