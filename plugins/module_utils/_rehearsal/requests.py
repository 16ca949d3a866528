"""What a waiting job has asked for, as the options with which sbatch would ask for it again."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from .._config import values
from .._config.hostlist import expand, fold_sorted
from .._config.slurm_conf import SlurmConf
from .._slurm.live import Client, Job, Live

FIELDS = (
    "JobID",
    "HetJobID",
    "UserID",
    "GroupID",
    "Feature",
    "NumTasks",
    "NTPerNode",
    "cpus-per-task",
    "MinCpus",
    "MinTmpDisk",
    "SCT",
    "Contiguous",
    "tres-per-job",
    "tres-per-socket",
    "tres-per-task",
    "cpus-per-tres",
    "mem-per-tres",
)
"""What squeue must be asked beyond a `Job`."""

PLAIN = "plain in "
"""Begins the ID of a job that is not in the queue, and that the name of its partition ends."""

_ODD_LIMIT = "97-13:17:00"
_DETAIL = re.compile(
    r" (TimeLimit|NumNodes|MinMemoryCPU|MinMemoryNode|ExcNodeList|OverSubscribe|Exclusive)=(\S+)"
)
_ALTERNATIVES = re.compile(r"(?<![^(\[])[^][()&|*,]+(?:\|[^][()&|*,]+)+(?![^)\]])")
_SIZE = re.compile(r"([\d.]+)([MGTP]?)")
_GPUS = re.compile(r"gres[:/]gpu(?::([^:=,]*[^\d:=,][^:=,]*))?(?:[:=](\d+))?(?:,|$)")
_NOBODY = "65534"


class Request(NamedTuple):
    """One job in one of its partitions."""

    job: str
    options: tuple[str, ...]
    """All but the two amounts, which set most jobs apart and of which less is never harder to get."""
    memory_option: str
    memory: int
    minutes: float


def details(client: Client) -> dict[str, dict[str, str]]:
    """What only scontrol shows of each job. This changes the partitions, so it is for a sandbox alone.

    A job without a time limit of its own is shown with its partition's, so each partition gets one that
    nobody would ask for.
    """
    for name in client.partitions():
        client.scontrol("update", f"PartitionName={name}", f"MaxTime={_ODD_LIMIT}")
    return parse_details(client.scontrol("--all", "show", "jobs"))


def parse_details(text: str) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for block in re.split(r"^JobId=(?=\d+ )", text, flags=re.MULTILINE)[1:]:
        job = block.partition(" ")[0]
        own = dict(reversed(_DETAIL.findall(block.partition("\n   Priority=")[2])))
        if own.get("TimeLimit") in (_ODD_LIMIT, "Partition_Limit"):
            del own["TimeLimit"]
        found.setdefault(job, own)
    return found


def of_job(
    job: Job, fields: Mapping[str, str], live: Live, personal: Collection[str], waived: Collection[str]
) -> Iterator[Request]:
    """`personal` are the partitions that care whose job it is. `waived` are the flags of the job's QOS."""
    time = job.time_min or fields.get("TimeLimit")
    minutes = 1 if not time or "PartitionTimeLimit" in waived else values.minutes(time)
    shape = tuple(_shape(job, fields, waived))
    for partition in job.partitions.split(","):
        own = bool(job.reservation) or partition in personal or fields["UserID"] == "0"
        who = (fields["UserID"], fields["GroupID"]) if own else (_NOBODY, _NOBODY)
        options = [f"--partition={partition}", f"--uid={who[0]}", f"--gid={who[1]}", *shape]
        options += [f"--account={job.account}"] if own and job.account else []
        if excluded := _excluded(job, fields, live, partition):
            options.append(f"--exclude={excluded}")
        yield Request(job.id, tuple(options), *_memory(fields, live, partition), minutes)


def plain(conf: SlurmConf) -> list[Request]:
    """For each partition, a job that asks for nothing but what the partition demands."""
    return [
        Request(
            PLAIN + name,
            (f"--partition={name}", f"--nodes={max(values.leading_integer(own.get('MinNodes')), 1)}"),
            "",
            0,
            1,
        )
        for name, own in conf.partitions.items()
        if any(conf.nodes[node].get("State").upper() != "FUTURE" for node in own.nodes)
    ]


def _shape(job: Job, fields: Mapping[str, str], waived: Collection[str]) -> Iterator[str]:
    tasks, per_node, cpus, least = (
        values.leading_integer(fields[key]) for key in ("NumTasks", "NTPerNode", "cpus-per-task", "MinCpus")
    )
    per_gpu, per_task = _gpus(fields["cpus-per-tres"]), _gpus(fields["tres-per-task"])
    # NumNodes begins with Slurm's estimate, and shows the job's upper limit only until a start is planned.
    fewest = fewest_nodes(job)
    most = fields.get("NumNodes", "").partition("-")[2] or (max(fewest, tasks) if fewest > 1 else "")
    nodes = f"{fewest}-{most}" if most else ""
    layout = (each.strip("*") for each in fields["SCT"].split(":"))
    given = {
        "nodes": "" if {"PartitionMaxNodes", "PartitionMinNodes"} & {*waived} else nodes,
        "ntasks": tasks if tasks > 1 or per_task else "",
        "ntasks-per-node": per_node,
        "cpus-per-task": cpus if cpus > 1 and not per_gpu else "",
        "mincpus": least if least > cpus * max(per_node, 1) else "",
        **dict(zip(("sockets-per-node", "cores-per-socket", "threads-per-core"), layout)),
        "tmp": fields["MinTmpDisk"] and _mebibytes(fields["MinTmpDisk"]),
        "constraint": fields["Feature"],
        "nodelist": job.required_nodes,
        "reservation": job.reservation,
        # Those with an @ are the database's.
        "licenses": "" if "@" in job.licenses else job.licenses,
        "gres": re.sub(r"(^|,)gres[:/]", r"\1", job.gres),
        "gpus": _gpus(fields["tres-per-job"]),
        "gpus-per-socket": _gpus(fields["tres-per-socket"]),
        "gpus-per-task": per_task,
        "cpus-per-gpu": per_gpu,
        "mem-per-gpu": _gpus(fields["mem-per-tres"]),
    }
    yield from (f"--{option}={value}" for option, value in given.items() if value)
    if fields["Contiguous"] == "1":
        yield "--contiguous"
    # From 26.05 this has a field of its own.
    if fields["Exclusive"] == "NODE" if "Exclusive" in fields else fields.get("OverSubscribe") == "NO":
        yield "--exclusive"


def fewest_nodes(job: Job) -> int:
    return int(asked[1]) if (asked := re.search(r"\bnode=(\d+)", job.tres)) else 1


def without_unknown(constraint: str, features: Collection[str]) -> str:
    """sbatch refuses `a|b` if no node has b, but a job that is queued already runs on a."""

    def known(match: re.Match[str]) -> str:
        return "|".join(each for each in match[0].split("|") if each in features) or match[0]

    return _ALTERNATIVES.sub(known, constraint)


def _gpus(tres: str) -> str:
    return ",".join(f"{kind}:{count or 1}".lstrip(":") for kind, count in _GPUS.findall(tres))


def _excluded(job: Job, fields: Mapping[str, str], live: Live, partition: str) -> str:
    """Slurm accepts a job whether or not its reservation has nodes that it could use."""
    names = set(expand(fields.get("ExcNodeList", "").replace("(null)", "")))
    reserved = live.reservations.get(job.reservation)
    if reserved and reserved.nodes and not reserved.has("FLEX", "ANY_NODES", "ALL_NODES", "PART_NODES"):
        members = live.partitions.get(partition, {}).get("Nodes", "").replace("(null)", "")
        names.update(set(expand(members)).difference(expand(reserved.nodes)))
    return fold_sorted(names)


def _memory(fields: Mapping[str, str], live: Live, partition: str) -> tuple[str, int]:
    """A job that has just the default is taken to have asked for none, so that it gets the new default."""
    for kind, option in (("CPU", "mem-per-cpu"), ("Node", "mem")):
        amount = _mebibytes(fields.get(f"MinMemory{kind}", "0"))
        defaults = (
            each.get(f"DefMemPer{kind}") for each in (live.partitions.get(partition, {}), live.settings)
        )
        if amount and str(amount) not in defaults and not fields["mem-per-tres"]:
            return option, amount
    return "", 0


def _mebibytes(text: str) -> int:
    size = _SIZE.fullmatch(text)
    return round(float(size[1]) * 1024 ** "MGTP".index(size[2] or "M")) if size else 0
