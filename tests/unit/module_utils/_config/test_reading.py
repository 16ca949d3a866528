"""From text, or from disk, to slurm.conf by meaning."""

import os

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import document, slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.folder import read_folder
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.sources import read_source
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.syntax import statements


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("text", "pairs", "rest"),
    [
        ("A=1 b = x=y\r\n", [("A", "1", 1), ("b", "x=y", 1)], ""),
        ('A="x y" B=""', [("A", "x y", 1), ("B", "", 1)], ""),
        ('A="x #y"', [("A", '"x', 1)], ""),
        ("A=x\\#y\\\\z", [("A", "x#y\\z", 1)], ""),
        ("# one\nA=1 \\ # more\n B=2", [("A", "1", 2), ("B", "2", 3)], ""),
        ("A=1,\\\n2", [("A", "1,2", 1)], ""),
        ("A= B=2", [("A", "B=2", 1)], ""),
        ("A=1 stray B=2", [("A", "1", 1)], "stray B=2"),
        ("A=1\xa0B=2", [("A", "1\xa0B=2", 1)], ""),
    ],
)
def test_a_line_is_split_as_slurm_splits_it(text, pairs, rest):
    (statement,) = statements(text, "f")

    assert [(pair.key, pair.value, pair.line) for pair in statement.pairs] == pairs
    assert statement.rest == rest


def test_defaults_accumulate_and_reach_included_files():
    conf = slurm_conf.read(
        {
            "slurm.conf": "ClusterName=Lab\nNodeName=DEFAULT CPUs=8\n"
            "nodename=default Feature=ib\nInclude %c.conf\n",
            "lab.conf": "NodeName=n[1-2] NodeAddr=10.0.0.[7-8] port=7001-7002 Procs=2\n",
        }
    )

    assert conf.nodes["n2"].values == {"CPUs": "8", "Features": "ib", "NodeAddr": "10.0.0.8", "Port": "7002"}
    assert conf.nodes["n2"].line.pairs["CPUs"].line == 2


def test_partitions_resolve_sets_features_and_all():
    text = (
        "NodeName=n[1-2] Features=ib\nNodeName=n3\nNodeSet=fast Feature=ib\n"
        "PartitionName=a Nodes=fast,n9\nPartitionName=b Nodes=all\nPartitionName=c Nodes=feature{ib}\n"
    )

    partitions = slurm_conf.read({"slurm.conf": text}).partitions

    assert [(each.nodes, each.unknown) for each in partitions.values()] == [
        (["n1", "n2"], ["n9"]),
        (["n1", "n2", "n3"], []),
        (["n1", "n2"], []),
    ]


@pytest.mark.parametrize(
    ("keys", "layout"),
    [
        ("", (1, 1, 1, 1, 1)),
        ("CPUs=8", (8, 1, 8, 1, 1)),
        ("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", (8, 1, 2, 4, 2)),
        ("CPUs=10 CoresPerSocket=4", (4, 1, 1, 4, 1)),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=4", (16, 2, 4, 4, 1)),
    ],
)
def test_the_cpu_layout_is_derived_as_slurmctld_derives_it(keys, layout):
    assert slurm_conf.read({"slurm.conf": f"NodeName=n1 {keys}"}).nodes["n1"].line.layout == layout


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"slurm.conf": "Include a\n", "a": "Include ./slurm.conf\n"}, "include-cycle"),
        (
            {"slurm.conf": "Include 0\n", **{f"{n}": f"Include {n + 1}\n" for n in range(40)}},
            "limit-exceeded",
        ),
        (
            {"slurm.conf": "Include 0\n", "25": "", **{f"{n}": f"Include {n + 1}\n" * 2 for n in range(25)}},
            "limit-exceeded",
        ),
        ({"slurm.conf": "Include /opt/site/slurm.conf\n"}, "include-missing"),
        ({"slurm.conf": "C\0l\0"}, "binary-file"),
        ({"slurm.conf": "# site\rClusterName=a\r"}, "syntax-error"),
    ],
    ids=["cycle", "deep", "doubling", "same-name-elsewhere", "utf-16", "lone-cr"],
)
def test_what_cannot_be_read_is_one_problem(files, code):
    assert [problem.code for problem in document.load(files).problems] == [code]


def test_an_absolute_include_in_a_copied_folder_means_the_copy(tmp_path):
    files = {"slurm.conf": f"Include {tmp_path}/live/conf.d/nodes.conf\n"}
    write(tmp_path / "live", {**files, "conf.d/nodes.conf": "NodeName=old\n"})
    copy = write(tmp_path / "copy", {**files, "conf.d/nodes.conf": "NodeName=new\n"})

    assert list(slurm_conf.read(read_folder(copy)).nodes) == ["new"]


def test_an_absolute_include_from_elsewhere_is_not_shadowed(tmp_path):
    write(tmp_path / "shared", {"nodes.conf": "NodeName=right\n"})
    files = {"slurm.conf": f"Include {tmp_path}/shared/nodes.conf\n", "nodes.conf": "NodeName=stale\n"}

    assert list(slurm_conf.read(read_folder(write(tmp_path / "etc", files))).nodes) == ["right"]


def test_a_pipe_and_a_huge_file_are_not_opened(tmp_path):
    os.mkfifo(tmp_path / "slurm.conf")
    (tmp_path / "gres.conf").touch()
    os.truncate(tmp_path / "gres.conf", document.MAX_CHARACTERS + 1)

    assert read_folder(tmp_path).unreadable == {
        "slurm.conf": "Not a regular file",
        "gres.conf": "Larger than the limit of 64 MiB",
    }


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("", "slurm.conf"),
        ("NodeName=n1 CPUs=4\n", "slurm.conf"),
        ("NodeName=n1 Name=gpu File=/dev/a\n", "gres.conf"),
        ("ConstrainCores=yes\n", "cgroup.conf"),
        ("SwitchName=s Nodes=n1\n", "topology.conf"),
        ("AuthType=auth/munge\nDbdHost=db\n", "slurmdbd.conf"),
        ("---\n- topology: t\n", "topology.yaml"),
    ],
)
def test_a_lone_file_is_known_by_its_keys(tmp_path, text, kind):
    files, partial = read_source(str(write(tmp_path, {"source": text}) / "source"))

    assert (list(files), partial) == ([kind], True)


def test_an_included_file_stands_for_its_whole_configuration(tmp_path):
    write(tmp_path, {"slurm.conf": "Include conf.d/n.conf\n", "conf.d/n.conf": "NodeName=n1\n"})

    files, partial = read_source(str(tmp_path / "conf.d/n.conf"))

    assert (list(files), partial) == (["slurm.conf", "conf.d/n.conf"], False)
