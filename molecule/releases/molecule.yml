---
# The tests install, since they do it with an earlier release.
scenario:
  converge_sequence: [create]
  test_sequence: [destroy, create, verify, destroy]
