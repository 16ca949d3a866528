"""Hosts with options for slurmd, several L3 caches, SELinux's policy, or a key that no run can replace."""

import re

import pytest
from lab.cluster import wait_until

RESTORECON = """printf '#!/bin/sh\\nLD_PRELOAD=/shared/selinux.so exec /sbin/restorecon "$@"\\n' |
install /dev/stdin /usr/local/sbin/restorecon"""
LABEL = "python3 -c \"import os; print(os.getxattr('{}', 'security.selinux').decode().strip(chr(0)))\""
CACHE_PER_CORE = """set -e; for cpu in /sys/devices/system/cpu/cpu[0-9]*; do
mount --bind $cpu/topology/thread_siblings $cpu/cache/index3/shared_cpu_map
mount --bind $cpu/topology/thread_siblings_list $cpu/cache/index3/shared_cpu_list; done"""


def runs_a_job(cluster, node):
    return cluster.run("ctl", f"timeout 90 srun -w {node} --mem=10 hostname", user=cluster.user) == node


@pytest.fixture
def guest(cluster):
    """A dynamic node, from a boot script with an argument that holds a blank."""
    script = "/etc/slurm/cloud/boot-script --dynamic Feature=late Weight=7"
    cluster.run("ctl", f"{script} >/shared/join; cp /etc/munge/munge.key /shared")
    cluster.run("guest", "mkdir -p /etc/munge; mv /shared/munge.key /etc/munge; sh /shared/join")
    return "guest"


def test_slurmd_gets_the_sites_options_and_ours(cluster, guest):
    for node in ("n1", guest):
        cluster.run(node, "echo 'SLURMD_OPTIONS=\"-n 1\"' >>/etc/default/slurmd")

    cluster.play("install", variables={"slurm_configless": True})

    server = f"--conf-server|{cluster.lab.hosts['ctl'].address}:6817|"
    for node, ours in (("n1", server), (guest, f"{server}-Z|--conf|Feature=late Weight=7|")):
        cluster.run(node, "sed -i 's/-n 1/-n 2/' /etc/default/slurmd; systemctl restart slurmd")
        arguments = cluster.run(
            node, "tr '\\0' '|' </proc/$(systemctl show --value -p MainPID slurmd)/cmdline"
        )
        assert arguments[arguments.index("|-n|") :] == f"|-n|2|{ours}"
        assert runs_a_job(cluster, node)
    assert "n1" not in cluster.play("install", variables={"slurm_configless": True}).changed


def test_a_dynamic_node_with_the_old_key_gets_no_job(cluster, guest):
    wait_until(lambda: cluster.run("ctl", f"sinfo -h -n {guest} -o %T") == "idle")

    cluster.play("install", variables={"slurm_munge_key_id": "second"})

    assert cluster.run("ctl", "sinfo -h -R -o '%N %E'") == f"{guest} slurmwright: has the old key"
    cluster.run("ctl", "cp /etc/munge/munge.key /shared")
    cluster.run(guest, "cat /shared/munge.key >/etc/munge/munge.key; systemctl restart munge slurmd")
    cluster.run("ctl", f"scontrol update NodeName={guest} State=RESUME")
    assert runs_a_job(cluster, guest)


def test_a_nodes_own_parameters_decide_its_layout(cluster):
    def sockets():
        seen = cluster.run("n1", "scontrol show node n1; scontrol show slurmd")
        return [int(count) for count in re.findall(r"(?: Sockets=|Actual sockets += )(\d+)", seen)]

    if cluster.release < "25.11" or cluster.attempt("n1", CACHE_PER_CORE).returncode:
        pytest.skip("This needs Slurm 25.11, and a machine with an L3 cache.")
    packages = sockets()[0]
    cores = int(cluster.run("n1", "cat /sys/devices/system/cpu/*/topology/thread_siblings | sort -u | wc -l"))
    if cores == packages:
        pytest.skip("This needs a machine with several cores to a socket.")

    cluster.play("install", host_variables={"n1": {"slurm_node": {"Parameters": "l3cache_as_socket"}}})

    assert sockets() == [cores, cores]
    assert runs_a_job(cluster, "n1")


def test_files_that_are_renamed_into_place_get_the_policys_labels(cluster, add_packages, build):
    build("selinux")
    add_packages("n1", "selinux", "policycoreutils", "selinux-policy-default")
    cluster.run("n1", RESTORECON)
    new = {"slurm_munge_key_id": "third", "slurm_prologs": {"new": "#!/bin/sh\n"}}

    cluster.play("install", variables={**new, "slurm_ignore_rules": ["script-misses-nodes"]})  # The guest.

    paths = ("/etc/munge/munge.key", "/etc/slurm/hooks/prolog.d", "/var/lib/slurmwright/state.json")
    labels = [cluster.run("n1", LABEL.format(path)) for path in paths]
    assert labels == [cluster.run("n1", f"matchpathcon -n {path}") for path in paths]
    assert labels[2] == "system_u:object_r:var_lib_t:s0"
