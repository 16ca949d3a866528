"""Seeded random topologies, read by us and by the real slurmctld."""

import os
import random

import pytest
from lab.judge import Judge

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import releases
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import expand, fold
from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.module_utils._topology import blocks, model
from ansible_collections.slurmwright.cluster.plugins.module_utils._topology.reading import read_files
from ansible_collections.slurmwright.cluster.plugins.module_utils._topology.tree import Tree
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._topology.describe import topology_files

SEEDS = range(int(os.environ.get("TOPOLOGY_SEEDS", "25")))
NODES = expand("n[01-48]")
SLURM_CONF = """\
ClusterName=lab
SlurmctldHost=ctl1
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
NodeName=n[01-48] NodeAddr=10.77.0.[101-148]
PartitionName=batch Nodes=ALL Default=YES
"""


@pytest.fixture(scope="module")
def judge():
    with Judge(os.environ["SUITE"]) as judge:
        yield judge


@pytest.fixture
def release(judge):
    return releases.parse(judge.release)


def random_tree(rng, speeds=True):
    """Uneven depth, several parents and several roots."""
    leaves = [f"leaf{number}" for number in range(rng.randint(1, 9))]
    hosts = {node: {"slurm_switch": rng.choice(leaves)} for node in NODES}
    below, switches = sorted({each["slurm_switch"] for each in hosts.values()}), {}
    for number in rng.sample(range(99), rng.randint(0, 8)):
        switches[f"sw{number}"] = {"Switches": rng.sample(below, rng.randint(1, min(4, len(below))))}
        if speeds and rng.random() < 0.3:
            switches[f"sw{number}"]["LinkSpeed"] = rng.randint(1, 800)
        below.append(f"sw{number}")
    return {"slurm_switches": switches}, hosts


def random_blocks(rng):
    """Blocks in a shuffled order, some above the base size, with or without larger sizes."""
    base, nodes, hosts = rng.choice([1, 2, 3, 4, 6]), rng.sample(NODES, len(NODES)), {}
    names = [f"rack{number}" for number in rng.sample(range(99), rng.randint(1, len(NODES) // base))]
    for index, node in enumerate(nodes):
        filling = index < base * len(names)
        hosts[node] = {"slurm_block": names[index // base] if filling else rng.choice(names[1:] or names)}
    sizes = [base << level for level in (0, *sorted(rng.sample(range(1, 6), rng.randint(0, 3))))]
    return {
        "slurm_blocks": dict.fromkeys(names),
        "slurm_block_sizes": rng.choice([sizes, sizes, None]),
    }, hosts


def random_named(rng):
    (tree, on_switches), (racks, in_blocks) = random_tree(rng, speeds=False), random_blocks(rng)
    order = rng.sample(NODES, len(NODES))
    rings = {f"ring{start}": order[start : start + 12] for start in range(0, len(NODES), 12)}
    named = {
        "fabric": {"type": "tree"},
        "racks": {"type": "block"},
        "loops": {"type": "ring", "rings": rings},
        "anywhere": {"type": "flat"},
    }
    named[rng.choice(list(named))]["default"] = True
    hosts = {node: {**on_switches[node], **in_blocks[node]} for node in NODES}
    return {**tree, **racks, "slurm_topologies": named}, hosts


def rendered(described, release):
    files, settings = topology_files(*described, release)
    return {
        **files,
        "slurm.conf": SLURM_CONF + "".join(f"{key}={value}\n" for key, value in settings.items()),
    }


def shown(output):
    """`scontrol show topology`, without the numbering of blocks, as rows that compare by meaning."""
    rows = []
    for line in output.splitlines():
        row = dict(pair.split("=") for pair in line.split())
        row.pop("BlockIndex", None)
        for key in row.keys() & {"Nodes", "Switches", "AggregatedBlock"}:
            row[key] = expand(row[key]) if "RingName" in row else sorted(expand(row[key]))
        rows.append(row)
    return sorted(rows, key=str)


def predicted(topology):
    rows, tree = [], Tree(topology)
    for unit in topology.units:
        if topology.form is model.TREE:
            speed = unit.link_speed or int(topology.place.file == model.CONF_FILE)
            row = {"Level": str(tree.levels[unit.name]), "LinkSpeed": str(speed)}
            row["Nodes"] = sorted(tree.nodes(unit.name))
            row.update({"Switches": sorted(unit.children)} if unit.children else {})
        elif topology.form is model.BLOCK:
            row = {"Nodes": sorted(unit.nodes), "BlockSize": str(blocks.base_size(topology))}
        else:
            row = {"Nodes": unit.nodes, "RingSize": str(len(unit.nodes))}
        rows.append({topology.form.record: unit.name, **row})
    for members, size in blocks.aggregates(topology) if topology.form is model.BLOCK else ():
        nodes = sorted(node for block in members for node in block.nodes)
        names = sorted(block.name for block in members)
        rows.append({"AggregatedBlock": names, "Nodes": nodes, "BlockSize": str(size)})
    return sorted(rows, key=str)


def layouts(release):
    forms = {random_tree: model.TREE.since, random_blocks: model.BLOCK.since, random_named: model.RING.since}
    return [layout for layout, since in forms.items() if release >= since]


@pytest.mark.parametrize("layout", [random_tree, random_blocks, random_named])
def test_slurmctld_shows_what_the_model_predicts(judge, release, layout):
    if layout not in layouts(release):
        pytest.skip(f"Slurm {release} lacks this form")
    for seed in SEEDS:
        files = rendered(layout(random.Random(seed)), release)
        topologies = read_files(files, release).topologies
        names = [each.name if layout is random_named else "" for each in topologies]

        verdict = judge(files, [f"scontrol show topology {name}" for name in names])

        assert verdict.outcome == "starts", (seed, verdict.log)
        assert not errors(check_config(files, judge.release)), seed
        assert list(map(shown, verdict.outputs)) == list(map(predicted, topologies)), (seed, files)


@pytest.mark.parametrize(("depth", "outcome"), [(21, "starts"), (22, "dies")])
def test_a_chain_written_from_the_top_has_a_limit_that_ours_does_not(judge, release, depth, outcome):
    chain = {f"s{level}": [f"s{level - 1}"] for level in range(1, depth + 1)}
    files = rendered(({"slurm_switches": chain}, {node: {"slurm_switch": "s0"} for node in NODES}), release)
    top_down = {**files, "topology.conf": "\n".join(reversed(files["topology.conf"].splitlines()))}

    assert judge(files).outcome == "starts"
    assert judge(top_down).outcome == outcome
    assert bool(errors(check_config(top_down, judge.release))) == (outcome == "dies")


def damaged(rng, files):
    """One slip of the kind that a hand makes in a topology file, or in what refers to it."""
    name = next(name for name in files if name != "slurm.conf")
    lines = files[name].splitlines()
    index, other = rng.randrange(len(lines)), rng.choice(lines)
    line, word = lines[index], rng.choice(other.replace("=", " ").replace('"', "").split())
    place = rng.randrange(len(line))
    if rng.random() < 0.15:
        topology = rng.choice(["default", "fabric", "racks", "anywhere", "nowhere"])
        unit = rng.choice(["leaf0", "leaf0:new", word, f"{word}:new"])
        extra = [
            f"NodeName=x NodeAddr=10.77.0.99 Topology={topology}:{unit}",
            f"PartitionName=x Nodes=n01 Topology={topology}",
        ]
        return {**files, "slurm.conf": f"{files['slurm.conf']}{rng.choice(extra)}\n"}
    lines[index : index + 1] = rng.choice(
        [
            [],
            [line, line],
            [line, other],
            [line.lower()],
            [line.rpartition(" ")[0]],
            [f"{line} {other.rpartition(' ')[2]}"],
            [f"{line},{word}"],
            [line[:place] + line[place + 1 :]],
            [line.replace(rng.choice("0123456789"), rng.choice("0123456789"))],
            [line.replace(rng.choice(line.replace("=", " ").replace('"', "").split()), word)],
            [line.replace("n[", fold(rng.sample(NODES, 3)) + ",n[")],
        ]
    )
    return {**files, name: "\n".join(lines) + "\n"}


def test_a_damaged_file_has_an_error_exactly_when_slurmctld_refuses_it(judge, release):
    outcomes, disagreements = set(), []
    for seed in range(8 * len(SEEDS)):
        rng = random.Random(seed)
        files = damaged(rng, rendered(rng.choice(layouts(release))(rng), release))

        verdict, found = judge(files), check_config(files, judge.release)

        outcomes.add(verdict.outcome)
        # Slurm starts on some lists with unmatched brackets, and garbles them. We refuse them all.
        garbled = any(finding.rule == "hostlist-invalid" for finding in found)
        if bool(errors(found)) == (verdict.outcome == "starts") and not garbled:
            disagreements.append((seed, verdict.outcome, verdict.complaints[-3:], list(map(str, found))))
        elif verdict.outcome == "starts" and not found:
            marks = ("lack access", "Invalid hostnames", "Multiple leaf", "no switch can reach", "Ignoring")
            if "topology.conf" in files and any(mark in verdict.log for mark in marks):
                disagreements.append((seed, "unflagged", verdict.complaints))
    assert not disagreements, "\n".join(map(str, disagreements))
    assert outcomes >= {"starts", "dies"}
