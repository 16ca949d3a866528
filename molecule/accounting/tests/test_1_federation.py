"""Two federated clusters behind one login host, as their users and other programs meet them."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

from lab.cluster import wait_until

SUBMIT = """
import os, submitit
executor = submitit.SlurmExecutor(folder="submitit-logs")
executor.update_parameters(time=2)
job = executor.submit(lambda a, b: f"{a + b} on {os.environ['SLURM_CLUSTER_NAME']}", 5, 7)
print(job.result())
while job.get_info(mode="force").get("State") in ("PENDING", "RUNNING"):
    pass
print(job.state)
"""
REQUEST = """
import json, sys, urllib.error, urllib.request
url, body, token = sys.argv[1:]
headers = {"Content-Type": "application/json", **({"X-SLURM-USER-TOKEN": token} if token else {})}
headers.update({"X-SLURM-USER-NAME": "alice"} if token else {})
try:
    print(json.load(urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)))["job_id"])
except urllib.error.HTTPError as error:
    print("refused", error.code)
"""
API = {"22.05": "v0.0.38", "24.11": "v0.0.41", "26.05": "v0.0.44"}


def test_two_clusters_are_federated_and_a_second_run_changes_nothing(cluster):
    members = cluster.run("login", "sacctmgr -nP show federation format=Federation,Cluster,Features,FedState")

    assert [line.strip("|").split("|") for line in members.splitlines()] == [
        ["campus", "alpha", "", "ACTIVE"],
        ["campus", "beta", "big", "ACTIVE"],
    ]
    wait_until(lambda: "PersistConnSend/Recv:Yes/Yes" in cluster.run("a1", "scontrol show federation"))
    result = cluster.play("install")
    assert not result.changed
    assert result.output.count("Nothing to do.") == 3


def test_a_job_goes_to_the_cluster_with_the_feature(cluster):
    submit = "sbatch --parsable --cluster-constraint=big -o where --wrap hostname"

    cluster.run("login", submit, user="alice")

    wait_until(lambda: cluster.attempt("login", "cat where", user="alice").stdout == "b1\n", 90)


def test_nextflows_commands_end_a_job_on_the_other_cluster(cluster, as_engine, await_state):
    cluster.run("login", r"printf '#!/bin/sh\nsleep 600\n' > .command.run", user="alice")

    submitted = as_engine("sbatch .command.run").split()
    job = submitted[3]
    assert submitted[4:] == ["on", "cluster", "beta"]
    await_state("b1", job, "RUNNING")
    assert f"{job} R" in as_engine("squeue --noheader -o '%i %t' -t all -u alice").splitlines()

    as_engine(f"scancel {job}")

    await_state("b1", job, "CANCELLED")
    wait_until(lambda: as_engine(f"sacct -nPX -j {job} -o Cluster,State").startswith("beta|CANCELLED"))
    assert as_engine("sacct -nPX -o Cluster,JobName -M alpha").count(".command.run") == 0
    assert as_engine("/usr/bin/sacct --local -nPX -o Cluster,JobName").count(".command.run") == 0


def test_submitit_runs_a_job_to_completion_on_the_other_cluster(cluster, as_engine):
    folder = cluster.lab.shared / "client"
    for name in ("submitit", "cloudpickle"):
        shutil.copytree(Path(find_spec(name).origin).parent, folder / name, dirs_exist_ok=True)
    shutil.copy(find_spec("typing_extensions").origin, folder)
    (folder / "client.py").write_text(SUBMIT)

    output = as_engine("PYTHONPATH=/shared/client timeout 200 python3 /shared/client/client.py")

    assert output.splitlines() == ["12 on beta", "COMPLETED"]


def test_slurmrestd_takes_a_job_with_a_token_and_refuses_one_without(cluster):
    (cluster.lab.shared / "request.py").write_text(REQUEST)
    environment = {"PATH": "/bin"} if cluster.release == "22.05" else ["PATH=/bin"]
    job = {"name": "by-rest", "current_working_directory": "/home/alice", "environment": environment}
    body = json.dumps({"script": "#!/bin/sh\nid -un > by-rest", "job": job})
    send = (
        f"python3 /shared/request.py http://127.0.0.1:6820/slurm/{API[cluster.release]}/job/submit '{body}'"
    )
    token = cluster.run("login", "scontrol token", user="alice").partition("=")[2]

    assert cluster.run("login", f"{send} ''") == "refused 401"
    assert cluster.run("login", f"{send} {token[:-4]}AAAA").startswith("refused")
    assert cluster.run("login", f"{send} {token}").isdigit()

    wait_until(lambda: cluster.attempt("login", "cat /home/alice/by-rest").stdout == "alice\n", 90)
    assert cluster.run("login", "ps -o uid= -C slurmrestd") not in ("0", "64030")
    assert cluster.run("login", "ss -Hltn 'sport = 6820' | awk '{print $4}'") == "127.0.0.1:6820"


def test_the_doctor_makes_a_round_trip_on_each_cluster_and_sees_a_deaf_scancel(cluster):
    deaf = r"""printf '#!/bin/sh\ncase $1 in --clusters=*) exec /usr/bin/scancel "$@"; esac\n'"""
    variables = {"slurm_doctor_user": "alice", "slurm_doctor_clusters": ["all"]}
    profile = "export SLURM_CLUSTERS=beta"

    sound = cluster.play("doctor", "--limit=alpha", variables={**variables, "slurm_doctor_setup": profile})
    cluster.run("login", f"mkdir -p /opt/deaf; {deaf} > /opt/deaf/scancel; chmod 755 /opt/deaf/scancel")
    variables.update(slurm_doctor_setup="PATH=/opt/deaf:$PATH", slurm_doctor_clusters=["beta"])
    failed = cluster.play("doctor", "--limit=login", variables=variables, fails=True)

    assert "No findings on 2 hosts. A step ran on a1." in sound.output
    assert "A job was submitted, listed and cancelled on alpha, beta." in sound.output
    assert "With SLURM_CLUSTERS=beta, the job was still queued after scancel" in failed.output
    assert "slurmwright" not in cluster.run("login", "squeue -M all -o %j")
