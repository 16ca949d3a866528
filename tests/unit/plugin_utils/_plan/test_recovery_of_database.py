"""When a restore loads the backup's database, and when it keeps the one that is there."""

from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting.dumps import Contents
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.carrying import Parcel
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.copying import DatabaseSeen
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._plan.recovery import decide_database
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._run.backups import DUMP, Backup, Recovery
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._workflows.install import runs_of
from tests import inventories

OURS, PLENTY = Contents(1000, ["cluster"]), 2**40


def decide(found, version="24.11.5", room=PLENTY, **variables):
    groups = {"slurm_controller": ["ctl"], "slurm_compute": ["n1"], "slurm_database": ["db"]}
    (run,) = runs_of(inventories.read({}, groups, {}, **variables)[0], "restore", {"ctl", "n1", "db"})
    run.cluster.hosts["db"].facts = {"slurm_installed": {"version": version}}
    backup = Backup(Path(), "cluster", "24.11.5", "/etc/slurm", {}, {}, parcels={DUMP: Parcel(DUMP, 9, "")})
    backup.database, backup.database_version, backup.database_size = OURS, "24.11.5", 2**30
    run.restoring_from = Recovery(backup)
    run.note(decide_database(run, DatabaseSeen(PLENTY, room, contents=found)))
    return run.recovery.database, [f"{each.severity} {each.rule}" for each in run.all_findings]


@pytest.mark.parametrize(
    ("found", "options", "loads", "findings"),
    [
        (None, {}, True, []),
        (OURS, {}, False, ["warning database-is-newer"]),
        (OURS, {"slurm_ignore_rules": ["database-is-newer"]}, True, []),
        (Contents(2000, ["cluster"]), {}, True, []),
        (Contents(2000, ["cluster", "beta"]), {}, True, ["error database-is-newer"]),
        (None, {"version": "24.05.1"}, True, ["error backup-unusable"]),
        (None, {"version": "25.05.1"}, True, ["error database-would-convert"]),
        (None, {"room": 2**30}, True, ["error backup-lacks-room"]),
    ],
)
def test_only_a_lost_database_is_replaced(found, options, loads, findings):
    assert decide(found, **options) == (loads, findings)
