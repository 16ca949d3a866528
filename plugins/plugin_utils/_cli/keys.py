"""`slurmwright keys`."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._config import keys, releases
from ...module_utils._config.keys import GLOBAL, Key, Kind, Standing
from ...module_utils._config.releases import Release
from ...module_utils._rules import vocabulary
from .common import FAILED, UsageError, add_version_argument, choose_version, counted
from .manual import entries, read_page

_READ = (Standing.OK, Standing.DEFUNCT)
_NO_KEY = "NoSuchKey"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="with slurm.conf.5 in it; by default the installed Slurm"
    )
    add_version_argument(parser)


def run(args: argparse.Namespace) -> int:
    scontrol = None if args.folder else shutil.which("scontrol")
    if not args.folder and not scontrol:
        raise UsageError(
            "No Slurm is installed here. Name a folder with its manual pages, such as doc/man/man5."
        )
    folder = Path(args.folder or Path(scontrol or "").resolve().parent.parent / "share/man/man5")
    try:
        pages = {file: page for file in keys.ALL_FILES if (page := read_page(folder, file))}
    except (OSError, EOFError) as error:
        raise UsageError(f"Cannot read the pages in {folder}: {error}.") from None
    if not pages and not scontrol:
        raise UsageError(
            f"{folder} holds no slurm.conf.5, nor another of Slurm's pages. Name its man5 folder."
        )
    version = choose_version(args.slurm_version)
    release = releases.resolve(version.text)[0]
    differences = [each for file, page in pages.items() for each in _against_manual(file, page, release)]
    differences += _against_parser(scontrol, release) if scontrol else ()
    sources = f"{counted(len(pages), 'manual page')}{' and the installed parser' if scontrol else ''}"
    print(
        "\n".join(
            (
                *differences,
                f"{counted(len(differences), 'difference').capitalize()} in {sources}, for {version}.",
            )
        )
    )
    return FAILED if differences else 0


def _against_manual(file: str, page: str, release: Release) -> Iterator[str]:
    for name, words in entries(file, page).items():
        homes = [key for key in keys.homes(name) if key.file == file]
        if not any(key.standing(release) is not Standing.UNKNOWN for key in homes):
            yield f"{file}: the manual has {name}, and the table does not."
        elif known := {word.lower() for key in homes for word in vocabulary.current(_words(key), release)}:
            for word in dict.fromkeys(each.rstrip("=") for each in words):
                if word.rpartition("/")[2].lower() not in known:
                    yield f"{file}: the manual has {word} under {name}, and the table does not."


def _words(key: Key) -> str:
    if key.name in vocabulary.PLUGINS:
        return vocabulary.PLUGINS[key.name].names
    return (
        vocabulary.STRICT_LISTS.get(key.name) or vocabulary.ONE_OF.get(key.name) or vocabulary.lax_words(key)
    )


def _against_parser(scontrol: str, release: Release) -> Iterator[str]:
    """Commands parse slurm.conf as the daemons do, and name each key that they don't know."""
    for record in (GLOBAL, "NodeName", "PartitionName"):
        section = keys.section("slurm.conf", record).values()
        asked = [
            key
            for key in section
            if key.kind is not Kind.RECORD and key.standing(release) is not Standing.FATAL
        ]
        start = "" if record == GLOBAL else f"{record}=x "
        unknown = _unknown_keys(
            scontrol, [f"{start}{name}=1" for name in (*(key.name for key in asked), _NO_KEY)]
        )
        for key in asked:
            if (key.name in unknown) == (key.standing(release) in _READ):
                has, lacks = ("the table", "Slurm") if key.name in unknown else ("Slurm", "the table")
                yield f"slurm.conf: {has} has {start}{key.name}, and {lacks} does not.".replace("=x", "'s")


def _unknown_keys(scontrol: str, lines: list[str]) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "slurm.conf")
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        environment = {**os.environ, "SLURM_CONF": str(path)}
        command = [scontrol, "show", "hostnames", "x"]
        said = subprocess.run(command, env=environment, capture_output=True, text=True, check=False).stderr
    unknown = set(re.findall(r"unrecognized key: (\w+)", said))
    if _NO_KEY not in unknown:
        raise UsageError(f"{scontrol} did not read all keys. Name a folder with its manual pages instead.")
    return unknown
