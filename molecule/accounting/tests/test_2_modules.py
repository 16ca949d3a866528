"""The accounting modules against the real slurmdbd, on a cluster that exists only in the database."""

import re

from lab.examples import module_examples

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import fields

SAMPLES = {
    "count": 7,
    "share": 9,
    "tres": {"cpu": 4096, "mem": "1536M", "fs/disk": "3G", "gres/gpu": 2},
    "minutes": "1-2:03:00",
    "factor": 1.25,
    "seconds": 100,
    "time": "10:30",
    "flags": ["denyonlimit", "NoDecay"],
    "modes": "requeue",
    "text": "Grüße: A#1, ü=b; $(x) !!",
    "names": ["normal"],
    "name": "normal",
}


def every_key(table):
    return {key: SAMPLES[field.type] for key, field in table.items()}


def task(kind, declared, changes, **options):
    """A task that fails unless it makes so many changes, whatever cluster the environment names."""
    own = {"cluster": "paper"} if kind in ("accounts", "users") else {}
    return {
        f"slurmwright.cluster.accounting_{kind}": {kind: declared, **own, **options},
        "environment": {"SLURM_CLUSTERS": "beta"},
        "register": "result",
        "failed_when": f"result is failed or result.changes | length != {changes}",
    }


def test_every_key_is_set_read_back_and_unset(cluster):
    """A module reads the database again after its changes, and fails over any difference."""
    limits, qos = every_key(fields.ASSOCIATION), every_key(fields.QOS)
    about = {"Description": SAMPLES["text"], "Coordinators": ["x1"]}
    many = {f"u{number}": {"accounts": ["sub"], "MaxJobs": number} for number in range(50)}
    raised = {name: {**own, "MaxJobs": own["MaxJobs"] + 1} for name, own in many.items()}
    x2 = {"accounts": {"sub": {}, "top": {"partitions": ["batch", "GPU"]}}, "DefaultAccount": "sub"}
    tasks = [
        task("clusters", {"paper": {}}, 1),
        {**task("qos", {"full": qos}, 1), "check_mode": True},
        task("qos", {"full": qos}, 1),
        task("qos", {"FULL": qos}, 0),
        task("qos", {"full": dict.fromkeys(qos)}, 1),
        task("accounts", {"sub": {"Parent": "top", "users": ["x1"]}, "top": {**limits, **about}}, 4),
        task("users", {"x2": {**x2, **limits, "AdminLevel": "operator"}, **many}, 55),
        task("users", {"x2": {"accounts": ["sub"], **dict.fromkeys(limits)}, **raised}, 51),
        task("users", {"x2": {"accounts": {"sub": {"state": "absent"}}}}, 2),
        task("accounts", {"top": {"users": ["x1"]}}, 55, prune=True, prune_limits=True),
    ]

    cluster.play_tasks("login", tasks)

    rows = cluster.run("login", "sacctmgr -nP show assoc cluster=paper format=Account,User,Partition,MaxJobs")
    assert rows.split() == ["root|||", "root|root||", "top|||", "top|x1||", "top|x2|batch|7", "top|x2|gpu|7"]
    assert cluster.run("login", "sacctmgr -nP show account top format=Description") == SAMPLES["text"].lower()
    assert cluster.run("login", "sacctmgr -nP show assoc cluster=beta account=top") == ""
    assert cluster.run("login", "sacctmgr -nP show account sub; sacctmgr -nP show user u1") == ""


def test_the_examples_run_and_default_to_the_hosts_own_cluster(cluster):
    examples = module_examples(lambda name: name.startswith("accounting_"))
    tasks = [{**each, "environment": {"SLURM_CLUSTERS": "beta"}} for each in examples]

    result = cluster.play_tasks("login", tasks, "--diff")

    assert result.changed == {"login": len(tasks)}
    assert re.search(r"^\+account history on alpha: .*Parent=humanities", result.output, re.MULTILINE)
    assert cluster.run("login", "sacctmgr -nP show assoc user=user1 format=Cluster,MaxJobs") == "alpha|20"
