---
argument_specs:
  main:
    short_description: Install Slurm's packages without starting their daemons
    description:
      - For Debian, Ubuntu and Enterprise Linux. A package that is installed is not upgraded for its own sake.
      - Slurm, munge and MariaDB are not upgraded for another's sake either. The role pins the new package, or fails.
    author: The Slurmwright maintainers
    options:
      packages_wanted:
        description: The names of the packages.
        type: list
        elements: str
        default: []
