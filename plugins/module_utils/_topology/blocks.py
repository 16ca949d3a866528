"""Block sizes, and the larger blocks that Slurm forms from neighbouring ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .model import Topology, Unit

MAX_LEVELS = 16
_DEFAULT_LEVELS = 5


class Aggregate(NamedTuple):
    blocks: list[Unit]
    size: int


def invalid_size(sizes: Sequence[int]) -> int | None:
    """The first size that is not the first one times a power of two, up to Slurm's highest."""
    allowed = {sizes[0] << level for level in range(MAX_LEVELS)} if sizes and sizes[0] > 0 else set()
    return next((size for size in sizes if size not in allowed), None)


def base_size(topology: Topology) -> int:
    """The size that Slurm plans with: the first of BlockSizes, or that of the first block with nodes."""
    if topology.block_sizes:
        return topology.block_sizes[0]
    return next((len(set(block.nodes)) for block in topology.units if block.nodes), 0)


def aggregates(topology: Topology) -> list[Aggregate]:
    """Runs of neighbouring blocks, the smaller first. A remainder that a smaller run covers forms none."""
    blocks, base, sizes = topology.units, base_size(topology), topology.block_sizes
    if sizes and invalid_size(sizes) is not None:
        return []
    widths = sorted({size // base for size in sizes}) if sizes else [1 << n for n in range(_DEFAULT_LEVELS)]
    return [
        Aggregate(blocks[start : start + width], width * base)
        for narrower, width in zip(widths, widths[1:])
        for start in range(0, len(blocks), width)
        if len(blocks) - start > narrower
    ]
