"""The findings of a trial start."""

from __future__ import annotations

from .._findings import Rule

TRIAL_FAILED = Rule(
    "trial-failed",
    "error",
    "The host's real slurmctld did not start on these files.",
    "slurmctld was started on the files in a sandbox, and exited or began to wait for a missing file. The "
    "finding quotes the decisive lines of its log. Causes that text alone can't show are a plugin that is "
    "not installed, an account that does not exist and a Lua script that does not load.",
)
TRIAL_TIMED_OUT = Rule(
    "trial-timed-out",
    "error",
    "The host's real slurmctld neither started nor exited in the time allowed.",
    "A start takes about a second, and longer with tens of thousands of nodes or on a loaded host. The "
    "sandbox has no network, so a plugin or Lua script that waits for a server hangs there too.",
)
TRIAL_COMPLAINED = Rule(
    "trial-complained",
    "warning",
    "The host's real slurmctld started on these files, but logged errors.",
    "Slurm logs many mistakes as errors and then carries on without the setting. Errors that the sandbox "
    "itself causes, such as hosts that don't answer, are left out.",
)
TRIAL_SKIPPED = Rule(
    "trial-skipped",
    "warning",
    "No trial start was possible on this host.",
    "A trial needs slurmctld, root, and the right to make mount, network and process namespaces, which "
    "unprivileged containers withhold. Without them it could harm a live controller, so it is not run, and "
    "only the checks of the text have judged the files.",
)
HOST_NOT_A_CONTROLLER = Rule(
    "host-not-a-controller",
    "error",
    "No SlurmctldHost has this host's name.",
    "slurmctld exits unless the host's short or full name is exactly one of the SlurmctldHost names. The "
    "trial itself runs under the primary's name, so ignore this rule to try files meant for another host.",
)
FOLDER_UNUSABLE = Rule(
    "folder-unusable",
    "error",
    "slurmctld can't write its state or its log where slurm.conf says.",
    "slurmctld exits unless SlurmUser can read and write StateSaveLocation, and can create that folder only "
    "inside one that SlurmUser may write to. A folder that does not exist yet is only a warning, since it is "
    "often made along with the files.",
)
