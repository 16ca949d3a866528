"""The examples that ansible-doc shows for the modules run as they are."""

import re

import yaml


def test_every_modules_examples_run_on_a_controller(cluster, tmp_path, pytestconfig):
    modules = sorted(pytestconfig.rootpath.glob("plugins/modules/[a-z]*.py"))
    texts = [re.search(r'^EXAMPLES = r"""(.*?)"""', each.read_text(), re.M | re.S)[1] for each in modules]
    tasks = [task for text in texts for task in yaml.safe_load(text)]
    playbook = tmp_path / "examples.yml"
    playbook.write_text(yaml.safe_dump([{"hosts": "ctl", "gather_facts": False, "tasks": tasks}]))

    result = cluster.play(playbook)

    assert f"ok={len(tasks)} " in result.output
    assert "trial.verdict: started" in result.output.replace('"', "")
    assert not result.changed
