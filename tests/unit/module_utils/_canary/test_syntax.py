import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._canary.submission import (
    is_filtered,
    lua_error,
)
from ansible_collections.slurmwright.cluster.plugins.module_utils._canary.syntax import check_scripts
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.commands import Result
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import File


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#!/bin/sh\nif true; then echo hunter2\n", "sh cannot parse it"),
        ("#!/bin/bash\necho hunter2 )\n", "bash cannot parse it at line 2"),
        ("#!/usr/bin/env python3\n\nprint('hunter2'\n", "python3 cannot parse it at line 3"),
        ("#!/bin/bsh\n", "Its interpreter /bin/bsh is not on this host"),
        ("#!/usr/bin/env -S A=b pyhton3 -u\n", "Its interpreter pyhton3 is not on this host"),
    ],
)
def test_a_script_that_cannot_run_is_named_and_not_quoted(text, said):
    (finding,) = check_scripts({"/prolog": File(text.encode())})

    assert finding.message.startswith(said)
    assert "hunter2" not in str(finding)


@pytest.mark.parametrize(
    "text",
    [
        "#! /bin/sh -e\ntouch {0}\n",
        "#!/bin/bash\nshopt -s extglob\ntouch {0} !(a)\n",
        "#!/usr/bin/env python3\nopen('{0}', 'w')\n",
    ],
)
def test_a_sound_script_is_not_run(text, tmp_path):
    assert not list(check_scripts({"/prolog": File(text.format(tmp_path / "ran").encode())}))
    assert not list(tmp_path.iterdir())


def test_a_filter_that_refuses_is_policy_and_one_that_throws_is_not():
    refused = "sbatch: error: cli_filter plugin terminated with error\n"

    assert is_filtered(Result(1, stderr=f"sbatch: error: Give a time limit\n{refused}"))
    assert not is_filtered(Result(1, stderr=f"sbatch: error: cli_filter.lua:2: attempt to index\n{refused}"))


def test_what_job_submit_throws_is_found_in_the_log():
    log = "[t] error: job_submit/lua: /etc/slurm/job_submit.lua: job_submit.lua:2: attempt to index nil\n"

    assert lua_error(log) == "job_submit.lua:2: attempt to index nil"
    assert not lua_error("[t] job_submit.lua: error: the site's own words\n")
