---
argument_specs:
  main:
    short_description: Create the system accounts of Slurm's daemons with given IDs
    description:
      - Run it before the packages, which would pick an ID of their own on each host.
    author: The Slurmwright maintainers
    options:
      accounts_wanted:
        description: The accounts. Each gets a group of its name, no home folder and no login.
        type: list
        elements: dict
        default: []
        options:
          name:
            description: The name of the account and its group.
            type: str
            required: true
          uid:
            description: The user ID.
            type: int
            required: true
          gid:
            description: The group ID.
            type: int
            required: true
