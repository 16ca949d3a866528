"""The direct campaign: workers side by side, each with real daemons in namespaces of its own."""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue

from lab import images

from .cases import Case, case
from .image import installed_image
from .outcome import Outcome

_ISOLATION = ("--mount", "--net", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc")


def run_cases(
    suite: str, seed: int, numbers: Sequence[int], workers: int
) -> Iterator[tuple[int, Case, Outcome]]:
    """Yield each case with its outcome, in order."""
    image, idle = installed_image(suite), SimpleQueue()

    def run_case(number: int) -> tuple[int, Case, Outcome]:
        drawn, worker = case(seed, number, images.RELEASES[suite]), idle.get()
        try:
            pickle.dump(drawn, worker.stdin)
            worker.stdin.flush()
            return number, drawn, pickle.load(worker.stdout)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        bytecode = stack.enter_context(tempfile.TemporaryDirectory())
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        for _ in range(min(workers, len(numbers))):
            worker = _start(image, bytecode)
            stack.callback(_end, worker)
            idle.put(worker)
        yield from pool.map(run_case, numbers)


def _start(image: Path, bytecode: str) -> subprocess.Popen[bytes]:
    command = ["unshare", *_ISOLATION, sys.executable, "-m", "tests.campaign.root", image, bytecode]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _end(worker: subprocess.Popen[bytes]) -> None:
    """End a worker. Its namespaces, and all that is in them, end with it."""
    with suppress(subprocess.TimeoutExpired, BrokenPipeError):
        worker.stdin.close()
        worker.wait(timeout=2)
    worker.kill()
    worker.wait()
