"""Taking a step on a node without SSH, as a task of root's that the controller launches there."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._canary.process import account, last_words
from .._canary.scripts import UNALLOCATED_IDS, Job, try_scripts
from .._host.shell import attempt
from .._slurm.live import Client
from .._wire import dumps, loads
from .step import Answer, Context, Failure, Step

_MARK = "slurmwright-answer:"
_AT_ONCE = 16
_PYTHON = 'for own in "$0" python3; do command -v "$own" >/dev/null && exec "$own" -I -c "$@"; done; exit 127'
# Slurm signs a task's command line, but not its input.
_BOOT = """import base64, hashlib, sys, tempfile
given = sys.stdin.buffer.read()
if hashlib.sha256(given).hexdigest() != sys.argv[1]:
    sys.exit("the step has not arrived whole")
code, request = given.split(b"\\n", 1)
with tempfile.NamedTemporaryFile(dir="/run", suffix=".zip") as archive:
    archive.write(base64.b64decode(code))
    archive.flush()
    sys.path.insert(0, archive.name)
    from module_utils._steps.relaying import serve
    serve(request)
"""


class Errand(NamedTuple):
    node: str
    step: Step[object]


@dataclass(frozen=True)
class Relay(Step["dict[str, Answer]"]):
    """The reply is by node. One on which no task could be launched counts as unreachable."""

    title, doing, module = "Reach nodes through Slurm", "reaching nodes through Slurm", "_controller_step"

    errands: Sequence[Sequence[Errand]]
    """Of each list, the first that arrives is enough."""
    code: str
    """A ZIP file of module_utils, in Base64."""
    epilogs: Sequence[str]
    """For such a task slurmd runs the prolog and no epilog, so these make up for it."""
    user: str

    def run(self, context: Context) -> dict[str, Answer]:
        answers: dict[str, Answer] = {}

        def first_of(errands: Sequence[Errand]) -> None:
            for errand in errands:
                answer = answers[errand.node] = self._launch(errand, context)
                if not (answer.failure and answer.failure.unreachable):
                    return

        client, named = (
            Client(patience=context.timeout),
            {each.node for errands in self.errands for each in errands},
        )
        sound = {node.name for node in client.nodes() if node.name in named and node.healthy}
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(first_of, self.errands))
        if failed := sound.intersection(name for name, answer in answers.items() if answer.failure):
            # A prolog may refuse a job that the controller does not know, and then slurmd drains its node.
            hit = (node for node in client.nodes() if node.name in failed)
            client.resume(node for node in hit if node.reason.startswith("Prolog error"))
        return answers

    def _launch(self, errand: Errand, context: Context) -> Answer:
        request = dumps([errand, replace(context, locked=(), disturbed=False), self.epilogs, self.user])
        given = f"{self.code}\n{request}"
        told = f"--export=SLURM_JOB_UID=0,SLURM_JOB_ID={UNALLOCATED_IDS[0]}"
        argv = ["srun", "--no-allocate", f"--nodelist={errand.node}", "--mpi=none", "--chdir=/", told]
        argv += ["/bin/sh", "-c", _PYTHON, sys.executable, _BOOT, hashlib.sha256(given.encode()).hexdigest()]
        done = attempt(argv, stdin=given, timeout=5 * context.timeout)
        if said := re.search(f"(?m)^{_MARK}(.*)$", done.stdout):
            answer: Answer = loads(said[1])
            return answer
        return Answer(failure=Failure(last_words(done), unreachable=True))


def serve(request: bytes) -> None:
    """On the node."""
    from .serving import answer

    errand, context, epilogs, user = loads(request)
    os.umask(0o022)
    with open(f"/proc/{os.getppid()}/cmdline", encoding="utf-8", errors="replace") as parent:
        own = re.search(r"\[(\d+)\.", parent.read())
    print(f"\n{_MARK}{dumps(answer(errand.step, context))}", flush=True)
    if epilogs and own:
        try_scripts(
            {"Epilog": epilogs}, Job(int(own[1]), account(user), errand.node, {}), {}, context.timeout
        )
