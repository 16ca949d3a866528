import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.logs import decisive_lines


@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "slurmd: ",
        "[2026-01-05T10:00:00.123] ",
        "Jan  5 10:00:00 n1 slurmd[812]: slurmd-n1: ",
        "2026-01-05T10:00:00+00:00 n1 slurmd[812]: ",
    ],
)
def test_errors_are_picked_from_any_form_of_log(prefix):
    lines = ["slurmd version 24.11.5 started", "error: no cgroup", "debug: bye", "fatal: cannot start"]

    assert decisive_lines("\n".join(prefix + line for line in lines)) == [
        "error: no cgroup",
        "fatal: cannot start",
    ]


def test_munged_is_understood():
    log = 'munged: Error: Keyfile is insecure: "/etc/munge/munge.key" should not be readable by group\n'

    assert decisive_lines(log) == [log.removeprefix("munged: ").strip()]


@pytest.mark.parametrize(
    "earlier",
    [
        "error: old\nfatal: old\n",
        "slurmctld version 22.05.8 started\nerror: old\nStarting slurmctld.service\n",
    ],
)
def test_earlier_runs_are_left_out(earlier):
    assert decisive_lines(f"{earlier}error: new\nfatal: new\n") == ["error: new", "fatal: new"]


def test_errors_that_healthy_daemons_log_are_left_out():
    log = (
        "error: Configured MailProg is invalid\nerror: Could not open job state file /a: gone\nfatal: real\n"
    )

    assert decisive_lines(log) == ["fatal: real"]


def test_of_a_flood_the_first_and_last_are_kept():
    lines = decisive_lines("".join(f"error: number {n}\n" for n in range(1000)) + "fatal: end\n")

    assert (len(lines), lines[0], lines[-1]) == (8, "error: number 0", "fatal: end")


def test_without_errors_systemd_or_the_last_lines_speak():
    killed = "slurmd.service: Main process exited, code=killed, status=9/KILL"

    assert decisive_lines(f"one\n{killed}\ntwo\n") == [killed]
    assert decisive_lines("one\ntwo\n") == ["one", "two"]
    assert decisive_lines("") == []
