from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal import typed
from ansible_collections.slurmwright.cluster.plugins.module_utils._rehearsal.outcome import Outcome


def test_a_setting_that_the_sandbox_gets_only_in_part_is_not_expected_of_the_controller():
    old = {"settings": {"ReconfigFlags": "(null)", "SlurmctldHost[0]": "a", "KillWait": "30 sec"}}
    new = {"settings": {"ReconfigFlags": "KeepNodeStateFuture", "SlurmctldHost[0]": "b", "KillWait": "9 sec"}}
    outcome = Outcome()

    typed.note(outcome, old, old, new)

    assert outcome.expected == {"settings": {"KillWait": "9 sec"}}
