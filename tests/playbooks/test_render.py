"""The `render` playbook and the filters, through the real ansible-playbook."""

from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*/inventory.yml"))
RENDER = "slurmwright.cluster.render"
INVENTORY = """\
slurm_controller: {hosts: {ctl: }}
slurm_compute:
  hosts: {"n[1:2]": }
  vars:
    slurm_version: 22.05
    memory: 62G
    slurm_node: {CPUs: 4, RealMemory: "{{ memory }}", Weight: "{{ weight | default(omit) }}"}
"""


def flowed(output):
    return " ".join(output.split())


@pytest.mark.parametrize("inventory", EXAMPLES, ids=lambda path: path.parent.name)
def test_every_example_renders_without_a_warning(ansible, tmp_path, inventory):
    output = ansible("playbook", "-i", inventory, RENDER)

    assert "WARNING" not in output
    assert list(tmp_path.glob("rendered/*/slurm.conf"))


def test_render_has_check_mode_and_diff_and_changes_nothing_twice(ansible, tmp_path):
    (tmp_path / "hosts.yml").write_text(INVENTORY)
    play = ("playbook", "-i", "hosts.yml", RENDER, "-e", "slurm_render_dir=out")
    line = "NodeName=n[1-2] CPUs=4 Boards=1 SocketsPerBoard=4 CoresPerSocket=1 "
    line += "ThreadsPerCore=1 RealMemory=63488\n"

    assert f"+{line}" in ansible(*play, "--check", "--diff")
    assert not (tmp_path / "out").exists()
    assert "changed=1" in ansible(*play)
    assert line in (tmp_path / "out/cluster/slurm.conf").read_text()
    assert "changed=1" not in ansible(*play, "--limit", "n2")

    ansible(*play, "-e", '{"slurm_conf": {"TaskPlugin": null}}')
    assert not (tmp_path / "out/cluster/cgroup.conf").exists()


@pytest.mark.parametrize(
    ("added", "said"),
    [
        (
            "slurm_partitions: {batch: {MaxTime: 12:00:00}}",
            "slurm_partitions.batch.MaxTime: 43200 is ambiguous",
        ),
        ("slurm_partitions: {batch: {Nodes: 'n[1-3]'}}", "n3"),
        ("slurm_conf: {Prolog: '{{ nowhere }}'}", "'nowhere' is undefined"),
        ("slurm_conf: {MailDomain: 2026-12-25}", "slurm_conf.MailDomain: This is a date"),
        ("slurm_ignore_rules: [node-removd]", "Did you mean node-removed?"),
    ],
)
def test_bad_input_gets_its_cause_and_nothing_is_written(ansible, tmp_path, added, said):
    (tmp_path / "hosts.yml").write_text(f"{INVENTORY}    {added}\n")

    output = ansible("playbook", "-i", "hosts.yml", RENDER, fails=True)

    assert said in flowed(output)
    assert not (tmp_path / "rendered").exists()


def test_each_host_evaluates_a_shared_template_for_itself(ansible, tmp_path):
    weight = '    weight: "{{ inventory_hostname[1:] }}{{ hostvars.ctl.inventory_hostname | length }}"\n'
    (tmp_path / "hosts.yml").write_text(INVENTORY + weight)

    ansible("playbook", "-i", "hosts.yml", RENDER)

    lines = (tmp_path / "rendered/cluster/slurm.conf").read_text().splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("NodeName")] == ["Weight=13", "Weight=23"]


def test_a_clusters_template_is_evaluated_once_and_a_bare_reference_by_each_host(ansible, tmp_path):
    (tmp_path / "hosts.yml").write_text("""\
all:
  vars:
    slurm_version: "24.11"
    slurm_conf: {KillWait: "{{ lookup('pipe', 'echo once >> ' ~ inventory_dir ~ '/count; echo 31') }}"}
    slurm_node: {CPUs: "{{ cpus }}", RealMemory: 1000, Reason: !unsafe "{{ cpus }}", State: DRAIN}
slurm_controller: {hosts: {ctl: {cpus: 1}}}
slurm_compute:
  hosts: {n1: {cpus: 2}, n2: {cpus: "3"}, n3: {cpus: "{{ 2 * 2 }}"}, n4: {cpus: 5}}
""")

    ansible("playbook", "-i", "hosts.yml", RENDER, "-e", "slurm_ignore_rules=template-residue")

    lines = [
        line
        for line in (tmp_path / "rendered/cluster/slurm.conf").read_text().splitlines()
        if line.startswith("NodeName")
    ]
    assert [line.split()[1] for line in lines] == ["CPUs=2", "CPUs=3", "CPUs=4", "CPUs=5"]
    assert all('Reason="{{ cpus }}"' in line for line in lines)
    assert (tmp_path / "count").read_text() == "once\n"


def test_an_ini_inventory_with_variables_from_an_import(ansible, tmp_path):
    (tmp_path / "hosts").write_text(
        "[slurm_controller]\r\nctl\r\n[slurm_compute]\r\n"
        "n[1:1500] slurm_node=\"{'CPUs': '4', 'RealMemory': '1G'}\"\r\n"
    )
    (tmp_path / "site.yml").write_text(
        f"- import_playbook: {RENDER}\n"
        "  vars: {slurm_cluster_name: beta, slurm_conf: {KillWait: '{{ 6 * 7 }}'}}\n"
        "- {hosts: n1500, gather_facts: false, tasks: [assert: {that: slurmwright_result is changed}]}\n"
    )

    assert "All assertions passed" in ansible("playbook", "-i", "hosts", "site.yml")

    assert "KillWait=42\n" in (tmp_path / "rendered/beta/slurm.conf").read_text()


def test_filters_take_ansibles_values_and_keep_text_as_text(ansible, tmp_path):
    (tmp_path / "play.yml").write_text("""\
- hosts: localhost
  gather_facts: false
  vars:
    braces: !unsafe "/bin/{{ 6 * 7 }}"
    data: {Prolog: "{{ braces }}", KillWait: "{{ omit }}", nodes: {n1: {CPUs: "{{ 2 + 2 }}"}}}
  tasks:
    - set_fact: {text: "{{ data | slurmwright.cluster.to_slurm_conf }}"}
    - assert:
        that:
          - "'42' not in text and 'KillWait' not in text"
          - (text | slurmwright.cluster.from_slurm_conf).nodes.n1.CPUs == 4
          - (['n1', 'n2'] | map('upper') | slurmwright.cluster.hostlist_fold) == 'N[1-2]'
    - debug: {msg: "{{ {'partitions': {'p': {'MaxTime': 600} } } | slurmwright.cluster.to_slurm_conf }}"}
      register: refused
      ignore_errors: true
    - assert: {that: "'partitions.p.MaxTime' in refused.msg"}
""")

    assert "ignored=1" in ansible("playbook", "play.yml")


def test_a_password_that_looks_like_a_template_is_refused_and_not_shown(ansible, tmp_path):
    secret = '    slurm_database_password: "hunter{%2"\nslurm_database: {hosts: {ctl: }}\n'
    (tmp_path / "hosts.yml").write_text(INVENTORY + secret)

    output = ansible("playbook", "-i", "hosts.yml", RENDER, "-vvv", fails=True)

    assert "tag it !unsafe" in flowed(output)
    assert "hunter" not in output


SWITCHES = """\
all:
  hosts:
    switch1: {ansible_connection: vendor.os.network_cli}
    switch2: {ansible_password: "{{ not_defined }}"}
"""


@pytest.mark.parametrize("playbook", ["render", "preflight", "install", "rollback", "doctor", "discover"])
def test_hosts_outside_our_groups_play_no_part(ansible, tmp_path, playbook):
    (tmp_path / "hosts.yml").write_text(SWITCHES + INVENTORY)

    output = ansible(
        "playbook", "-i", "hosts.yml", f"slurmwright.cluster.{playbook}", fails=playbook != "render"
    )

    assert "[ctl]" in output
    assert "switch1" not in output


@pytest.mark.parametrize(
    ("stray", "playbook"),
    [
        ("group_vars/all.yml", RENDER),
        ("site/group_vars/slurm_compute/main.yml", "site/site.yml"),
        ("site/parts/host_vars/ctl", "site/site.yml"),
    ],
)
def test_variables_that_ansible_would_pass_over_are_refused(ansible, tmp_path, stray, playbook):
    files = {
        "inventory/hosts.yml": INVENTORY,
        "site/site.yml": "- import_playbook: parts/slurm.yml\n",
        "site/parts/slurm.yml": f"- import_playbook: {RENDER}\n",
        "group_vars/web.yml": "slurm_conf: {KillWait: 1}\n",
        "group_vars/slurm_controller.yml": "ntp_server: clock\n",
        stray: "slurm_conf: {KillWait: 42}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    play = ("playbook", "-i", "inventory/hosts.yml", playbook)

    output = flowed(ansible(*play, fails=True))

    assert f"{stray} sets slurm_conf" in output
    assert f"Move it into {tmp_path}/inventory/" in output
    ansible(*play, "-e", f"@{stray}")
    assert "KillWait=42\n" in (tmp_path / "rendered/cluster/slurm.conf").read_text()
