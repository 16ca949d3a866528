from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import HostError
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm import live

BUSY = "slurm_load_ctl_conf error: Socket timed out on send/recv operation"


@pytest.fixture
def failures(monkeypatch):
    ahead = []

    def run(argv, **options):
        if ahead:
            raise HostError(ahead.pop())
        return "KillWait = 30 sec\n"

    monkeypatch.setattr(live, "run", run)
    monkeypatch.setattr(live.time, "sleep", lambda seconds: None)
    return ahead


def test_a_patient_client_asks_a_busy_controller_again(failures):
    failures += [BUSY, BUSY]

    assert live.Client(patience=60).settings() == {"KillWait": "30 sec"}


@pytest.mark.parametrize(
    ("patience", "said", "command"), [(0, BUSY, "show"), (60, "Access denied", "show"), (60, BUSY, "create")]
)
def test_nothing_else_is_repeated(failures, patience, said, command):
    failures.append(said)

    with pytest.raises(HostError, match=said):
        live.Client(patience=patience).scontrol(command)


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("Unable to contact slurm controller (connect failure)", "reconfigure"),
        ("SlurmdPort = 6818\nSlurmctld(primary) at ctl is DOWN", "show config"),
    ],
)
def test_a_controller_out_of_reach_is_asked_again_only_while_it_runs(
    failures, monkeypatch, running, said, command
):
    monkeypatch.setattr(live.systemd, "unit", lambda name: SimpleNamespace(running=running))
    failures.append(said)

    with nullcontext() if running else pytest.raises(HostError):
        live.Client(patience=60).scontrol(*command.split())
