import subprocess
import tempfile
from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import wait_for
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.staging import Stage
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Context
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import File
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine import process
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.flow import ask
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._engine.session import Session


def test_no_key_is_written_to_disk_and_nothing_outlasts_the_playbook(monkeypatch):
    step = Stage({"/etc/munge/munge.key": File(b"a secret")}, [], [], [], "install", {})
    # It stands for ansible-playbook, and ends with its input. A socket's path is too short for tmp_path.
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen("cat", stdin=subprocess.PIPE) as playbook:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        ansibles = tempfile.mkdtemp()
        process.begin(Session(ask({"n1": step}, Context()), "n1"), playbook.pid, ansibles)

        assert process.session.turn("1", "n1").due
        assert process.session.order("n1")[1].step == step
        assert [path for path in Path(folder).rglob("*") if path.is_file()] == []
        assert {path.stat().st_mode & 0o777 for path in Path(folder).iterdir()} == {0o700}

        playbook.communicate()

        assert wait_for(lambda: not any(Path(folder).iterdir()), 60)
        with pytest.raises(process.Gone):
            process.session.turn("2", "n1")
