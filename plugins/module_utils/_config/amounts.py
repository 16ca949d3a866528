"""Amounts of memory as people type them."""

from __future__ import annotations

import math
import re
from fractions import Fraction

_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)\s*(?:([MGT])(?:I?B)?)?", re.IGNORECASE | re.ASCII)
_MIB_PER_UNIT = {"M": 1, "G": 1024, "T": 1024**2}


def parse_mib(value: object) -> int:
    """Read 64000, "64000" or "62G". As in Slurm, units are powers of 1024."""
    match = _AMOUNT.fullmatch(str(value).strip())
    if not match:
        raise ValueError(
            f"{value!r} is not an amount of memory. Write MiB as a whole number (64000), "
            'or add one of the units M, G and T ("62G").'
        )
    number, unit = Fraction(match[1]) if "." in match[1] else int(match[1]), match[2]
    if not unit and number.denominator != 1:
        raise ValueError(f'{value!r} is not a whole number of MiB. If you mean GiB, write "{match[1]}G".')
    return math.floor(number * _MIB_PER_UNIT[(unit or "M").upper()])
