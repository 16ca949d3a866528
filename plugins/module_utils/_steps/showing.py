"""Reading the files of a host that are to be shown in a diff."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._host.installation import current as here
from .._store.files import read_files
from .step import Context, Step

_LARGEST = 16 * 2**20


@dataclass(frozen=True)
class ReadFiles(Step["dict[str, str]"]):
    title, doing, reads_only, secret = "Read the files that differ", "reading files", True, True

    paths: Sequence[str]

    def run(self, context: Context) -> dict[str, str]:
        files = read_files(here.root, self.paths).items()
        return {path: file.content[:_LARGEST].decode(errors="replace") for path, file in files}
