"""Documentation that the fact modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Reads the host and changes nothing, so it runs the same in check mode.
    support: full
  diff_mode:
    description: There is never a change to show.
    support: none
  platform:
    description: Needs Linux, but neither Slurm nor root.
    support: full
    platforms: posix
"""

    NETWORK = r"""
options:
  network:
    description:
      - The subnet (V(10.20.0.0/16), V(fd00:20::/64)) or the interface (V(eth1)) that Slurm should use.
      - Without it, the address that the default route sends from is chosen, or else the only candidate.
      - Where both IPv4 and IPv6 fit, IPv4 is chosen. Loopback never is.
    type: str
"""

    MEMORY_RESERVE = r"""
options:
  memory_reserve:
    description:
      - Memory to keep from jobs, as MiB (V(2048)), with a unit (V(2G)) or as a share (V(5%)).
      - Without it, 5% but at most 8 GiB is kept back, and the rest is rounded down by less than 1%,
        so that like machines mostly get the same value.
    type: raw
    aliases: [reserve]
"""
