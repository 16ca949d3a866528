import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def ansible(tmp_path, pytestconfig):
    """Run one of Ansible's commands in a scratch folder. ANSIBLE_BIN names another installation's."""
    folder = Path(os.environ.get("ANSIBLE_BIN") or Path(sys.executable).parent).absolute()
    env = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(pytestconfig.rootpath),
        "ANSIBLE_HOME": str(tmp_path / ".ansible"),
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_SSH_EXECUTABLE": "/bin/false",
    }

    def run(command, *arguments, fails=False):
        done = subprocess.run(
            [folder / f"ansible-{command}", *map(str, arguments)],
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout
        return done.stdout

    return run
