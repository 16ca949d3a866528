"""Run seeded mutations past the real slurmctld and the checker, and print where they disagree."""

from __future__ import annotations

import argparse
import difflib
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from lab.judge import Judge, Verdict

from ansible_collections.slurmwright.cluster.plugins.module_utils._findings import Finding, errors
from ansible_collections.slurmwright.cluster.plugins.module_utils._rules.config import check_config

from .bases import BASES
from .mutations import Case, case

TARGET = 0.995

_OTHER_PROGRAM = re.compile(r"\b(slurmd|srun|sbatch) would not start")
# What slurmctld says of the judge's host, where no node answers and no name resolves.
_ABOUT_THE_HOST = re.compile(
    "state file|[Cc]ould not "
    "open|recover|MailProg|resolve|getaddrinfo|slurm_set_addr|_slurmd_addr|pmix|PMIx|MPI|NOTE: Trying|not "
    "responding|lost|last_config|buffer|[Cc]onnect|configured group|High latency|plugstack|processing "
    "time|please ignore error|but not stored|Even though we are|experimental|No such file"
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", metavar="SUITE", help="bookworm, trixie or forky")
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with ThreadPoolExecutor() as pool:
        tallies = list(pool.map(lambda suite: _compare(suite, args.seed, args.cases), args.suites))
    for release, tally in tallies:
        print(
            f"{release}: {tally['agree']} of {args.cases} verdicts agree "
            f"({tally['agree'] / args.cases:.2%}). slurmctld refused {tally['refused']}; {tally['missed']} "
            f"missed, {tally['false alarm']} false alarms, {tally['unflagged']} complaints without a "
            f"finding, {tally['other']} errors about other programs."
        )
    return int(any(tally["agree"] < TARGET * args.cases for _, tally in tallies))


def _compare(suite: str, seed: int, cases: int) -> tuple[str, Counter[str]]:
    tally: Counter[str] = Counter()
    with Judge(suite) as judge:
        for name, files in BASES.items():
            if judge(files).outcome != "starts":
                sys.exit(f"The base {name} does not start on {judge.release}.")
        for number in range(cases):
            mutant = case(seed, number)
            verdict, findings = judge(mutant.files), check_config(mutant.files, judge.release)
            fatal = [each for each in errors(findings) if _stops_slurmctld(each)]
            refused = verdict.outcome != "starts"
            tally.update(
                agree=refused == bool(fatal), refused=refused, other=bool(errors(findings) and not fatal)
            )
            if refused != bool(fatal):
                kind = "missed" if refused else "false alarm"
            elif not findings and _complaints(verdict):
                kind = "unflagged"
            else:
                continue
            tally[kind] += 1
            print(_describe(f"{kind} on {judge.release}", mutant, verdict, findings), flush=True)
    return judge.release, tally


def _stops_slurmctld(error: Finding) -> bool:
    # The only base with a gres.conf has cloud nodes, for which slurmctld reads that file as slurmd would.
    return error.file == "gres.conf" or not _OTHER_PROGRAM.search(error.message)


def _complaints(verdict: Verdict) -> list[str]:
    lines = (re.sub(r"^\[.*?\] ", "", line) for line in verdict.complaints)
    return [line for line in dict.fromkeys(lines) if "fatal" in line or not _ABOUT_THE_HOST.search(line)]


def _describe(title: str, mutant: Case, verdict: Verdict, findings: list[Finding]) -> str:
    lines = [f"{title}: case {mutant.name}, {mutant.family} of {mutant.base}; slurmctld {verdict.outcome}"]
    for name, text in mutant.files.items():
        changes = difflib.ndiff(BASES[mutant.base].get(name, "").split("\n"), text.split("\n"))
        lines += [f"  {name} {line}" for line in changes if line[0] in "+-"]
    lines += [f"  slurm: {line}" for line in _complaints(verdict)[-3:]]
    return "\n".join(lines + [f"  ours: {finding}" for finding in findings])


if __name__ == "__main__":
    sys.exit(main())
