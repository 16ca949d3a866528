import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main


@pytest.mark.parametrize(
    ("subject", "shown"),
    [
        (["gres-record-invalid"], "Wrong on Slurm 24.11:\n    GresTypes=gpu"),
        (
            ["slurmd: fatal: can't stat gres.conf file /dev/nvidia*: No such file"],
            "gres-record-invalid (error)",
        ),
        (["error:", "Parsing", "error", "at", "unrecognized", "key:", "Helpr"], "unknown-key (error)"),
        (["MaxMemPerLimit"], "impossible-limits (warning)"),
        (["unrecognized key"], "unknown-key (error)"),
        (["slurm_dynamic_nodes"], "slurm_dynamic_nodes (int, for a cluster, by default 0)\n\nHow many nodes"),
    ],
)
def test_explain_takes_a_rule_an_error_of_slurms_or_a_variable(subject, shown, capsys):
    assert main(["explain", *subject]) == 0
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("subject", "advice"),
    [
        ("slurm_partition", "Did you mean slurm_partitions?"),
        ("unknown-kye", "Did you mean unknown-key?"),
        ("the moon is full", "No rule is known by that text."),
    ],
)
def test_an_unknown_subject_is_misuse(subject, advice, capsys):
    assert main(["explain", subject]) == 2
    assert advice in capsys.readouterr().err
