#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_facts
short_description: Measure all that Slurm needs to know of a host, in one call
version_added: 0.1.0
description:
  - Gives the facts of M(slurmwright.cluster.memory_facts) and M(slurmwright.cluster.address_facts),
    the processors as slurmd counts them, the size of the temporary file system, and what is installed.
  - Works before Slurm is installed.
  - Does not fail where no address can be chosen, since you may have declared one.
author: The slurmwright contributors
options:
  tmp_fs:
    description: The folder that slurm.conf names as C(TmpFS).
    type: path
    default: /tmp
extends_documentation_fragment:
  - slurmwright.cluster._facts
  - slurmwright.cluster._facts.network
  - slurmwright.cluster._facts.memory_reserve
seealso:
  - module: slurmwright.cluster.validate_node
"""

EXAMPLES = r"""
- name: Measure the host
  slurmwright.cluster.node_facts:

- name: Show its line for slurm.conf
  ansible.builtin.debug:
    msg: >-
      NodeName={{ ansible_facts.slurm_address.hostname }}
      Sockets={{ ansible_facts.slurm_cpu.sockets }}
      CoresPerSocket={{ ansible_facts.slurm_cpu.cores_per_socket }}
      ThreadsPerCore={{ ansible_facts.slurm_cpu.threads_per_core }}
      RealMemory={{ ansible_facts.slurm_memory.usable_mb }}
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    slurm_memory:
      description: As from M(slurmwright.cluster.memory_facts).
      type: dict
      sample: {total_mb: 257578, usable_mb: 248832}
    slurm_address:
      description:
        - As from M(slurmwright.cluster.address_facts).
        - Where no address can be chosen, C(address) and C(interface) are null and C(problem) says why.
      type: dict
      sample: {address: 10.20.0.7, interface: eth1, hostname: gpu07, candidates: [10.20.0.7], problem: null}
    slurm_cpu:
      description: The online processors, as C(slurmd -C) counts them from Slurm 23.02 on.
      type: dict
      contains:
        cpus:
          description: Hardware threads. On uneven hardware this exceeds the product of the layout.
          type: int
          sample: 128
        boards:
          description: Boards.
          type: int
          sample: 1
        sockets:
          description: Sockets on all boards together.
          type: int
          sample: 2
        cores_per_socket:
          description: Cores in each socket.
          type: int
          sample: 32
        threads_per_core:
          description: Threads in each core.
          type: int
          sample: 2
        with_ecores:
          description: The same five values for Slurm 22.05, or with C(SlurmdParameters=allow_ecores).
          returned: on Intel processors with efficiency cores
          type: dict
        by_l3cache:
          description: The same five values with C(SlurmdParameters=l3cache_as_socket).
          returned: where they differ
          type: dict
        by_numa_node:
          description: The same five values with C(SlurmdParameters=numa_node_as_socket).
          returned: where they differ
          type: dict
    slurm_tmp_disk:
      description: The whole size of the file system under O(tmp_fs), which slurmd registers as TmpDisk.
      type: dict
      sample: {path: /tmp, total_mb: 937000}
    slurm_gpus:
      description:
        - NVIDIA's and AMD's GPUs, or their MIG instances, each with C(vendor), C(model), the GRES C(type),
          C(mig_profile), C(bus_id), device C(files), and the C(cpus) and C(sockets) that are near it.
      type: list
      elements: dict
      sample:
        - {vendor: nvidia, model: NVIDIA A100-SXM4-40GB, type: a100, mig_profile: null,
           bus_id: "0000:07:00.0", files: [/dev/nvidia0], cpus: "0-31,64-95", sockets: [0]}
    slurm_cgroup:
      description: The C(mode), which is V(v2), V(hybrid), V(v1) or null, and the C(controllers).
      type: dict
      sample: {mode: v2, controllers: [cpu, cpuset, memory]}
    slurm_installed:
      description: What the host has of Slurm.
      type: dict
      contains:
        version:
          description: The installed version, or null.
          type: str
          sample: 24.11.5
        available_version:
          description: What apt would install. Null if Slurm is installed or apt knows of none.
          type: str
        programs:
          description: The path of each of Slurm's daemons, scontrol, munged and mariadbd that is present.
          type: dict
          sample: {slurmd: /usr/sbin/slurmd}
        accounts:
          description: The IDs of the accounts slurm and munge, each null if absent.
          type: dict
          sample: {slurm: {uid: 64030, gid: 64030}, munge: null}
        plugins:
          description: The optional plugins for cgroups, GPUs, MPI, namespaces, submission and JWT, or null.
          type: list
          sample: [cgroup_v2, gpu_nvml, mpi_pmix]
        pmix:
          description: Whether the PMIx plugin can load its library. If not, C(pmix_problem) says why.
          type: bool
        os_family:
          description: V(Debian), V(RedHat) or V(Suse), or else the distribution's own ID.
          type: str
          sample: Debian
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host.node import node_facts


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "network": {"type": "str"},
            "memory_reserve": {"type": "raw", "aliases": ["reserve"]},
            "tmp_fs": {"type": "path", "default": "/tmp"},
        },
        supports_check_mode=True,
    )
    try:
        facts = node_facts(module.params["network"], module.params["memory_reserve"], module.params["tmp_fs"])
    except (ValueError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, ansible_facts=facts)


if __name__ == "__main__":
    main()
