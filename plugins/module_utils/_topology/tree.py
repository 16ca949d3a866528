"""Levels, roots, cycles and node sets of switches. Nothing recurses, so a tree may be of any depth."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from .._config.hostlist import natural_key
from .model import Topology


class Tree:
    """The graph of a topology's switches. Undefined children are left out of it."""

    def __init__(self, topology: Topology) -> None:
        self.switches = topology.by_name()
        self.children = {
            name: [child for child in dict.fromkeys(switch.children or ()) if child in self.switches]
            if not switch.is_leaf
            else []
            for name, switch in self.switches.items()
        }
        self.parents: dict[str, list[str]] = {name: [] for name in self.switches}
        for name, children in self.children.items():
            for child in children:
                self.parents[child].append(name)
        self.roots = [name for name, parents in self.parents.items() if not parents]
        self.levels = self._levels()
        """Children before their parents. A switch on or above a cycle has no level."""

    def _levels(self) -> dict[str, int]:
        waiting = {name: len(children) for name, children in self.children.items()}
        ready = [name for name, count in waiting.items() if not count]
        levels: dict[str, int] = {}
        for name in ready:
            levels[name] = 1 + max((levels[child] for child in self.children[name]), default=-1)
            for parent in self.parents[name]:
                waiting[parent] -= 1
                if not waiting[parent]:
                    ready.append(parent)
        return levels

    def cycles(self) -> Iterator[list[str]]:
        """Cycles that share no switch, each as a path that ends where it starts."""
        seen = set(self.levels)
        for name in self.switches:
            path: dict[str, None] = {}
            while name not in seen:
                seen.add(name)
                path[name] = None
                name = next(child for child in self.children[name] if child not in self.levels)
            if name in path:
                walked = list(path)
                yield [*walked[walked.index(name) :], name]

    def passes(self) -> dict[str, int]:
        """In which pass over the file Slurm learns each level: a child written below its parent costs one."""
        position = {name: index for index, name in enumerate(self.switches)}
        found: dict[str, int] = {}
        for name in self.levels:
            inner = (child for child in self.children[name] if self.levels[child])
            found[name] = max((found[each] + (position[each] > position[name]) for each in inner), default=1)
        return found

    def roots_above(self) -> dict[str, int]:
        """For each switch of a tree without cycles, the roots that reach it: bit i stands for `roots[i]`."""
        masks = {name: 1 << index for index, name in enumerate(self.roots)}
        for name in reversed(self.levels):
            for child in self.children[name]:
                masks[child] = masks.get(child, 0) | masks[name]
        return masks

    def nodes(self, name: str) -> list[str]:
        """All nodes below a switch, in natural order."""
        bits = f"{self._node_masks.get(name, 0):b}"[::-1]
        return [node for node, bit in zip(self._node_order, bits) if bit == "1"]

    def node_count(self, name: str) -> int:
        return bin(self._node_masks.get(name, 0)).count("1")

    def reach(self, name: str) -> int:
        """A value that is equal for switches with the same nodes below them."""
        return self._node_masks.get(name, 0)

    @cached_property
    def _node_order(self) -> list[str]:
        nodes = {node for switch in self.switches.values() for node in switch.nodes or ()}
        return sorted(nodes, key=natural_key)

    @cached_property
    def _node_masks(self) -> dict[str, int]:
        index = {node: position for position, node in enumerate(self._node_order)}
        masks = {}
        for name in self.levels:
            own = bytearray(len(index) // 8 + 1)
            for node in self.switches[name].nodes or ():
                own[index[node] // 8] |= 1 << index[node] % 8
            masks[name] = int.from_bytes(own, "little")
            for child in self.children[name]:
                masks[name] |= masks[child]
        return masks
