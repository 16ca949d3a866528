"""The real slurmctld on imported files, since our own comparison could be blind to what the import loses."""

import json
import os
import re
from pathlib import Path

import pytest
from lab.images import RELEASES
from lab.judge import Judge

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.folder import read_folder
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import.importing import import_folder
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._import.verification import rendered_files

RELEASE = RELEASES[os.environ["SUITE"]]
CORPUS = {
    case["id"]: case["files"]
    for path in (Path(__file__).parents[3] / "tests/corpus").glob("[cf]*.jsonl")
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    # scontrol would look for that one's controller at an address that the judge's host lacks.
    if case["expect"].get(RELEASE) == "accept" and case["id"] != "backup-controller"
}
MIXED = {
    "slurm.conf": """\
ClusterName=lab
ControlMachine=ctl1
ControlAddr=10.77.0.11
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
ProctrackType=proctrack/linuxproc
CryptoType=crypto/munge
SlurmdDebug=5
MaxJobCount=0100
GresTypes=gpu
TopologyPlugin=topology/tree
NodeName=DEFAULT Procs=8 RealMemory=64k State=UNKNOWN
NodeName=z[1-2] NodeAddr=10.77.0.[31-32] Feature=ib,fast ThreadsPerCore=2
NodeName=a[09-10] NodeAddr=10.77.0.[41-42] NodeHostname=h[1-2] Gres=gpu:2 Weight=5
NodeName=c[1-2] NodeAddr=10.77.0.[51-52] State=CLOUD
NodeSet=fast Feature=fast
DownNodes=z2 State=DRAIN Reason="fan \\#2"
PartitionName=DEFAULT MaxTime=1-0 ExclusiveUser=YES
PartitionName=zeta Nodes=z[1-2],a[09-10] Shared=FORCE:2 Priority=7 PriorityTier=3
PartitionName=empty
PartitionName=alpha Nodes=fast,c1 Default=YES
""",
    "topology.conf": "SwitchName=top Switches=s[1-2]\nSwitchName=s2 Nodes=z[1-2]\n"
    "SwitchName=s1 Nodes=a[09-10]\n",
}
CASES = {"mixed": MIXED, **(CORPUS if os.environ.get("IMPORT_CORPUS") else {})}
SHOWN = [f"scontrol -a -F show {what}" for what in ("config", "node", "partition", "topology")]


@pytest.fixture(scope="module")
def judge():
    with Judge(os.environ["SUITE"]) as judge:
        yield judge


def shown(judge, files):
    verdict = judge(files, SHOWN)
    assert verdict.outcome == "starts", verdict.log
    # A switch's children are shown as they were typed: l1,l2 or l[1-2].
    return [re.sub(r"\d{4}-\d\d-\d\dT[\d:]+|HASH_VAL.*| Switches=\S+", "", each) for each in verdict.outputs]


@pytest.mark.parametrize("name", CASES)
def test_slurmctld_shows_the_same_for_the_original_and_its_round_trip(judge, tmp_path, name):
    for file, text in CASES[name].items():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_bytes(text.encode())

    rendered, _ = rendered_files(import_folder(read_folder(tmp_path), RELEASE).text, {}, RELEASE)

    before = shown(judge, CASES[name])
    assert "ClusterName" in before[0]
    assert shown(judge, rendered) == before
