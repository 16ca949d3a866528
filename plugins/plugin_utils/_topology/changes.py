"""How the topologies of two sets of files differ in meaning."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._config.hostlist import fold
from ...module_utils._config.releases import Release
from ...module_utils._config.slurm_conf import SlurmConf
from ...module_utils._topology.model import (
    BLOCK,
    CONF_FILE,
    FLAT,
    TREE,
    YAML_FILE,
    Topology,
    Unit,
    default_of,
)
from ...module_utils._topology.reading import read
from ...module_utils._topology.report import listed


def topology_changes(
    old_files: Mapping[str, str],
    new_files: Mapping[str, str],
    release: Release,
    confs: Sequence[SlurmConf | None],
) -> list[str]:
    """A sentence for each difference. Comments, spelling of hostlists and the order of switches make none."""
    old, new = read(old_files, release, confs[0]), read(new_files, release, confs[1])
    if not all(each.complete and all(t.complete for t in each.topologies) for each in (old, new)):
        changed = [name for name in (CONF_FILE, YAML_FILE) if old_files.get(name) != new_files.get(name)]
        return [f"{name} changes, and one version of it cannot be read in full." for name in changed]
    before, after = ({each.name: each for each in reading.topologies} for reading in (old, new))
    named = YAML_FILE in (old.file, new.file)
    changes = []
    for name in {**before, **after}:
        label = f" {name}" if named else ""
        if name not in after:
            changes.append(f"The {before[name].form.name} topology{label} is removed.")
        elif name not in before:
            form, count = after[name].form, len(after[name].units)
            size = "" if form is FLAT else f", with {count} {form.unit if count == 1 else form.units}"
            changes.append(f"A {form.name} topology{label} is added{size}.")
        else:
            prefix = f"Topology {name}: " if named else ""
            changes += [prefix + change for change in differences(before[name], after[name])]
    was, now = default_of(old.topologies), default_of(new.topologies)
    if was and now and was.name != now.name:
        changes.append(f"The default topology changes from {was.name} to {now.name}.")
    return changes


def differences(old: Topology, new: Topology) -> Iterator[str]:
    form = new.form
    if old.form is not form:
        yield f"The topology changes from {old.form.name} to {form.name}."
        return
    before, after = old.by_name(), new.by_name()
    for names, verb in ((after.keys() - before.keys(), "Added"), (before.keys() - after.keys(), "Removed")):
        if names:
            yield f"{verb} the {form.unit if len(names) == 1 else form.units} {listed(names)}."
    for (was, now), nodes in moves(old, new).items():
        if was and now:
            yield f"Moved {listed(nodes)} from {listed(was)} to {listed(now)}."
        elif now:
            yield f"Put {listed(nodes)} on {listed(now)}."
        else:
            yield f"Took {listed(nodes)} off {listed(was)}."
    for name, unit in after.items():
        yield from _unit_differences(before.get(name, Unit(name)), unit, ordered=form not in (TREE, BLOCK))
    kept = [name for name in after if name in before]
    if form is BLOCK and kept != [name for name in before if name in after]:
        yield "The blocks change their order, which decides which of them form larger blocks."
    if set(old.block_sizes or ()) != set(new.block_sizes or ()):
        sizes = [",".join(map(str, each.block_sizes or ())) or "the default" for each in (old, new)]
        yield f"Block sizes change from {sizes[0]} to {sizes[1]}."
    if old.options != new.options:
        yield f"Options change to {', '.join(new.options) or 'none'}."


def moves(old: Topology, new: Topology) -> dict[tuple[frozenset[str], frozenset[str]], list[str]]:
    """Nodes that changed place, by where they were and where they are."""
    before, after = old.homes(), new.homes()
    found: dict[tuple[frozenset[str], frozenset[str]], list[str]] = {}
    for node in {**before, **after}:
        was, now = frozenset(before.get(node, ())), frozenset(after.get(node, ()))
        if was != now:
            found.setdefault((was, now), []).append(node)
    return found


def _unit_differences(old: Unit, new: Unit, *, ordered: bool) -> Iterator[str]:
    was, now = set(old.children or ()), set(new.children or ())
    if now - was:
        yield f"Linked {listed(now - was)} below {new.name}."
    if was - now:
        yield f"Unlinked {listed(was - now)} from {new.name}."
    speeds = [1 if each.link_speed is None else each.link_speed for each in (old, new)]
    if speeds[0] != speeds[1]:
        yield f"LinkSpeed of {new.name} changes from {speeds[0]} to {speeds[1]}."
    if set(old.unknown) != set(new.unknown):
        yield f"The undefined nodes listed on {new.name} become {listed(new.unknown) or 'none'}."
    if ordered and new.nodes and old.nodes != new.nodes and set(old.nodes or ()) == set(new.nodes):
        yield f"The order of {new.name} becomes {fold(new.nodes)}."
    if old.geometry != new.geometry:
        yield f"The shape of {new.name} becomes {new.geometry}."
