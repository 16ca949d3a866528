"""What must hold of a site when a run has ended."""

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.lock import Lock
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store
from tests.workflows.standin import KEY, SLURM_CONF, parse

VERIFIED, RESTORED = "Done and verified.", "The previous files are back in place and verified."


def rules(report):
    return [each.rule for each in errors(report.findings)]


def outcome(report, cluster="alpha"):
    """The last line about a cluster, without the generation."""
    lines = [line.partition(": ")[2] for line in report.lines if line.startswith(f"{cluster}: ")]
    return lines[-1].partition(" Generation")[0]


def locked(site):
    return [name for name, machine in site.machines.items() if Lock(machine.root).holder()]


def in_force(site):
    """Equal for two moments between which no file of Slurm's or munge's, and no daemon, has been touched."""
    return {
        name: (
            {path: path.read_bytes() for path in machine.place("/etc").rglob("*") if path.is_file()},
            {daemon: each.pid for daemon, each in machine.running.items()},
        )
        for name, machine in site.machines.items()
    }


def assert_sound(site, settings, cluster="alpha"):
    """All hosts run on the same files, which have these settings, and a run has left nothing behind."""
    slurm = site.clusters[cluster]
    machines = {name: each for name, each in slurm.machines.items() if site.roles.get(name, True)}
    primary = next(iter(machines.values()))
    text, key = primary.place(SLURM_CONF).read_text(), primary.place(KEY).read_bytes()
    assert {name: parse(text).get(name) for name in settings} == {
        name: str(each) for name, each in settings.items()
    }
    for name, machine in machines.items():
        daemons = ["slurmctld"] if name.startswith("ctl") else ["slurmd"] if name.startswith("n") else []
        daemons *= name not in site.roles
        loaded = {daemon: each.loaded for daemon, each in machine.running.items()}
        assert (machine.place(SLURM_CONF).read_text(), machine.place(KEY).read_bytes()) == (text, key), name
        assert loaded == {"munge": key, **dict.fromkeys(daemons, text)}, name
        assert machine.enabled == loaded.keys(), name
        assert Store(machine.root).state.settled, name
        assert name not in locked(site)
    assert (slurm.drains, slurm.reservations, set(slurm.partitions.values())) == ({}, set(), {"UP"})
    assert not list(site.folder.glob(f"{cluster}/state/.slurmwright*"))
