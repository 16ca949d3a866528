import shutil
import subprocess
from pathlib import Path

import pytest
from lab import images


@pytest.fixture
def build(cluster):
    """Compile one of the scenario's C files into /shared/NAME.so."""

    def compile_library(name, *options):
        if not shutil.which("cc"):
            pytest.skip("This needs a C compiler on this machine.")
        source, library = Path(__file__).parents[1] / f"{name}.c", cluster.lab.shared / f"{name}.so"
        subprocess.run(["cc", "-shared", "-fPIC", *options, "-o", library, source], check=True)

    return compile_library


@pytest.fixture(scope="session")
def add_packages(cluster):
    """Install packages that the lab does not offer. They are cached under `kind`."""

    def install(host, kind, *packages):
        repository = images.download(cluster.lab.suite, kind, packages)
        shutil.copytree(repository, cluster.lab.shared / kind, dirs_exist_ok=True)
        cluster.run(
            host,
            f"echo 'deb [trusted=yes] file:/shared/{kind} ./' >/etc/apt/sources.list.d/{kind}.list; "
            "apt-get update && DEBIAN_FRONTEND=noninteractive "
            f"apt-get install -y --no-install-recommends {' '.join(packages)}",
        )

    return install
