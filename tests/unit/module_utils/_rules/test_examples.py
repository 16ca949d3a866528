from pathlib import Path

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._rules import hardware, validation
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._catalog import all_rules
from tests.rule_examples import as_files

SHOWN = [rule for rule in all_rules() if rule.example]


@pytest.mark.parametrize("rule", SHOWN, ids=lambda rule: rule.name)
def test_the_wrong_example_breaks_its_rule_alone_and_the_right_one_none(rule):
    wrong, right, release = rule.example

    assert {finding.rule for finding in check_config(as_files(wrong), release)} == {rule.name}
    assert check_config(as_files(right), release) == []


def test_every_rule_on_the_text_of_files_has_an_example():
    about_hosts = (Path(hardware.__file__), Path(validation.__file__))
    code = "".join(path.read_text() for path in about_hosts[0].parent.glob("*.py") if path not in about_hosts)

    bare = {rule.name for rule in all_rules() if f'Rule(\n    "{rule.name}"' in code and not rule.example}

    # These depend on the checker's own host or options, which no text shows.
    assert bare == {
        "namespace-yaml-unchecked",
        "topology-yaml-unchecked",
        "unknown-release",
        "unreadable-file",
    }
