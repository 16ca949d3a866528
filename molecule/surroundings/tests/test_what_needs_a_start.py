"""Settings that daemons up to 23.02 read only when they start. Each run changes one more of them."""

import base64
import hmac

import pytest

KEY, KEY_FILE = "k" * 32, "/var/lib/other-jwt.key"


@pytest.fixture(scope="module")
def install(cluster):
    if cluster.release != "22.05":
        pytest.skip("From 23.11 a reconfigure starts each daemon anew.")
    settings = {}

    def add(**more):
        settings.update(more)
        cluster.play("install", variables={"slurm_conf": settings})

    return add


def test_a_new_tres_is_tracked(cluster, install):
    install(Licenses="matlab:2")
    install(AccountingStorageTRES="license/matlab")

    job = "srun -w n1 -L matlab --mem=10 sh -c 'squeue -h -j $SLURM_JOB_ID -O tres-alloc:200'"
    assert "license/matlab=1" in cluster.run("ctl", f"timeout 60 {job}", user=cluster.user)


def test_tokens_are_signed_with_a_new_key(cluster, install):
    cluster.run("ctl", f"printf {KEY} | install -o slurm -m 600 /dev/stdin {KEY_FILE}")

    install(AuthAltParameters=f"jwt_key={KEY_FILE}")

    signed, _, signature = cluster.run("ctl", "scontrol token").removeprefix("SLURM_JWT=").rpartition(".")
    assert base64.urlsafe_b64decode(f"{signature}==") == hmac.digest(KEY.encode(), signed.encode(), "sha256")


def test_slurmd_loads_a_new_core_spec_plugin(cluster, install):
    install(CoreSpecPlugin="core_spec/cray_aries")

    maps = "/proc/$(systemctl show --value -p MainPID slurmd)/maps"
    assert cluster.run("n1", f"grep -o 'core_spec_.*' {maps} | sort -u") == "core_spec_cray_aries.so"
