---
# The tests install, since they first give the hosts dnf and a repository.
scenario:
  converge_sequence: [create]
  test_sequence: [destroy, create, verify, destroy]
