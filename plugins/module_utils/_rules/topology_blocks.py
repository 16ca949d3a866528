"""Checks of blocks and rings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from .._findings import Example, Finding, Rule
from .._topology.blocks import MAX_LEVELS, base_size, invalid_size
from .._topology.model import CONF_FILE, Topology
from .._topology.report import at, listed
from .context import Context

_BLOCKS = "TopologyPlugin=topology/block\n# topology.conf\nBlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]"
BAD_SIZES = Rule(
    "topology-block-sizes-invalid",
    "error",
    "A block size is not the first size times a power of two.",
    "The first size is the base. Every other must be 1, 2, 4 and so on up to 32,768 times as large, since "
    "larger blocks are made by pairing smaller ones. Text after a number is dropped, which is a warning.",
    Example.within(f"{_BLOCKS}\nBlockSizes=@", "2,6", "2,4"),
)
SMALL_BLOCK = Rule(
    "topology-block-too-small",
    "error",
    "A block has too few nodes for this release.",
    "Slurm 23.11 needs blocks of one size. 24.05 and 24.11 need at least the base size, which is that of the "
    "first block unless BlockSizes gives it. Later releases need a base size, but allow smaller and empty "
    "blocks; it is a warning if none reaches the base size.",
    Example.within(f"{_BLOCKS}\nBlockSizes=@", "4", "2"),
)
BAD_RING = Rule(
    "topology-ring-invalid",
    "error",
    "A ring has more than 16 nodes, or passes a node twice.",
    "Slurm exits on a larger ring. It accepts a node twice, which is a warning, and then miscounts the ring.",
    Example.within(
        "TopologyPlugin=topology/ring\n# topology.conf\nRingName=r Nodes=n[1-4]@", ",n1", "", "26.05"
    ),
)

_MAX_RING = 16


def check_blocks(context: Context, topology: Topology) -> Iterator[Finding]:
    sizes, base = topology.block_sizes or [], base_size(topology)
    if (size := invalid_size(sizes)) is not None:
        message = f"The block size {size} is not {base} times a power of two, so slurmctld would not start."
        fix = f"Use sizes such as {base},{base * 2},{base * 4}, smallest first, up to {MAX_LEVELS} levels."
        if min(base, size) <= 0:
            message = "A block size is not a number above 0, so slurmctld would not start."
            fix = "Write node counts with commas between them, such as 18,36."
        yield at(BAD_SIZES, topology.sizes_place, message, fix)
        return
    document = context.document(CONF_FILE) if topology.place.file == CONF_FILE else None
    if document and sizes and not re.fullmatch(r"[0-9, ]*", document.get("BlockSizes")):
        message = f"Slurm would read BlockSizes as {','.join(map(str, sizes))}, and drop the rest."
        yield at(
            BAD_SIZES, topology.sizes_place, message, "Write numbers and commas alone.", severity="warning"
        )
    if not topology.complete or (context.document("slurm.conf") and not context.knows_nodes):
        return
    counts = [len(set(block.nodes or ())) for block in topology.units]
    if not base:
        message = "No block holds a node and no size is given, so slurmctld would not start."
        yield at(SMALL_BLOCK, topology.place, message, "Give the blocks nodes that slurm.conf defines.")
    elif context.release < (25, 5):
        yield from _check_counts(context, topology, counts, base)
    elif 0 < max(counts) < base:
        message = f"The base size is {base}, but the largest block has {max(counts)} nodes."
        fix = "Make the first size the number of nodes that a job can count on in one block."
        yield at(SMALL_BLOCK, topology.sizes_place, message, fix, severity="warning")


def _check_counts(context: Context, topology: Topology, counts: list[int], base: int) -> Iterator[Finding]:
    exact = context.release < (24, 5)
    known = bool(topology.block_sizes) and not exact
    for block, count in zip(topology.units, counts):
        if block.nodes is None or (known and (count < base or (exact and count != base))):
            need = f"exactly {base}" if exact else f"at least {base}"
            message = f"The block {block.name} has {count} node(s), but Slurm {context.release} needs {need}."
            fix = "Give it more nodes, or lower the first of BlockSizes."
            fix = "Make all blocks one size, or upgrade." if exact else fix
            yield at(SMALL_BLOCK, block.place, message, fix)
        known = known or count > 0


def check_rings(topology: Topology) -> Iterator[Finding]:
    for ring in topology.units:
        nodes = ring.nodes or []
        if len(nodes) > _MAX_RING:
            message = f"The ring {ring.name} has {len(nodes)} nodes, and Slurm exits on over {_MAX_RING}."
            yield at(BAD_RING, ring.place, message, "Split it into several rings.")
        elif twice := [node for node, count in Counter(nodes).items() if count > 1]:
            message = f"The ring {ring.name} passes {listed(twice)} twice, which Slurm counts as two places."
            yield at(
                BAD_RING,
                ring.place,
                message,
                "List each node once; the ring closes by itself.",
                severity="warning",
            )
