import json
from pathlib import Path
from unittest.mock import ANY

import jinja2
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import releases, slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.folder import read_folder
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._change.plan import compare
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import import inventory, text
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import.importing import import_folder
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import.ranges import (
    derived,
    evaluated,
    host_ranges,
)
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import.verification import rendered_files

CASES = [
    json.loads(line)
    for name in ("configs.jsonl", "found.jsonl")
    for line in (Path(__file__).parents[3] / "corpus" / name).read_text(encoding="utf-8").splitlines()
]
HEAD = "ClusterName=lab\nSlurmctldHost=ctl\n"
BASE = f"{HEAD}NodeName=n[1-4] CPUs=4\nPartitionName=p Nodes=ALL Default=YES\n"


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", lambda _, node: node.value)


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in ({"slurm.conf": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode())
        return read_folder(tmp_path)

    return write


@pytest.fixture
def imported(folder):
    """The inventory of files that are carried over in full."""

    def run(files, version="24.11"):
        result = import_folder(folder(files), version)
        assert result.findings == []
        return yaml.load(result.text, Loader)

    return run


@pytest.mark.parametrize(
    ("files", "release"),
    [
        pytest.param(case["files"], release, id=f"{case['id']}-{release}")
        for case in CASES
        for release, expected in case["expect"].items()
        if expected == "accept"
    ],
)
def test_what_slurm_accepts_comes_back_unchanged(folder, files, release):
    original = folder(files)

    result = import_folder(original, release)

    assert {finding.rule for finding in result.findings} <= {"import-nodes-share-host"}
    rendered, _ = rendered_files(result.text, {}, release)
    assert compare(original, rendered, releases.parse(release)).changes == []


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["expect"].get("24.11") == "reject"], ids=lambda c: c["id"]
)
def test_what_slurm_refuses_is_never_imported_in_silence(folder, case):
    assert import_folder(folder(case["files"]), "24.11").findings


def test_like_nodes_become_groups_with_ranges_and_partitions_name_them(imported):
    found = imported(
        f"{HEAD}NodeName=DEFAULT Procs=8 RealMemory=1000 State=UNKNOWN\n"
        "NodeName=cn[008-010] Feature=ib\nNodeName=cn011 Features=ib\nNodeName=cn[020-021] RealMemory=64k\n"
        "NodeName=big NodeHostname=box NodeAddr=10.0.0.7 CPUs=96\n"
        "PartitionName=DEFAULT MaxTime=90\n"
        "PartitionName=z Nodes=cn[008-011,020-021] Shared=FORCE Priority=3\nPartitionName=a Nodes=cn008,big\n"
    )

    assert found["slurm_compute"] == {
        "children": {"cn_ib": {"hosts": {"cn[008:011]": None}}, "cn_64g": {"hosts": {"cn[020:021]": None}}},
        "hosts": {
            "big": {
                "ansible_host": "10.0.0.7",
                "slurm_node": {"NodeHostname": "box", "NodeAddr": "10.0.0.7", "CPUs": 96, "RealMemory": 1000},
            }
        },
    }
    variables = found["all"]["vars"]
    assert variables["slurm_node_groups"]["cn_ib"] == {"CPUs": 8, "RealMemory": 1000, "Features": ["ib"]}
    shared = {"OverSubscribe": "FORCE", "PriorityJobFactor": 3, "PriorityTier": 3}
    assert list(variables["slurm_partitions"].items()) == [
        ("z", {"groups": ["cn_ib", "cn_64g"], "MaxTime": "90", **shared}),
        ("a", {"Nodes": "cn008,big", "MaxTime": "90"}),
    ]


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        ("n8 n9 n10 n12", ["n[8:10]", "n12"]),
        ("n098 n099 n100", ["n[098:100]"]),
        pytest.param("n08 n09 n10 n010", ["n[08:09]", "n010", "n10"], id="widths-differ"),
        ("r1n1-ib r1n2-ib r2n1-ib x", ["r1n[1:2]-ib", "r2n1-ib", "x"]),
    ],
)
def test_host_ranges(names, patterns):
    assert list(host_ranges(names.split())) == patterns


@pytest.mark.parametrize(
    ("host", "value", "template"),
    [
        ("n007", "n007-ib0", "{{ inventory_hostname }}-ib0"),
        ("n1", "n10", "n{{ inventory_hostname[1:] | int + 9 }}"),
        ("cn007", "ib007.lan", "ib{{ inventory_hostname[2:] }}.lan"),
        ("n100", "10.0.0.100", "10.0.0.{{ inventory_hostname[1:] | int }}"),
        ("r1n012a", "10.0.1.2", "10.0.1.{{ inventory_hostname[3:-1] | int - 10 }}"),
        ("n1", "ib002", "ib002"),
        ("n1", "{{n1}}", "{{n1}}"),
    ],
)
def test_a_value_follows_from_the_name_as_jinja_reads_it(host, value, template):
    assert derived(host, value) == template
    assert evaluated(host, derived(host, value)) == value
    assert template == value or jinja2.Template(template).render(inventory_hostname=host) == value


def test_addresses_in_step_with_the_names_keep_the_range(imported):
    found = imported(f"{HEAD}NodeName=n[001-102] NodeAddr=10.0.0.[11-110],10.0.1.[1-2]\n")

    assert found["slurm_compute"]["children"]["n_nodes"]["hosts"] == {
        "n[001:100]": {"slurm_node": {"NodeAddr": "10.0.0.{{ inventory_hostname[1:] | int + 10 }}"}},
        "n101": {"slurm_node": {"NodeAddr": "10.0.1.1"}},
        "n102": {"slurm_node": {"NodeAddr": "10.0.1.2"}},
    }


@pytest.mark.parametrize(
    ("keys", "target"), [("NodeHostname=localhost", None), ("NodeHostname=box NodeAddr=127.0.0.1", "box")]
)
def test_ansible_is_not_sent_to_the_control_node(imported, keys, target):
    assert imported(f"{HEAD}NodeName=a {keys}\n")["slurm_compute"]["hosts"]["a"].get("ansible_host") == target


def test_a_few_mib_make_no_group_of_their_own(imported):
    sizes = (63998, 64000, 64000, 64000, 63990, 63990, 128000)
    lines = "".join(f"NodeName=slurm-node{at} RealMemory={size}\n" for at, size in enumerate(sizes))

    found = imported(f"{HEAD}{lines}PartitionName=p Nodes=slurm-node[0-6] Default=YES\n")

    assert found["slurm_compute"]["children"]["nodes"]["hosts"] == {
        "slurm-node0": {"slurm_node": {"RealMemory": 63998}},
        "slurm-node[1:3]": None,
        "slurm-node[4:5]": {"slurm_node": {"RealMemory": 63990}},
    }
    variables = found["all"]["vars"]
    assert variables["slurm_node_groups"] == {"nodes": {"RealMemory": 64000}}
    assert variables["slurm_partitions"]["p"] == {
        "groups": ["nodes"],
        "Nodes": "slurm-node6",
        "Default": True,
    }


def test_the_old_priority_overrides_the_new_keys_as_in_slurm(imported):
    found = imported(f"{BASE}PartitionName=DEFAULT Priority=5\nPartitionName=q Nodes=n1 PriorityTier=9\n")

    expected = {"Nodes": "n1", "PriorityJobFactor": 5, "PriorityTier": 5}
    assert found["all"]["vars"]["slurm_partitions"]["q"] == expected


@pytest.mark.parametrize(
    ("lines", "release", "variable", "value"),
    [
        ("FastSchedule=1", "24.11", "slurm_conf", {"FastSchedule": 1}),
        ("SuspendTime=010", "24.11", "slurm_conf", {"SuspendTime": 10}),
        ("Licenses=solver_token:20", "24.11", "slurm_conf", {"Licenses": "solver_token:20"}),
        ("Prolog=/a\nProlog=/b", "22.05", "slurm_conf", {"Prolog": "/b"}),
        ("Prolog=/a\nProlog=/b", "24.11", "slurm_conf", {"Prolog": ["/a", "/b"]}),
        ("CacheGroups=0", "20.11", "slurm_conf", {"CacheGroups": "0"}),
        ("AccountingStoreJobComment=YES", "20.11", "slurm_conf", {"AccountingStoreJobComment": True}),
        ("NodeName=x State=EXTERNAL", "26.05", "slurm_cloud_nodes", {"x": {"State": "EXTERNAL"}}),
        ('PartitionName=q Nodes=" "', "24.11", "slurm_partitions", {"p": ANY, "q": {"Nodes": ""}}),
    ],
)
def test_what_is_carried_over_with_no_word(imported, lines, release, variable, value):
    assert imported(f"{BASE}{lines}\n", release)["all"]["vars"][variable] == value


def test_a_gres_line_counts_once_where_its_ranges_overlap(imported):
    conf = f"{HEAD}GresTypes=gpu\nNodeName=g[1-3] Gres=gpu:1\n"

    found = imported({"slurm.conf": conf, "gres.conf": "NodeName=g[1-2],g[2-3] Name=gpu File=/dev/a\n"})

    assert found["slurm_compute"]["children"] == {
        "g_nodes": {"hosts": {"g[1:3]": None}, "vars": {"slurm_gres": [{"Name": "gpu", "File": "/dev/a"}]}}
    }


def test_a_padded_range_ends_where_ansible_needs_it_to():
    assert list(host_ranges(f"n{number:02}" for number in range(1, 102))) == ["n[01:99]", "n[100:101]"]


@pytest.mark.parametrize(
    ("lines", "hosts", "explicit"),
    [
        (
            "ControlMachine=b\nControlAddr=10.0.0.1\nBackupController=a\n",
            {"b": {"slurm_node": {"NodeAddr": "10.0.0.1"}}, "a": None},
            None,
        ),
        pytest.param("SlurmctldHost=n1\n", {"n1": None}, None, id="a-node"),
        pytest.param("SlurmctldHost=n1(10.9.9.9)\n", {"n1": None}, ["n1(10.9.9.9)"], id="another-address"),
    ],
)
def test_controllers(imported, lines, hosts, explicit):
    found = imported(BASE.replace("SlurmctldHost=ctl\n", lines))

    assert list(found["slurm_controller"]["hosts"].items()) == list(hosts.items())
    assert found["all"]["vars"].get("slurm_conf", {}).get("SlurmctldHost") == explicit


def test_gres_cloud_nodes_topology_and_cgroups_become_variables(imported):
    found = imported(
        {
            "slurm.conf": f"{HEAD}GresTypes=gpu\nTopologyPlugin=topology/tree\n"
            "NodeName=g[1-2] CPUs=2 Gres=gpu:1\n"
            "NodeName=c[1-9] State=CLOUD Gres=gpu:1\nNodeName=f1 State=FUTURE\nPartitionName=p Nodes=ALL\n",
            "gres.conf": "AutoDetect=off\nNodeName=g[1-2],c[1-9] Name=gpu File=/dev/nvidia0 Files=/dev/x\n",
            "topology.conf": "SwitchName=top Switches=s1\nSwitchName=s1 Nodes=g[1-2]\n",
            "cgroup.conf": "constraincores=yes\n",
        }
    )

    variables, gpu = found["all"]["vars"], {"Name": "gpu", "File": "/dev/nvidia0"}
    assert found["slurm_compute"]["children"]["g_nodes"]["vars"] == {"slurm_gres": [gpu]}
    assert variables["slurm_gres_conf"] == [{"AutoDetect": "off"}, {"NodeName": "c[1-9]", **gpu}]
    assert variables["slurm_cloud_nodes"] == {"c[1-9]": {"Gres": "gpu:1"}, "f1": {"State": "FUTURE"}}
    assert list(variables["slurm_switches"].items()) == [
        ("top", {"Switches": "s1"}),
        ("s1", {"Nodes": "g[1-2]"}),
    ]
    assert variables["slurm_cgroup_conf"] == {"ConstrainCores": True}
    assert "slurm_files" not in variables


def test_partitions_and_switches_are_rendered_in_the_order_of_the_original(folder):
    files = {
        "slurm.conf": f"{BASE}PartitionName=a Nodes=n1\nTopologyPlugin=topology/tree\n",
        "topology.conf": "SwitchName=z Nodes=n[1-2]\nSwitchName=top Switches=a,z\n"
        "SwitchName=a Nodes=n[3-4]\n",
    }

    rendered, _ = rendered_files(import_folder(folder(files), "24.11").text, {}, "24.11")

    assert list(slurm_conf.read(rendered).partitions) == ["p", "a"]
    assert rendered["topology.conf"].endswith(files["topology.conf"])


@pytest.mark.parametrize(
    "files",
    [
        {"slurm.conf": f"{BASE}JobCompPass=hunter2\n"},
        {"slurm.conf": f"{BASE}AccountingStoragePass=hunter2\n"},
        {"slurm.conf": f"{BASE}JobCompLoc=https://me:hunter2@es.example/slurm\n"},
        {"slurm.conf": f"{BASE}AccountingStorageParameters=token=hunter2\n"},
        {"slurm.conf": f"{BASE}JobCompPas=hunter2\n"},
        {"slurm.conf": f"{BASE}JobCompPass=a hunter2\n"},
        {
            "slurm.conf": BASE,
            "acct_gather.conf": "#ProfileInfluxDBPass=hunter2\nProfileInfluxDBPass=hunter2\n",
        },
        *(
            {"slurm.conf": f"{BASE}Prolog=/etc/slurm/p.sh\n", "p.sh": f"#!/bin/sh\n{command}\n"}
            for command in (
                "export DB_PASSWORD='hunter2'",
                "mysql -u slurm -phunter2 jobs",
                "curl -s -u me:hunter2 $URL",
                "curl -H 'Authorization: Bearer hunter2hunter2hunter2' $URL",
                "curl https://hooks.slack.com/services/T0/B0/hunter2",
            )
        ),
        {"slurm.conf": BASE, "slurmdbd.conf": "DbdHost=ctl\nStoragePass=hunter2\n", "jwt.key": "hunter2"},
    ],
)
def test_no_secret_is_printed(folder, tmp_path, capfd, files):
    folder(files)

    main(["import", str(tmp_path), "--slurm-version=24.11"])

    out, err = capfd.readouterr()
    assert "hunter2" not in out + err
    assert "vault_" in out or "[import-" in err


@pytest.mark.parametrize(("dbd_host", "host"), [("localhost", "ctl"), ("n2.example.org", "n2"), ("db", "db")])
def test_slurmdbd_gets_a_host_and_keeps_its_database(imported, dbd_host, host):
    found = imported(
        {
            "slurm.conf": f"{BASE}AccountingStorageType=accounting_storage/slurmdbd\n",
            "slurmdbd.conf": f"DbdHost={dbd_host}\nStorageType=accounting_storage/mysql\nInclude pass.conf\n",
            "pass.conf": "StoragePass=hunter2\n",
        }
    )

    variables = found["all"]["vars"]
    assert found["slurm_database"] == {"hosts": {host: None}}
    assert variables["slurm_dbd_conf"] == {"DbdHost": dbd_host, "StorageType": "accounting_storage/mysql"}
    assert variables["slurm_database_install"] is False
    assert "hunter2" not in str(found)


def test_a_password_that_all_can_read_already_is_let_through_by_name(imported):
    found = imported(f"{BASE}JobCompPass=hunter2\n")

    assert found["all"]["vars"]["slurm_ignore_rules"] == ["secret-readable"]


def test_a_second_munge_socket_is_no_secret(imported):
    found = imported(f"{BASE}AccountingStoragePass=/run/munge/global.socket.2\n")

    assert found["all"]["vars"]["slurm_conf"] == {"AccountingStoragePass": "/run/munge/global.socket.2"}


def test_scripts_that_slurm_runs_are_carried_and_other_files_are_named(folder, tmp_path):
    carried = {
        "prolog.d/10": "#!/bin/sh\necho ${#x}; /etc/slurm/x/y/run /etc/slurm/parts </etc/slurm/notes.txt\n",
        "parts/a": "#!/bin/sh\n",
        "x/y/run": "#!/bin/sh\n/etc/slurm/parts/a\n",
        "job_submit.lua": "return 0",
        "jobcomp.lua": "\n  -- Ours\nreturn 0 \n\n",
        "done": "#!/bin/sh\n",
        "plugstack.conf": "# Ours\ninclude /etc/slurm/spank.d/*",
        "spank.d/x11": "optional x11.so\n",
        "mpi.conf": "PMIxDebug=1\n",
    }
    private = {"epilog": "#!/bin/sh\n", "notes.txt": "", "a/b/c": "", "slurm.conf.bak": ""}
    conf = f"{BASE}Prolog=/etc/slurm/prolog.d/*\nEpilog=/etc/slurm/epilog\n"
    conf += "JobCompType=jobcomp/script\nJobCompLoc=/etc/slurm/done\n"
    files = folder({"slurm.conf": conf, **carried, **private})
    (tmp_path / "epilog").chmod(0o700)

    result = import_folder(files, "24.11")

    rendered, _ = rendered_files(result.text, {}, "24.11")
    assert {name: each for name, each in rendered.items() if name != "slurm.conf"} == carried
    assert "\\n" not in result.text
    assert [each.message.rpartition(": ")[2] for each in result.findings] == ["a/b/, notes.txt.", "epilog."]


@pytest.mark.parametrize(
    ("line", "said", "kept"),
    [
        ("FastSchedule=0", "FastSchedule is left out", None),
        ("CredType=crypto/munge", "has cred/munge", {"CredType": "cred/munge"}),
        ("AccountingStoreJobComment=YES", "job_comment", {"AccountingStoreFlags": ["job_comment"]}),
        ("SelectType=select/cons_res", "cons_tres", {"SelectType": "select/cons_tres"}),
        ("TaskPluginParam=Sched,Cores", "no Sched", {"TaskPluginParam": "Cores"}),
        ("BackupController=old", "Slurm ignores it", None),
        ('MailProg=""', "MailProg is left out", None),
        ("KillWait=soon", "KillWait is left out", None),
    ],
)
def test_what_is_not_carried_over_is_reported_once_at_its_line(folder, line, said, kept):
    result = import_folder(folder(f"{BASE}{line}\n"), "24.11")

    (finding,) = result.findings
    assert (finding.rule, finding.line) == ("import-not-carried", 5)
    assert said in finding.message
    assert f"# WARNING slurm.conf:5: {finding.message[:40]}" in result.text
    assert yaml.safe_load(result.text)["all"]["vars"].get("slurm_conf") == kept


def test_the_self_check_finds_what_the_import_itself_loses(folder, monkeypatch):
    monkeypatch.setattr(inventory, "slurm_settings", lambda site: {})

    (finding,) = import_folder(folder(f"{BASE}KillWait=7\n"), "24.11").findings

    assert "KillWait 7 -> 30" in finding.message


def test_an_error_of_the_original_fails_the_import_but_not_the_rendering(folder):
    result = import_folder(folder(f"{BASE}JobSubmitPlugins=ours\nSchedulerType=sched/ours\n"), "24.11")

    assert {(each.rule, each.severity) for each in result.findings} == {("unknown-plugin", "error")}
    assert yaml.safe_load(result.text)["all"]["vars"]["slurm_ignore_rules"] == ["unknown-plugin"]


def test_without_a_version_the_newest_that_reads_the_files_is_taken(folder):
    assert import_folder(folder(f"{BASE}SelectType=select/cons_res\n"), None).version == "23.02"


def test_where_slurm_lies(imported):
    conf = f"{BASE}PluginDir=/opt/slurm/lib64/slurm\nInclude /opt/slurm/etc/more.conf\n"

    variables = imported({"slurm.conf": conf, "more.conf": "KillWait=5\n"})["all"]["vars"]

    assert (variables["slurm_prefix"], variables["slurm_config_dir"]) == ("/opt/slurm", "/opt/slurm/etc")


@pytest.mark.parametrize(
    ("conf", "status", "prints", "said"),
    [
        (BASE, 0, True, "it means the same"),
        (f"{BASE}Include gone.conf\n", 1, True, "gone.conf does not exist"),
        (f"{BASE}NodeName=a b\n", 1, True, "can't read `b`"),
        (f"\ufeff# Ours\n{BASE}", 1, True, "byte order mark"),
        (f"{BASE}NodeName=a[1-3] NodeAddr=b[1-2]\n", 1, True, "may not say what was meant"),
        (f"{BASE}KillWiat=5\n", 0, True, "Did you mean KillWait?"),
        (f'{BASE}PrEpPlugins=""\n', 0, True, "PrEpPlugins empty -> prep/script"),
        (f"{BASE}NodeName=a\xa0CPUs=2\n", 0, True, "has 1 warning about the original"),
        ("NodeName=n1\n", 1, False, "Nothing is imported"),
        ("\0", 1, False, "NUL bytes"),
        (f"{HEAD}NodeName=n[1-60000][1-60000]\n", 1, False, "limit"),
    ],
)
def test_the_command_keeps_findings_out_of_the_inventory(folder, tmp_path, capfd, conf, status, prints, said):
    folder(conf)

    assert main(["import", str(tmp_path), "--slurm-version=24.11"]) == status

    out, err = capfd.readouterr()
    assert bool(yaml.safe_load(out)) == prints
    assert said in err


WORDS = st.text(st.sampled_from(list("ay1.:#{}[]'\"\\ \t\n\r-_~=é\x85\u2028\ufeff😀")), max_size=6)
VALUES = st.one_of(
    WORDS,
    st.sampled_from(
        ["no", "null", "1e3", "010", "1:30", "a\n", "a\n  b\n\n c\n", "\n\ta\n \n\n", "n" * 1100]
    ),
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.dictionaries(VALUES, st.one_of(VALUES, st.lists(VALUES), st.dictionaries(VALUES, VALUES)), min_size=1)
)
def test_any_text_is_read_back_as_that_text(data):
    assert yaml.load(text.dump({"top": data}), Loader) == {"top": data}


def test_one_kind_of_hardware_is_said_once_however_many_racks_have_it(imported):
    racks = "".join(
        f"NodeName=r{rack}n[1-8] CPUs=64 RealMemory=250000 Features=rome,rack{rack}\n" for rack in (1, 2, 3)
    )

    found = imported(f"{HEAD}{racks}PartitionName=p Nodes=ALL Default=YES\n")

    ((name, keys),) = found["all"]["vars"]["slurm_node_groups"].items()
    assert keys == {"CPUs": 64, "RealMemory": 250000, "Features": ["rome"]}
    assert found["slurm_compute"]["children"][name]["hosts"] == {
        f"r{rack}n[1:8]": {"slurm_node": {"Features": [f"rack{rack}"]}} for rack in (1, 2, 3)
    }


def test_names_that_count_in_two_places_fold_in_both():
    names = [f"r{rack}n{node:02}{half}" for rack in (1, 2) for node in (1, 2, 3) for half in "ab"]

    assert host_ranges(names) == ["r[1:2]n[01:03][a:b]"]


@pytest.mark.parametrize(("keys", "auth"), [({}, "slurm"), ({"slurm.jwks": "{}"}, None)])
def test_slurms_own_authentication_is_adopted_unless_the_site_has_a_key_set(folder, keys, auth):
    files = folder({"slurm.conf": f"{BASE}AuthType=auth/slurm\nCredType=cred/slurm\n", **keys})

    result = import_folder(files, "24.11")

    assert {each.rule for each in result.findings} <= {"import-file-left"}
    assert yaml.load(result.text, Loader)["all"]["vars"].get("slurm_auth") == auth
