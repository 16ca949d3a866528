"""Where Slurm comes from, its units and its ports."""

import json

import pytest

from tests.inventories import DECLARED, refusal, rendered

SOURCE = {"slurm_source_tarball": "slurm.tar.bz2", "slurm_source_checksum": "a" * 64}


def files_of(host, nodes=None, **variables):
    bundle, findings = rendered(nodes or {"n1": DECLARED}, **variables)
    assert bundle, findings
    return {each.path: each.file.content.decode() for each in bundle.extras if host in each.hosts}


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"slurm_prefix": "opt/slurm"}, "slurm_prefix: 'opt/slurm' cannot stand"),
        ({"slurm_prefix": "/"}, "slurm_prefix: '/' cannot stand"),
        ({"slurm_config_dir": "/etc/slurm\nExecStart=x"}, "slurm_config_dir: "),
        ({"slurm_package_set": "openhcp"}, "Did you mean openhpc?"),
        ({"slurm_package_names": {"slurmctl": "x"}}, "Did you mean slurmctld?"),
        ({"slurm_package_names": {"slurmd": "-o x"}}, "is no package's name"),
        ({**SOURCE, "slurm_source_checksum": None}, "only with a whole checksum"),
        ({**SOURCE, "slurm_source_checksum": f"md5:{'a' * 32}"}, "only with a whole checksum"),
        ({**SOURCE, "slurm_source_tarball": None}, "slurm_source_tarball: It is not set"),
        ({**SOURCE, "slurm_source_options": ["--prefix=/x"]}, "Use slurm_prefix."),
        ({"slurm_firewall": True, "slurm_firewall_sources": ["lan"]}, "'lan' is no address or network"),
        ({"slurm_firewall": True, "slurm_conf": {"SrunPortRange": None}}, "srun listens on any port"),
    ],
)
def test_a_bad_value_is_refused(variables, said):
    assert said in refusal({"n1": DECLARED}, **variables)


@pytest.mark.parametrize(
    ("version", "lines"),
    [
        ("23.02", {"Type=simple", "ExecStart=/sw/sbin/slurmctld $SLURMCTLD_OPTIONS -D -s"}),
        ("23.11", {"Type=notify", "ExecStart=/sw/sbin/slurmctld $SLURMCTLD_OPTIONS --systemd", "User=slurm"}),
    ],
)
def test_a_unit_starts_its_release_as_that_expects(version, lines):
    unit = files_of("ctl", version=version, slurm_prefix="/sw")["/etc/systemd/system/slurmctld.service"]

    assert {line for line in unit.splitlines() if line.startswith(("Type", "ExecStart", "User"))} == lines


def test_only_a_daemon_with_local_files_is_told_their_folder():
    variables = {"slurm_prefix": "/sw", "slurm_config_dir": "/conf", "slurm_configless": True}

    assert (
        "SLURM_CONF=/conf/slurm.conf" in files_of("ctl", **variables)["/etc/systemd/system/slurmctld.service"]
    )
    assert "SLURM_CONF" not in files_of("n1", **variables)["/etc/systemd/system/slurmd.service"]


def test_packages_get_neither_units_nor_ports_unasked():
    assert list(files_of("ctl")) == []


def test_each_host_opens_the_ports_of_its_roles():
    nodes = {"n1": DECLARED, "n2": {"slurm_node": {**DECLARED["slurm_node"], "Port": 7000}}}
    variables = {
        "slurm_firewall": True,
        "slurm_conf": {"SlurmctldPort": "6810-6815"},
        "slurm_firewall_sources": ["10.1.2.3/16", "10.9.0.1/32"],
    }

    listed = [
        json.loads(files_of(host, nodes, **variables)["/etc/slurmwright/ports.json"])
        for host in ("ctl", *nodes)
    ]

    assert [each["ports"] for each in listed] == [
        ["60001-63000", port] for port in ("6810-6815", "6818", "7000")
    ]
    assert listed[0]["sources"] == ["10.1.0.0/16", "10.9.0.1"]
