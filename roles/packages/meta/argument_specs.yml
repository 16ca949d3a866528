---
argument_specs:
  main:
    short_description: Install Slurm's packages without starting their daemons
    description:
      - For Debian and Ubuntu. A package that is installed is never upgraded.
    author: The Slurmwright maintainers
    options:
      packages_wanted:
        description: The names of the packages.
        type: list
        elements: str
        default: []
