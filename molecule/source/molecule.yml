---
# The tests install, since they first fetch the tarball and offer the compiler.
scenario:
  converge_sequence: [create]
  test_sequence: [destroy, create, verify, destroy]
