"""Inventories as literal data, for tests that describe a cluster without Ansible."""

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.faults import Faults
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.inventory import read_inventory
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.render import render
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import Session
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.render import render_all

DECLARED = {"slurm_node": {"CPUs": 4, "RealMemory": 8000}}


class Variables:
    def __init__(self, hosts, shared):
        self.hosts, self.shared = hosts, shared

    def raw(self, host):
        return {**self.shared, **self.hosts.get(host, {})}

    def resolve(self, host, name, raw):
        return raw


def facts(hostname, address="10.0.0.9", total_mb=64000, sockets=2, cores=4, threads=2):
    cpu = {"boards": 1, "sockets": sockets, "cores_per_socket": cores, "threads_per_core": threads}
    return {
        "slurm_address": {"hostname": hostname, "address": address, "candidates": [address]},
        "slurm_memory": {"total_mb": total_mb},
        "slurm_cpu": {"cpus": sockets * cores * threads, **cpu},
    }


def read(nodes, groups=None, others=None, **variables):
    """`nodes` and `others` hold host variables by name. The controller is ctl unless `groups` has another."""
    faults = Faults()
    every = {"slurm_controller": ["ctl"], "slurm_compute": list(nodes), **(groups or {})}
    clusters = read_inventory(every, Variables({**nodes, **(others or {})}, variables), faults)
    return clusters, faults.findings()


def rendered(nodes, groups=None, others=None, version="24.11", deployed=None, **variables):
    """The bundle, or None, and the findings."""
    clusters, findings = read(nodes, groups, others, **variables)
    if errors(findings):
        return None, findings
    bundle, more = render(clusters[0], version, deployed)
    return bundle, [*findings, *more]


def render_clusters(clusters):
    """The report of the playbook `render`, and its diff."""
    report, _, diff = Session(render_all(clusters, False), "localhost").report()
    return report, diff


def conf_of(*arguments, **options):
    bundle, findings = rendered(*arguments, **options)
    assert bundle, findings
    return slurm_conf.read(bundle.config)


def refusal(*arguments, **options):
    """The one error that an inventory gets, as text."""
    bundle, findings = rendered(*arguments, **options)
    assert bundle is None
    (finding,) = errors(findings)
    return str(finding)
