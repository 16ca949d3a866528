"""What a large file holds, and whether there is room for one."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from pathlib import Path


def digest_of(place: Path, algorithm: str = "sha256") -> str:
    digest = hashlib.new(algorithm)
    with place.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def room(place: Path) -> int:
    """The free bytes where a file or folder is, or would be."""
    return shutil.disk_usage(next(each for each in (place, *place.parents) if os.path.exists(each))).free


def free_memory() -> int:
    """The bytes that a new process can have without taking any from others."""
    return int(re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[0]) * 1024
