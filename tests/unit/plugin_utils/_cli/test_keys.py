import gzip

import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main

PAGE = r""".SH "PARAMETERS"
.TP
\fBPrologFlags\fR
.RS
.TP
\fBContain\fR
.TP
\fBSooner\fR=<\fIseconds\fR>
.RE
.TP
\fBDefRuntimePlugin\fR
.SH "EXAMPLE"
.TP
\fBNoKey\fR
"""


def test_keys_and_options_that_the_table_lacks_are_listed(tmp_path, capsys):
    (tmp_path / "slurm.conf.5.gz").write_bytes(gzip.compress(PAGE.encode()))

    assert main(["keys", str(tmp_path), "--slurm-version", "26.05"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "slurm.conf: the manual has Sooner under PrologFlags, and the table does not.",
        "slurm.conf: the manual has DefRuntimePlugin, and the table does not.",
        "2 differences in 1 manual page, for Slurm 26.05.",
    ]


def test_a_coming_release_has_its_keys_and_is_marked_as_not_run(tmp_path, capsys):
    (tmp_path / "slurm.conf.5").write_text(PAGE.replace("Sooner", "Alloc"))

    assert main(["keys", str(tmp_path), "--slurm-version", "26.11"]) == 0
    assert "not run" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["other.txt", "slurm.conf.5.gz"])
def test_a_folder_without_readable_pages_is_misuse(tmp_path, capsys, name):
    (tmp_path / name).write_text("no page")

    assert main(["keys", str(tmp_path)]) == 2
    assert str(tmp_path) in capsys.readouterr().err
