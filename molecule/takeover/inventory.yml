---
# Only the hosts. The tests run on the inventory that `slurmwright import` makes.
by_hand:
  hosts:
    ctl:
    n1:
    n2:
