"""The examples that ansible-doc shows for the modules run as they are. Other scenarios have the rest."""

from lab.examples import module_examples


def test_every_modules_examples_run_on_a_controller(cluster):
    tasks = module_examples(lambda name: not name.startswith(("accounting_", "reservations")))

    result = cluster.play_tasks("ctl", tasks)

    assert f"ok={len(tasks)} " in result.output
    assert "trial.verdict: started" in result.output.replace('"', "")
    assert not result.changed
