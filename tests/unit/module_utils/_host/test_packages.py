import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host import (
    firewall,
    installation,
    packages,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.commands import Result
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.installed import platform_name

PRESENT = {"slurm-client": "24.11.5-4", "mariadb-server": "1:11.8.2-1"}
UPGRADING = (
    "Inst slurm-client [24.11.5-4] (24.11.6-1 Debian:13 [amd64]) []\n"
    "Inst slurmdbd (24.11.6-1 Debian:13 [amd64])\nInst libfoo:amd64 (2 Debian:13 [amd64])\n"
)


def apt(simulations, offered=""):
    """`simulations` holds apt-get's answer by the packages that it is asked for. It fails for others."""

    def run(argv, **_):
        if argv[0] == "apt-cache":
            return Result(0, offered)
        asked = " ".join(argv[argv.index("--") + 1 :])
        return Result(0, simulations[asked]) if asked in simulations else Result(100)

    return run


def test_only_what_is_installed_and_matters_is_listed():
    listing = "installed slurmd 1-1\nconfig-files slurmctld 1-1\ninstalled vim 9\ninstalled lmod 8\n"

    assert packages.installed("apt", ["lmod"], lambda *_, **__: Result(0, listing)) == {
        "slurmd": "1-1",
        "lmod": "8",
    }


def test_a_new_package_is_taken_in_the_version_that_is_installed():
    offered = " slurmdbd | 24.11.6-1 | file:/a ./ Packages\n slurmdbd | 24.11.5-4 | file:/b ./ Packages\n"
    runner = apt(
        {"slurmdbd": UPGRADING, "slurmdbd=24.11.5-4": "Inst slurmdbd (24.11.5-4 [amd64])\n"}, offered
    )

    assert packages.pinned_for_apt(["slurmdbd"], PRESENT, runner) == ["slurmdbd=24.11.5-4"]


@pytest.mark.parametrize(
    ("simulation", "offered", "harm"),
    [
        (UPGRADING, "", "take slurm-client from 24.11.5-4 to 24.11.6-1"),
        (UPGRADING, "slurmdbd | 24.11.5-4 | x", "take slurm-client from"),
        ("Remv slurm-client [24.11.5-4]\n", "", "remove slurm-client"),
        ("Inst mariadb-server [1:11.8.2-1] (1:11.8.9-1 x)\n", "", "take mariadb-server from"),
        ("Inst slurmrestd (25.05.1-1 x)\n", "", "put slurmrestd 25.05.1-1 beside Slurm 24.11.5"),
    ],
    ids=["old-one-gone", "pin-does-not-resolve", "conflict", "database", "loose-dependency"],
)
def test_or_refused(simulation, offered, harm):
    with pytest.raises(packages.UpgradeError, match=harm):
        packages.pinned_for_apt(["new"], PRESENT, apt({"new": simulation}, offered))


@pytest.mark.parametrize("simulations", [{"lmod": "Inst libc6 [1] (2 x)\nInst lmod (8 x)\n"}, {}])
def test_other_upgrades_and_failures_are_left_to_apt(simulations):
    assert packages.pinned_for_apt(["lmod"], PRESENT, apt(simulations)) == ["lmod"]


def test_a_platform_is_named_by_its_release_and_processor():
    assert platform_name('ID="rocky"\nVERSION_ID="9.6"\n', "aarch64") == "rocky-9.6-aarch64"
    assert platform_name("ID=debian\nVERSION_CODENAME=forky\n", "x86_64") == "debian-forky-x86_64"


def test_a_prefix_is_asked_for_its_folder_unless_the_inventory_names_one(tmp_path):
    (tmp_path / "lib64/slurm").mkdir(parents=True)
    library = b"\0%s/slurm.conf\0/run/slurm/conf/slurm.conf\0/sw/etc//slurm.conf\0"
    (tmp_path / "lib64/slurm/libslurmfull.so").write_bytes(library)
    here = installation.Installation()

    here.adopt({"prefix": str(tmp_path)})
    assert (here.slurm_conf, here.folders_of("munge")) == ("/sw/etc/slurm.conf", [])
    assert here.folders_of("sacctmgr") == [f"{tmp_path}/sbin", f"{tmp_path}/bin"]
    here.adopt({"prefix": str(tmp_path), "config_dir": "/conf"})
    assert here.slurm_conf == "/conf/slurm.conf"


def test_only_rules_that_let_tcp_in_count_as_open():
    ufw = (
        "ufw allow 6818/tcp comment 'Slurm'\nufw deny 1/tcp\nufw allow out 2/tcp\nufw allow 3/udp\n"
        "ufw allow from 10.0.0.0/8 to any port 60001:63000 proto tcp\n"
    )
    firewalld = (
        "public\n  ports: 6818/tcp 3/udp\n  source-ports: 2/tcp\n  rich rules:\n"
        '\trule family="ipv4" source address="10.0.0.0/8" port port="60001-63000" protocol="tcp" accept\n'
        '\trule family="ipv4" source address="10.0.0.0/8" port port="1" protocol="tcp" reject\n'
    )

    expected = {("6818", ""), ("60001-63000", "10.0.0.0/8")}
    assert firewall.parse_ufw(ufw) == firewall.parse_firewalld(firewalld) == expected


@pytest.mark.parametrize("origin", ["", "from site "])
def test_dnf_needing_another_version_is_named(origin):
    said = (
        "Error: \n Problem: package slurm-sackd-2-1.x86_64 requires slurm = 2-1, but none of the providers\n"
        f"  - package slurm-ohpc-1:25.05.1-3.el9.x86_64 {origin}is filtered out by exclude filtering\n"
    )

    def check(stderr):
        present = {"slurm-ohpc": "24.11.5-1"}
        packages.check_with_dnf(
            ["slurm-sackd"], present, lambda *_, **__: Result(1, "", stderr), refresh=False
        )

    check(f"{said}Operation aborted.\n")
    with pytest.raises(packages.UpgradeError) as raised:
        check(said)

    assert str(raised.value) == "Installing slurm-sackd would take slurm-ohpc from 24.11.5-1 to 25.05.1-3.el9"
