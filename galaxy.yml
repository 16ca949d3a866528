---
namespace: slurmwright
name: cluster
version: 0.3.0
readme: README.md
authors:
  - The Slurmwright maintainers
description: Install and change Slurm clusters without breaking them.
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - linux
  - hpc
  - slurm
# Galaxy demands an address. The project has no public one yet, and this reserved name leads nowhere.
repository: https://example.invalid/slurmwright
dependencies: {}
build_ignore:
  - ".*"
  - "*/__pycache__"
  - ansible_collections
  - dist
  - Makefile
  - molecule
  - pyproject.toml
  - rendered
  - requirements-*.txt
  - tests
