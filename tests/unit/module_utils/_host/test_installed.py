import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.commands import (
    NOT_FOUND,
    TIMED_OUT,
    Result,
    run,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.installed import (
    account,
    available_version,
    installed_version,
    is_mysql,
    os_family,
)


def printing(outputs):
    return lambda argv, **_: Result(0, outputs[argv[0]])


@pytest.mark.parametrize(
    ("output", "version"),
    [("slurm-wlm 22.05.8\n", "22.05.8"), ("slurm 25.11.0-0rc1\n", "25.11.0"), ("", None)],
)
def test_the_version_comes_from_the_first_program_that_tells_it(output, version):
    runner = printing({"/a/slurmd": "", "/a/scontrol": output})

    assert installed_version({"slurmd": "/a/slurmd", "scontrol": "/a/scontrol"}, runner) == version


@pytest.mark.parametrize(
    ("candidate", "version"),
    [("24.11.5-4", "24.11.5"), ("1:23.11.4-1.2ubuntu5", "23.11.4"), ("(none)", None)],
)
def test_the_available_version_is_apts_candidate(candidate, version):
    policy = f"slurmd:\n  Installed: (none)\n  Candidate: {candidate}\n  Version table:\n"

    assert available_version(printing({"apt-cache": policy})) == version


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ('VERSION_ID="13"\nID=debian\n', "Debian"),
        ('ID=pop\nID_LIKE="ubuntu debian"\n', "Debian"),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"\n', "RedHat"),
        ("ID=arch\n", "arch"),
        ("", None),
    ],
)
def test_the_family_follows_os_release(text, family):
    assert os_family(text) == family


def test_accounts_give_their_ids():
    assert account("root") == {"uid": 0, "gid": 0}
    assert account("no-such-account") is None


def test_running_a_program_never_raises():
    assert run(["sh", "-c", "cat; echo $LC_ALL $A; exit 3"], env={"A": "b"}, stdin="x ") == Result(
        3, "x C b\n"
    )
    assert run(["no-such-program"]).status == NOT_FOUND
    assert run(["sleep", "5"], timeout=0.05).status == TIMED_OUT


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("mysqld  Ver 8.0.41 for Linux on x86_64 (Source distribution)", True),
        ("mysqld  Ver 10.3.39-MariaDB for Linux on x86_64 (MariaDB Server)", False),
    ],
)
def test_mysql_is_told_from_a_mariadb_of_the_same_name(said, expected):
    assert is_mysql({"mariadbd": "/usr/libexec/mysqld"}, printing({"/usr/libexec/mysqld": said})) == expected
