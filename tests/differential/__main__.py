"""Run seeded mutations past the real daemons, a real job and the checker, and print where they disagree."""

from __future__ import annotations

import argparse
import difflib
import math
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

from lab.judge import SiteJudge, SiteVerdict, site_image

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import hostlist, keys, slurm_conf
from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import Finding, errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.manual import entries, read_page

from .bases import BASES, NO_CGROUPS
from .mutations import Case, case
from .samples import Manual

TARGET = 0.995

_ON_NODES = re.compile(r"\bslurmd would not start|as they register")
_IN_JOBS = re.compile(r"\b(srun|sbatch) would not start")
# What the daemons say of the judge's hosts, and not of the files.
_ABOUT_THE_HOST = re.compile(
    "state (save )?file|[Cc]ould not open|recover|MailProg|pmix|PMIx|MPI|NOTE: Trying|lost|last_config"
    "|hwloc|Domain socket|configuration differs|High latency|Database settings|cgroup|innodb"
    "|SRUN_JOB_COMPLETE"
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", metavar="SUITE", help="bookworm, trixie or forky")
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=1, help="how many releases are judged side by side")
    parser.add_argument("--minutes", type=float, default=math.inf, help="after which a release is left")
    args = parser.parse_args()
    with ThreadPoolExecutor(args.at_once) as pool:
        tallies = list(
            pool.map(lambda suite: _compare(suite, args.seed, args.cases, args.minutes), args.suites)
        )
    return int(any(each["agree"] < TARGET * each["cases"] or each["false error"] for each in tallies))


def _compare(suite: str, seed: int, cases: int, minutes: float) -> Counter[str]:
    tally: Counter[str] = Counter()
    manual = _manual(suite)
    with SiteJudge(suite) as judge:
        for name, files in BASES.items():
            if (verdict := judge(files, _nodes(files))).outcome != "runs":
                sys.exit(f"The base {name} does not run on {judge.release}:\n{verdict.log}")
        deadline = time.monotonic() + 60 * minutes
        for number in takewhile(lambda _: time.monotonic() < deadline, range(cases)):
            mutant = case(seed, number, manual)
            nodes = _nodes(mutant.files)
            verdict, findings = judge(mutant.files, nodes), check_config(mutant.files, judge.release)
            kind = _agreement(verdict, findings, nodes)
            tally.update(("cases", kind, verdict.judge))
            tally["without nodes"] += verdict.outcome == "runs" and not nodes
            tally["untested"] += verdict.outcome == "runs" and kind == "agree" and bool(errors(findings))
            if kind != "agree":
                print(_describe(f"{kind} on {judge.release}", mutant, verdict, findings), flush=True)
    cases = tally["cases"]
    objections = ", ".join(f"{name} {tally[name]}" for name in ("slurmdbd", "slurmctld", "slurmd", "job"))
    print(
        f"{judge.release}: {tally['agree']} of {cases} verdicts agree ({tally['agree'] / cases:.2%}); "
        f"{tally['missed']} missed, {tally['false error']} false errors. Objections: {objections}. "
        f"{tally['without nodes']} passed with no slurmd or job, "
        f"and {tally['untested']} had an error about a program that was not run.",
        flush=True,
    )
    return tally


def _manual(suite: str) -> Manual:
    folder = site_image(suite) / "usr/share/man/man5"
    return {file: entries(file, read_page(folder, file) or "") for file in keys.ALL_FILES}


def _nodes(files: dict[str, str]) -> list[str]:
    """Where slurmd is to run: on one node of each kind, unless the files need cgroups."""
    conf = slurm_conf.read(files)
    plugins = [conf.get("ProctrackType", "cgroup"), conf.get("TaskPlugin"), conf.get("JobAcctGatherType")]
    if "cgroup" in "".join(plugins) or NO_CGROUPS not in files.get("cgroup.conf", ""):
        return []
    singled_out = "".join(files.get(name, "") for name in ("gres.conf", "helpers.conf"))
    kinds = {}
    for name in ("n4", "n3", "n2", "n1"):
        if (node := conf.nodes.get(name)) and node.address == f"10.77.0.2{name[1]}":
            kinds[id(node.line), name if re.search(r"=n(?!\[1-4\])[\[\d]", singled_out) else ""] = name
    return sorted(kinds.values())


def _agreement(verdict: SiteVerdict, findings: list[Finding], nodes: list[str]) -> str:
    if verdict.outcome == "dies":
        return "agree" if errors(findings) else "missed"
    if verdict.outcome == "fails":
        return "agree" if findings else "missed"
    return "false error" if any(_is_tested(each, verdict, nodes) for each in errors(findings)) else "agree"


def _is_tested(error: Finding, verdict: SiteVerdict, nodes: list[str]) -> bool:
    """Whether the program of which an error speaks was run at all, and on a node that it names."""
    if _IN_JOBS.search(error.message):
        return "ran" in verdict.log.splitlines()
    if _ON_NODES.search(error.message) and error.host and hostlist.weight(error.host):
        return not set(nodes).isdisjoint(hostlist.expand(error.host))
    return bool(nodes) or not (error.file == "gres.conf" or _ON_NODES.search(error.message))


def _describe(title: str, mutant: Case, verdict: SiteVerdict, findings: list[Finding]) -> str:
    lines = [
        f"{title}: case {mutant.name}, {mutant.family} of {mutant.base}; {verdict.judge} {verdict.outcome}"
    ]
    base = BASES[mutant.base]
    for name in {**base, **mutant.files}:
        changes = difflib.ndiff(base.get(name, "").split("\n"), mutant.files.get(name, "").split("\n"))
        lines += [f"  {name} {line}" for line in changes if line[0] in "+-"]
    said = (line for line in verdict.log.splitlines() if re.search(r"fatal:|error:|\|inval", line))
    lines += [f"  slurm: {line}" for line in dict.fromkeys(said) if not _ABOUT_THE_HOST.search(line)][-3:]
    return "\n".join(lines + [f"  ours: {finding}" for finding in findings])


if __name__ == "__main__":
    sys.exit(main())
