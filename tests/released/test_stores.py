"""What each release left under /var/lib/slurmwright on the hosts of the `releases` scenario."""

import json
from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps import reading
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import under
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.store import Store
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._run import deployed
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._run.assignment import assign


@pytest.fixture(params=sorted(Path(__file__).parent.glob("stores/*.json")), ids=lambda path: path.stem)
def stores(request, tmp_path):
    recorded = json.loads(request.param.read_text())
    for host, files in recorded.items():
        for path, text in files.items():
            under(tmp_path / host, path).parent.mkdir(parents=True, exist_ok=True)
            under(tmp_path / host, path).write_text(text)
    return {host: Store(tmp_path / host) for host in recorded}


@pytest.mark.parametrize(("number", "kill_wait"), [(1, "20"), (2, "31")])
def test_the_controllers_generation_gives_each_host_what_it_had(stores, number, kill_wait):
    bundle = deployed.generation_of(number, reading.stored(stores["ctl"], number, "/etc/slurm")).bundle
    conf = slurm_conf.read(bundle.config)

    assignments = assign(bundle, conf, stores, ["ctl"], "/etc/slurm")

    assert conf.get("KillWait") == kill_wait
    for host, store in stores.items():
        own = number if host == "ctl" else store.state.current  # The others fetch what differs.
        assert assignments[host].files == store.files(own)
        assert assignments[host].meta["identity"] == store.meta(own)["identity"]
