"""Small files that stand for very many names, or for a product of two long lists."""

_HEAD = "ClusterName=lab\nSlurmctldHost=ctl1\nSelectType=select/cons_tres\n"
_FEW = "NodeName=n[1-4] CPUs=4\n"
_MANY = "NodeName=n[1-20000] CPUs=4 RealMemory=1000"
_BATCH = "PartitionName=batch Nodes=ALL Default=YES\n"
_MILLION = "x[0-999]y[0-999]"
_TREE = "TopologyPlugin=topology/tree\n"


def _lines(count, line):
    return "".join(f"{line.replace('#', str(number))}\n" for number in range(1, count + 1))


def _listed(count, item):
    return _lines(count, item).strip().replace("\n", ",")


def _site(lines, **others):
    return {"slurm.conf": _HEAD + lines + _BATCH, **{f"{name}.conf": text for name, text in others.items()}}


INPUTS = {
    "20,000 nodes with 50,000 features and a NodeSet": lambda: _site(
        f"{_MANY} Features={_listed(50_000, 'f#')}\nNodeSet=s Feature=f1\nPartitionName=p Nodes=s\n"
    ),
    "50,000 default features on 5,000 lines": lambda: _site(
        f"NodeName=DEFAULT Features={_listed(50_000, 'f#')}\nNodeSet=s Feature=f1\n"
        + _lines(5000, "NodeName=n#")
    ),
    "200 DownNodes of a million": lambda: _site(_FEW + _lines(200, f"DownNodes={_MILLION}")),
    "One DownNodes of a million": lambda: _site(_FEW + _lines(1, f"DownNodes={_MILLION}")),
    "29 DownNodes of 65,000": lambda: _site(_FEW + _lines(29, "DownNodes=x#y[1-65000]")),
    "5,000 times DownNodes=ALL": lambda: _site(f"{_MANY}\n{_lines(5000, 'DownNodes=ALL Reason=r#')}"),
    "200 switches of a million": lambda: _site(
        _TREE + _FEW, topology=_lines(200, f"SwitchName=s# Nodes={_MILLION}")
    ),
    "29 switches of 65,000": lambda: _site(
        _TREE + _FEW, topology=_lines(29, "SwitchName=s# Nodes=x#y[1-65000]")
    ),
    "90 switches of all 20,000 nodes": lambda: _site(
        f"{_TREE}{_MANY}\n", topology=_lines(90, "SwitchName=s# Nodes=n[1-20000]")
    ),
    "200 blocks of a million in YAML": lambda: {
        **_site(_FEW),
        "topology.yaml": "- topology: t\n  block:\n    blocks:\n"
        + _lines(200, f"    - {{block: b#, nodes: '{_MILLION}'}}"),
    },
    "A million names of 900 characters": lambda: _site(f"{_FEW}DownNodes={'x' * 900}{_MILLION}\n"),
    "A million nodes": lambda: _site(f"NodeName={_MILLION}\n"),
    "499,000 nodes": lambda: _site(_lines(499, "NodeName=x#y[0-999]")),
    "5,000 partitions of all 20,000 nodes": lambda: _site(
        f"{_MANY}\n{_lines(5000, 'PartitionName=p# Nodes=ALL DefMemPerCPU=#')}"
    ),
    "5,000 partitions of nearly all": lambda: _site(
        f"{_MANY}\n{_lines(5000, 'PartitionName=p# Nodes=n[#-20000]')}"
    ),
    "90 partitions of nearly all": lambda: _site(
        f"{_MANY}\n{_lines(90, 'PartitionName=p# Nodes=n[#-20000]')}"
    ),
    "5,000 NodeSets of all, each with a partition": lambda: _site(
        f"{_MANY} Features=f\n{_lines(5000, 'NodeSet=s# Feature=f')}"
        + _lines(5000, "PartitionName=p# Nodes=s#")
    ),
    "10,000 NodeSets of one, each with a partition": lambda: _site(
        f"{_MANY}\n{_lines(10_000, 'NodeSet=s# Nodes=n#')}{_lines(10_000, 'PartitionName=p# Nodes=s#')}"
    ),
    "5,000 lines of gres.conf for 5,000 lines of nodes": lambda: _site(
        f"GresTypes=gpu\n{_lines(5000, 'NodeName=n# Gres=gpu:#')}", gres=_lines(5000, "Name=gpu File=/dev/g#")
    ),
    "60,000 device files for 5,000 lines of nodes": lambda: _site(
        f"GresTypes=gpu\n{_lines(5000, 'NodeName=n# Gres=gpu:1')}", gres="Name=gpu File=/dev/g[1-60000]\n"
    ),
    "200 lines of gres.conf with a million files": lambda: _site(
        f"GresTypes=gpu\n{_FEW}", gres=_lines(200, f"Name=gpu File=/dev/#{_MILLION}")
    ),
    "20,000 kinds of GRES on 2,000 lines": lambda: _site(
        f"GresTypes={_listed(20_000, 'g#')}\nNodeName=DEFAULT Gres={_listed(20_000, 'g#:1')}\n"
        + _lines(2000, "NodeName=n#"),
        gres="Name=g1\n",
    ),
    "60,000 default ports on 5,000 lines": lambda: _site(
        f"NodeName=DEFAULT Port=1-60000\n{_lines(5000, 'NodeName=n#')}"
    ),
    "5,000 lines that reserve 60,000 CPUs": lambda: _site(
        _lines(5000, "NodeName=n# CPUs=65000 CPUSpecList=#-60000")
    ),
}
