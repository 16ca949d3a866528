import pytest

from tests.inventories import conf_of, facts

NODES = {"n1": facts("n1", "10.0.0.2")}
PROGRAM = "#!/bin/sh\n"
CLOUD = {
    "slurm_cloud_nodes": {"c1": {"CPUs": 1, "RealMemory": 500}},
    "slurm_resume_program": PROGRAM,
    "slurm_suspend_program": PROGRAM,
}


@pytest.mark.parametrize(
    ("nodes", "variables", "expected"),
    [
        pytest.param(NODES, {}, ("/sbin/reboot", "1200"), id="plain"),
        pytest.param(NODES, CLOUD, ("/sbin/reboot", "1200"), id="servers-beside-a-cloud"),
        pytest.param({}, CLOUD, ("/sbin/reboot", "600"), id="cloud-alone"),
        pytest.param(NODES, {"slurm_defaults": False}, ("", ""), id="no-defaults"),
        pytest.param(
            NODES,
            {"slurm_conf": {"SlurmctldParameters": ["Reboot_From_Controller"]}},
            ("", "1200"),
            id="it-would-reboot-the-controller",
        ),
    ],
)
def test_scontrol_can_reboot_a_slow_server(nodes, variables, expected):
    conf = conf_of(nodes, **variables)

    assert (conf.get("RebootProgram"), conf.get("ResumeTimeout")) == expected
