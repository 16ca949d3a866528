import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.document import load
from ansible_collections.slurmwright.cluster.plugins.module_utils._trial import report
from ansible_collections.slurmwright.cluster.plugins.module_utils._trial.candidate import CONF_DIR


def readable(log, files):
    return report.readable(log, files, load(files), "/etc/slurm")


def test_a_parse_error_points_into_the_users_file():
    files = {"slurm.conf": "Include nodes.conf\n", "nodes.conf": "\nNodeName=n1 RealMem=1\n"}
    log = f'slurmctld: error: Parse error in file {CONF_DIR}/nodes.conf line 2: " RealMem=1"\nfatal: Unable'

    finding = report.died(readable(log, files), files)

    assert (finding.file, finding.line) == ("nodes.conf", 2)
    assert "RealMem=1" in finding.message
    assert CONF_DIR not in finding.message


@pytest.mark.parametrize(
    "log", [f'error: Parse error in file {CONF_DIR}/slurm.conf line 1: " staple"', "error: no socket horse"]
)
def test_no_part_of_a_password_is_quoted(log):
    text = readable(log, {"slurm.conf": "AccountingStoragePass=horse staple\n"})

    assert text.startswith("error: ")
    assert "horse" not in text
    assert "staple" not in text


def test_only_complaints_about_the_files_are_reported():
    files = {"slurm.conf": ""}
    noise = "error: connect: Network is unreachable\nerror: Configured MailProg is invalid\n"

    assert report.complained(readable(noise, files)) == []
    (finding,) = report.complained(readable(f"{noise}error: Invalid SuspendExcPart login ignored\n", files))
    assert finding.message.endswith("It logged: error: Invalid SuspendExcPart login ignored.")
