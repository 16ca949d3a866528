"""What `pip install .` brings, tried outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path


def test_the_wheel_has_the_command_and_the_collection(tmp_path, pytestconfig):
    root, site = pytestconfig.rootpath, tmp_path / "site"
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--quiet")
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, root], check=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LC_ALL": "C.UTF-8", "PYTHONPATH": str(site)}

    def run(*argv):
        done = subprocess.run(argv, cwd=tmp_path, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    playbook = Path(sys.executable).with_name("ansible-playbook")
    run(playbook, "-i", root / "examples/small/inventory.yml", "slurmwright.cluster.render")

    assert "No errors and no warnings" in run(site / "bin/slurmwright", "check", "rendered/cluster")
    shipped = {path.name for path in (site / "ansible_collections/slurmwright/cluster").iterdir()}
    assert shipped.isdisjoint({"tests", "molecule"})
