import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import order, releases
from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy.holds import with_excluded
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.installation import Installation
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import HostError
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import File
from ansible_collections.slurmwright.cluster.plugins.module_utils._upgrade.offer import choose
from ansible_collections.slurmwright.cluster.plugins.module_utils._upgrade.prefixes import moved

PRESENT = {"slurmd": "24.11.5-4", "libslurm42": "24.11.5-4"}
OFFERED = [("slurmd", each) for each in ("24.11.5-4", "24.11.10-1", "24.11.9-2", "26.05.1-1", "26.05.10-1")]


@pytest.mark.parametrize(
    ("to", "chosen"),
    [
        ("24.11", ("24.11.10-1", ["slurmd"])),
        ("24.11.5", ("24.11.5-4", [])),
        ("26.05.1", ("26.05.1-1", ["slurmd"])),
    ],
)
def test_a_release_means_its_newest_version_and_a_version_means_itself(to, chosen):
    assert choose(to, PRESENT, OFFERED) == chosen


def test_a_release_that_is_not_on_offer_is_answered_with_those_that_are():
    with pytest.raises(HostError, match=r"no Slurm 25\.05, but only .*26\.05\.10"):
        choose("25.05", PRESENT, OFFERED)


@pytest.mark.parametrize(
    ("old", "new", "stops"),
    [("22.05", "24.11", ["23.11"]), ("22.05", "26.05", ["23.11", "25.05"]), ("24.11", "26.05", [])],
)
def test_the_fewest_stops_are_named(old, new, stops):
    assert list(map(str, order.stops(releases.parse(old), releases.parse(new)))) == stops


@pytest.mark.parametrize(
    ("conf", "held"),
    [
        ("", "[main]\nexcludepkgs=slurm\n"),
        ("[main]\ngpgcheck=1\n", "[main]\nexcludepkgs=slurm\ngpgcheck=1\n"),
        (
            "# ours\n[main]\nexcludepkgs = kernel*\n  kmod*\n\n[repo]\nexcludepkgs=vim\n",
            "# ours\n[main]\nexcludepkgs=kernel*,kmod*,slurm\n\n[repo]\nexcludepkgs=vim\n",
        ),
    ],
)
def test_a_hold_joins_the_sites_own_exclusions_and_leaves_them_again(conf, held):
    assert with_excluded(conf, ["slurm"], True) == held
    assert with_excluded(held, ["slurm"], False) == held.replace(",slurm", "").replace(
        "excludepkgs=slurm\n", ""
    )


def test_only_the_programs_of_a_prefix_move():
    unit = (
        "ExecStart={0}/sbin/slurmd\nRequiresMountsFor={0} /opt/slurm/etc /srv/opt/slurm /opt/slurm-site/bin\n"
    )

    once = moved(File(unit.format("/opt/slurm").encode()), "/opt/slurm", "/opt/slurm/26.05")

    assert once.content.decode() == unit.format("/opt/slurm/26.05")
    assert moved(once, "/opt/slurm", "/opt/slurm/26.05") == once


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("etc/systemd/system/slurmd.service", "[Service]\nExecStart=/opt/old/sbin/slurmd -D\n"),
        ("etc/systemd/system/slurmd.service.d/site.conf", "ExecStart=\nExecStart=/opt/old/sbin/slurmd\n"),
        ("etc/profile.d/slurmwright.sh", 'export PATH="/opt/old/bin:/opt/old/sbin:$PATH"\n'),
    ],
)
def test_during_an_upgrade_a_host_uses_the_prefix_that_it_has(tmp_path, path, text):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(text)
    here, told = Installation(root=tmp_path), {"prefix": "/opt/new", "config_dir": "/etc/slurm"}

    here.adopt({**told, "upgrading": "yes"})
    assert here.prefix == "/opt/old"
    here.adopt(told)
    assert here.prefix == "/opt/new"
