"""A host's memory, and how much of it to promise to jobs. All amounts are MiB, Slurm's unit."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from pathlib import Path

from .._config.amounts import parse_mib

_PERCENT = re.compile(r"(\d{1,3}(?:\.\d{1,9})?)\s*%", re.ASCII)

_DEFAULT_RESERVE_SHARE = Fraction(5, 100)
_DEFAULT_RESERVE_LIMIT = 8192
_COARSEST_STEP = 1024


def usable_mb(total_mb: int, reserve: int | str | None = None) -> int:
    """What is left for jobs after `reserve`: MiB, "2G" or "5%", taken off exactly.

    The default keeps back 5%, at most 8 GiB, and rounds down by under 1% more. Like machines,
    and one machine under two kernels, differ by a few MiB, and so mostly get the same value.
    """
    if reserve is None:
        left = total_mb - min(math.ceil(total_mb * _DEFAULT_RESERVE_SHARE), _DEFAULT_RESERVE_LIMIT)
        step = min(1 << max(left.bit_length() - 8, 0), _COARSEST_STEP)
        return max(left - left % step, 1)
    left = total_mb - _reserved_mb(total_mb, reserve)
    if left < 1:
        raise ValueError(
            f"A memory reserve of {reserve} leaves nothing of {total_mb} MiB. Lower the reserve."
        )
    return left


def _reserved_mb(total_mb: int, reserve: int | str) -> int:
    if percent := _PERCENT.fullmatch(str(reserve).strip()):
        return math.ceil(total_mb * Fraction(percent[1]) / 100)
    try:
        return parse_mib(reserve)
    except ValueError as error:
        raise ValueError(f'The memory reserve {error} A share such as "5%" works too.') from None


def memory_facts(reserve: int | str | None = None, root: Path = Path("/")) -> dict[str, int]:
    match = re.search(
        r"^MemTotal:\s*(\d+) kB", (root / "proc/meminfo").read_text(encoding="ascii"), re.MULTILINE
    )
    if not match:
        raise ValueError("/proc/meminfo has no MemTotal line. Declare RealMemory in slurm_node.")
    total = int(match[1]) // 1024  # slurmd rounds down too.
    return {"total_mb": total, "usable_mb": usable_mb(total, reserve)}
