"""A block in /etc/hosts, for sites without DNS."""

from __future__ import annotations

from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._host.network import literal
from .bundle import Bundle
from .cluster import Cluster


def entries(cluster: Cluster, bundle: Bundle, conf: SlurmConf) -> tuple[list[str], list[str]]:
    """The block's lines, and the names of hosts whose address this run has not learnt."""
    lines, unknown = [], []
    for name, host in cluster.hosts.items():
        fact, measured = host.network, bundle.measured.get(name)
        node = conf.nodes.get(bundle.node_of.get(name, ""))
        hostname = measured.hostname if measured else fact.get("hostname")
        address = literal(node.address) if node else None
        address = address or (measured.address if measured else fact.get("address"))
        names = [hostname, *((node.hostname, node.name, node.address) if node else ()), name]
        aliases = [each for each in dict.fromkeys(names) if each and _is_name(each)]
        if address and aliases and not address.startswith("127."):
            lines.append(f"{address} {' '.join(aliases)}")
        else:
            unknown += aliases
    return lines, unknown


def _is_name(text: str) -> bool:
    return not literal(text) and text != "localhost" and not set(text) & set(" \t\n#")
