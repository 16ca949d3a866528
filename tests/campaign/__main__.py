"""Apply seeded changes to busy clusters, and report harm without a refusal and refusals without harm."""

from __future__ import annotations

import argparse
import os
import sys

from lab import images

from . import direct, through_install
from .outcome import tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="bookworm, trixie or forky")
    parser.add_argument("--through", choices=("direct", "install"), default="direct")
    parser.add_argument("--cases", type=int, help="for each suite: 300, or 40 through install")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--case", type=int, nargs="+", help="replay only these cases, with all their details")
    parser.add_argument("--workers", type=int, default=8 * (os.cpu_count() or 1))
    args = parser.parse_args()
    if unknown := set(args.suites) - set(images.RELEASES):
        parser.error(f"{min(unknown)} is not a suite.")
    installs = args.through == "install"
    numbers = args.case or range(args.cases or (40 if installs else 300))
    tallies, breached = [], False
    for suite in args.suites or ([images.DEFAULT_SUITE] if installs else images.RELEASES):
        outcomes, redrawn = [], 0
        if installs:
            cases = through_install.run_cases(suite, args.seed, numbers)
        else:
            cases = direct.run_cases(suite, args.seed, numbers, args.workers)
        for number, case, outcome in cases:
            name = f"{suite} seed {args.seed} case {number}"
            print(outcome.describe(name, case.changes, case.background, verbose=bool(args.case)), flush=True)
            outcomes.append(outcome)
            redrawn += case.redrawn
            breached |= bool(outcome.breaches)
        tallies.append(tally(images.RELEASES[suite], outcomes, redrawn))
    print("\n".join(tallies))
    return int(breached)


if __name__ == "__main__":
    sys.exit(main())
