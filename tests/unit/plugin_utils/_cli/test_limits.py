import pytest

from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.main import main
from tests.benchmarks import site
from tests.benchmarks.oversized import INPUTS


@pytest.mark.parametrize("command", ["check", "diff", "import", "topology"])
@pytest.mark.parametrize(
    "name",
    [
        "20,000 nodes with 50,000 features and a NodeSet",
        "200 DownNodes of a million",
        "200 switches of a million",
        "A million names of 900 characters",
    ],
)
def test_oversized_input_gets_one_refusal(name, command, tmp_path, capsys):
    folder = str(site.write(tmp_path / "site", INPUTS[name]()))

    status = main([command, *[folder] * (1 + (command == "diff")), "--slurm-version", "26.05"])

    assert status == 1
    assert "".join(capsys.readouterr()).count("[limit-exceeded]") == 1
