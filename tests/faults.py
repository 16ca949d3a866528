"""Faults that the fast checks must notice. `make faults` puts each alone into a copy of the collection."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
TESTS = ("pytest", "--exitfirst", "--quiet", "--tb=no", "tests/workflows/test_guards.py")
TYPES = ("mypy", "--no-error-summary")


class Fault(NamedTuple):
    file: str
    """Under plugins/plugin_utils."""
    right: str
    wrong: str
    check: tuple[str, ...] = TESTS


FAULTS = {
    "never restoring": Fault("_workflows/applying.py", "fallback(run) if run.plan.changes else None", "None"),
    "no refusal in the plan": Fault("_workflows/preparing.py", "planning.refuse(run)", "pass"),
    "no refusal at hold": Fault("_workflows/applying.py", "rehearsing.refusals(run, held.live)", "[]"),
    "stopping the primary before its backups": Fault("_plan/controllers.py", "reversed(hosts)", "hosts"),
    "ignoring lost jobs": Fault("_workflows/applying.py", "health.losses(run, reply)", "[]"),
    "a misspelt key in the order to start": Fault(
        "_plan/controllers.py", "forget_usage=", "forget_usge=", TYPES
    ),
    "ignoring a rival's lock": Fault(
        "_workflows/opening.py", "next(filter(None, replies.ok.values()), None)", "None"
    ),
}


def complaint(copy, check):
    """The first thing that a check objects to, or nothing if it passes."""
    env = {**os.environ, "PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, "-m", *check], cwd=copy, env=env, capture_output=True, text=True)
    said = [line for line in done.stdout.splitlines() if line.startswith("FAILED") or ": error: " in line]
    if done.returncode and not said:
        sys.exit(f"{check[0]} could not run:\n{done.stdout}{done.stderr}")
    return said[0] if done.returncode else ""


def main():
    with tempfile.TemporaryDirectory() as folder:
        copy, missed = Path(folder), []
        plugins = shutil.copytree(ROOT / "plugins", copy / "ansible_collections/slurmwright/cluster/plugins")
        shutil.copytree(ROOT / "tests", copy / "tests")
        shutil.copy(ROOT / "pyproject.toml", copy)
        for check in (TESTS, TYPES):
            if said := complaint(copy, check):
                sys.exit(f"{check[0]} fails without any fault: {said}")
        for name, fault in FAULTS.items():
            place = plugins / "plugin_utils" / fault.file
            text = place.read_text()
            place.write_text(text.replace(fault.right, fault.wrong))
            said = complaint(copy, fault.check)
            place.write_text(text)
            print(f"{name}: {said or 'NOT NOTICED'}", flush=True)
            missed += [name] * (not said)
    sys.exit(f"No check notices: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
