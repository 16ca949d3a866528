import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.document import load
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.programs import controller_programs
from ansible_collections.slurmwright.cluster.plugins.module_utils._trial.candidate import (
    CONF_DIR,
    ROOT,
    WORK_DIR,
    isolate,
    staged_path,
)


def staged(files):
    document = load(files)
    return isolate(files, document, controller_programs(document))


def lines_of(text):
    return staged({"slurm.conf": text})[f"{CONF_DIR}/slurm.conf"].split("\n")


@pytest.mark.parametrize("key", ["StateSaveLocation", "SlurmctldPidFile", "SlurmctldLogFile"])
@pytest.mark.parametrize("text", ["ClusterName=a", "{} = /live # comment\r\n", "{0}=/live\n{0}=\\\n/live\n"])
def test_the_live_controllers_paths_are_never_used(key, text):
    result = "\n".join(lines_of(text.format(key.lower())))

    assert "/live" not in result
    assert load({"slurm.conf": result}).get(key).startswith(WORK_DIR)


def test_paths_in_included_files_are_replaced_too():
    result = staged({"slurm.conf": "Include /etc/slurm/a.conf\n", "a.conf": "SlurmctldPidFile=/live\n"})

    assert result[f"{CONF_DIR}/slurm.conf"].startswith(f"Include {CONF_DIR}/a.conf\n")
    assert result[f"{CONF_DIR}/a.conf"] == f"SlurmctldPidFile={WORK_DIR}/slurmctld.pid\n"


def test_the_sites_programs_are_replaced_but_not_the_names_of_power_actions():
    lines = lines_of(
        "SlurmctldPrimaryOnProg=/site/on\nResumeProgram=up\n"
        'PowerAction=up Program="/site/up now"\nProlog=/site/p'
    )

    assert lines[:4] == [
        "SlurmctldPrimaryOnProg=/bin/true",
        "ResumeProgram=up",
        'PowerAction=up Program="/bin/true"',
        "Prolog=/site/p",
    ]


def test_what_needs_the_database_is_dropped_and_lines_keep_their_numbers():
    lines = lines_of(
        "AccountingStorageType=accounting_storage/slurmdbd\n"
        "PartitionName=a\\#1 AllowQos=high \\\n  MaxTime=60\n"
        "MaxJobCount=5\n"
    )

    assert lines[:4] == ["", "PartitionName=a\\#1 MaxTime=60", "", "MaxJobCount=5"]


@pytest.mark.parametrize(
    "line",
    [
        "PartitionName=a AllowQos=high",
        "SlurmctldDebug=loud",
        "StateSaveLocation=/a b",
        "SlurmctldPidFile=/a B=1",
    ],
)
def test_what_slurm_should_judge_stays_as_it_is(line):
    assert lines_of(line)[0] == line


@pytest.mark.parametrize("name", ["/etc/passwd", "../../etc/passwd", "a/../../b", "sub/a.conf"])
def test_no_name_leads_out_of_the_sandboxs_folder(name):
    assert staged_path(name).startswith(f"{ROOT}/")
    assert ".." not in staged_path(name)
