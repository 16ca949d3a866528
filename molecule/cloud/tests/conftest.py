import json
from concurrent.futures import ThreadPoolExecutor

import pytest

MACHINES = {"c1": "vm3", "c2": "vm1", "c3": "vm2"}


class Cloud:
    """Lab hosts as a cloud: bare machines, at addresses that neither a hosts file nor slurm.conf has."""

    def __init__(self, cluster):
        self.cluster = cluster

    def boot(self, machine, script):
        """Start a machine whose image holds the munge key, with a script in /shared as its user data."""
        key = self.cluster.run("ctl", "base64 -w0 /etc/munge/munge.key")
        place_key = (
            f"systemctl stop munge; mkdir -p /etc/munge && echo {key} | base64 -d >/etc/munge/munge.key"
        )
        self.cluster.run(machine, f"{place_key} && sh /shared/{script}")

    def serve(self):
        """Do what the resume and suspend programs have asked for since the last call."""
        shared = self.cluster.lab.shared
        for request in shared.glob("*.end"):
            self.cluster.power_off(MACHINES[request.stem])
            request.unlink()
        scripts = {
            MACHINES[each.stem]: each.rename(each.with_suffix(".sh")) for each in shared.glob("*.start")
        }
        self.cluster.power_on(*scripts)
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.boot, scripts, (script.name for script in scripts.values())))

    def states(self, nodes):
        output = self.cluster.run("ctl", f"scontrol show nodes {nodes} | grep -o ' State=[^ ]*'")
        return {state.removeprefix("State=") for state in output.split()}

    @property
    def running(self):
        return [node for node, machine in MACHINES.items() if self.cluster.lab.container(machine).is_running]


@pytest.fixture(scope="session")
def cloud(cluster):
    return Cloud(cluster)


@pytest.fixture
def doctor(cluster, tmp_path):
    """Run the doctor, and return its findings."""

    def examine(*arguments, fails=False, **variables):
        cluster.play(
            "doctor", *arguments, fails=fails, variables={"slurm_doctor_dir": str(tmp_path), **variables}
        )
        return json.loads((tmp_path / "cluster/doctor.json").read_text())["findings"]

    return examine
