"""The four ways to install, each tried where the checkout can't be seen."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
COLLECTION = "ansible_collections/slurmwright/cluster"
COMMAND = "ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main"
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def run(folder, *argv, **env):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LC_ALL": "C.UTF-8", **env}
    done = subprocess.run(argv, cwd=folder, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory, pytestconfig):
    """The working tree as a repository of its own, with what a developer's work leaves in one."""
    folder = tmp_path_factory.mktemp("clone") / "slurmwright"
    large = shutil.ignore_patterns(
        ".git", ".venv", ".ansible", ".*cache", "__pycache__", "ansible_collections"
    )
    shutil.copytree(pytestconfig.rootpath, folder, ignore=large)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init", "-q"), ("add", "-A"), (*author, "commit", "-qm", "All")):
        run(folder, "git", *step)
    for stray in ("plugins/__pycache__/x.pyc", "rendered/alpha/slurm.conf", "dist/old.whl"):
        (folder / stray).parent.mkdir(parents=True, exist_ok=True)
        (folder / stray).touch()
    return folder


def tarball(clone, here, site):
    run(here, BIN / "ansible-galaxy", "collection", "build", clone)
    run(here, BIN / "ansible-galaxy", "collection", "install", "-p", site, *here.glob("*.tar.gz"))


def galaxy_from_git(clone, here, site):
    run(here, BIN / "ansible-galaxy", "collection", "install", "-p", site, f"git+file://{clone}")


def wheel(clone, here, site):
    run(here, sys.executable, "-m", "pip", "wheel", "--quiet", *OFFLINE, clone)
    run(here, *PIP, "install", *OFFLINE, "--no-compile", "--target", site, *here.glob("*.whl"))


def pip_from_git(clone, here, site):
    run(here, *PIP, "install", *OFFLINE, "--no-compile", "--target", site, f"git+file://{clone}")


@pytest.mark.parametrize("install", [tarball, galaxy_from_git, wheel, pip_from_git])
def test_an_install_renders_an_example_and_has_no_test_or_lab_file(install, clone, tmp_path):
    site = tmp_path / "site"
    install(clone, tmp_path, site)
    shipped = {str(path.relative_to(site / COLLECTION)) for path in (site / COLLECTION).rglob("*")}
    by_pip = install in (wheel, pip_from_git)
    where = {"PYTHONPATH" if by_pip else "ANSIBLE_COLLECTIONS_PATH": str(site)}
    command = [site / "bin/slurmwright"] if by_pip else [sys.executable, "-m", COMMAND]

    example = shutil.copy(clone / "examples/small/inventory.yml", tmp_path)
    run(tmp_path, BIN / "ansible-playbook", "-i", example, "slurmwright.cluster.render", **where)

    assert "node[01:04]" in run(tmp_path, *command, "import", "rendered/cluster", PYTHONPATH=str(site))
    assert run(tmp_path, *command, "--version", PYTHONPATH=str(site)).startswith("slurmwright 0.")
    assert {name.partition("/")[0] for name in shipped} <= {
        *("meta", "playbooks", "plugins", "roles", "docs", "examples", "changelogs"),
        *("CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "README.md"),
        *("galaxy.yml", "FILES.json", "MANIFEST.json"),
    }
    assert not [name for name in shipped if "__pycache__" in name]
    needed = (path for part in ("playbooks", "plugins", "roles") for path in (clone / part).rglob("*.*"))
    assert {str(path.relative_to(clone)) for path in needed if path.suffix != ".pyc"} <= shipped
