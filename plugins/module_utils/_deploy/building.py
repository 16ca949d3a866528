"""Building Slurm from its source into an archive, and unpacking such an archive into the prefix."""

from __future__ import annotations

import os
import pwd
import re
import secrets
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._host.commands import run as attempt
from .._host.installation import current as here
from .._host.shell import HostError, run
from .._host.sizes import digest_of
from .._host.surroundings import BuildRecord
from .._store.files import File, replace_file
from .._store.formats import Format
from .._store.store import STORE_DIR

TRANSIT = f"{STORE_DIR}/transit"
"""Where a run leaves a tarball or an archive, and fetches one from."""
TARBALL, ARCHIVE = f"{TRANSIT}/source", f"{TRANSIT}/build.tar.gz"
FORMAT = Format("Remove it, and slurm_source_tarball with it")
_LOG = f"{STORE_DIR}/build.log"
_RECORD = ".slurmwright-build.json"
_OWNERS = {
    "apt": ["dpkg-query", "--search"],
    "dnf": ["rpm", "--query", "--queryformat", "%{NAME}: owns it\n", "--file"],
}


class Archive(NamedTuple):
    digest: str
    packages: Sequence[str]
    """Those whose libraries the build loads."""


def build(options: Sequence[str], jobs: int | None, manager: str | None) -> Archive:
    """Compile as the account nobody, in a folder that goes afterwards. The prefix is not touched."""
    with tempfile.TemporaryDirectory(prefix="slurmwright-", dir="/var/tmp") as name, open(_LOG, "wb") as log:
        work, nobody = Path(name), pwd.getpwnam("nobody")
        shutil.move(TARBALL, work / "tarball")
        for place in (work / "tarball", work):
            os.chown(place, nobody.pw_uid, nobody.pw_gid)

        def do(folder: Path, *argv: str) -> None:
            done = subprocess.run(
                argv,
                cwd=folder,
                env={"PATH": "/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C", "HOME": name},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=nobody.pw_uid,
                group=nobody.pw_gid,
                extra_groups=[],
                check=False,
            )
            if done.returncode:
                raise HostError(
                    f"`{argv[0]}` failed: {cause(Path(_LOG).read_text(errors='replace'))} (see {_LOG})"
                )

        do(work, "tar", "--extract", "--file=tarball")
        top = next((each.parent for each in work.glob("*/configure")), None)
        if not top or not (top / "src/slurmctld").is_dir():
            raise HostError("the tarball holds no folder with Slurm's source and its `configure`")
        parallel = f"--jobs={jobs or len(os.sched_getaffinity(0))}"
        do(top, "./configure", *options, *_pmix_option(options))
        do(top, "make", parallel)
        do(top, "make", parallel, "install", f"DESTDIR={work}/staged")
        tree = work / "staged" / here.prefix.lstrip("/")
        with tarfile.open(ARCHIVE, "w:gz", compresslevel=6) as archive:
            archive.add(tree, ".", filter=lambda each: None if each.name.endswith((".a", ".la")) else each)
        packages = owners(_libraries(tree), manager) if manager else []
        return Archive(digest_of(Path(ARCHIVE)), packages)


def _pmix_option(given: Sequence[str]) -> list[str]:
    """Debian keeps PMIx in a folder where `configure` does not look."""
    folder = attempt(["pkg-config", "--variable=prefix", "pmix"]).stdout.strip()
    return [f"--with-pmix={folder}"] if folder and not any("-pmix" in each for each in given) else []


def cause(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines[-400:] if re.search(r"\berror: |undefined reference|^tar: ", line)]
    return " | ".join(errors[:2] or lines[-2:])[:500]


def _libraries(tree: Path) -> Iterator[str]:
    """The paths of the system's libraries that the build loads."""
    places = [str(each) for pattern in ("*bin/*", "lib*/**/*.so") for each in tree.glob(pattern)]
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", attempt(["readelf", "--dynamic", *places]).stdout))
    if any(tree.glob("lib*/**/mpi_pmix*.so")):
        needed.add("libpmix.so.2")  # The plugin opens it by name.
    needed -= {each.name for each in tree.glob("lib*/**/*.so*")}
    known = re.findall(r"^\s*(\S+) \(.*\) => (\S+)$", run(["ldconfig", "--print-cache"]), re.MULTILINE)
    for name, path in dict(reversed(known)).items():
        if name in needed:
            # Packages list a file under /lib or /usr/lib, which are one folder.
            yield from {os.path.realpath(path), os.path.realpath(path).removeprefix("/usr")}


def owners(paths: Iterable[str], manager: str) -> Sequence[str]:
    listed = attempt([*_OWNERS[manager], *paths], timeout=300).stdout
    return sorted(set(re.findall(r"^([\w.+-]+)(?::\w+)?: ", listed, re.MULTILINE)))


def record_in(prefix: Path) -> BuildRecord | None:
    return BuildRecord(**FORMAT.read(prefix / _RECORD)) if (prefix / _RECORD).exists() else None


def unpack(archive: Path, prefix: Path, wanted: Archive, source: str) -> None:
    """Each file arrives by a rename, so hosts that share the prefix may all do this at once."""
    if digest_of(archive) != wanted.digest:
        raise HostError("the build in slurm_build_cache is damaged. Remove it there, to build again")

    def note(complete: bool) -> None:
        record = FORMAT.dump(BuildRecord(source, wanted.packages, complete)._asdict())
        replace_file(prefix / _RECORD, File(record, 0o644, str(os.geteuid())))

    if not ((record := record_in(prefix)) and record.complete):
        note(False)
        with tarfile.open(archive) as members:
            for member in members:
                _extract(members, member, prefix)
        attempt(["restorecon", "-R", str(prefix)], timeout=300)  # For SELinux, where there is one.
        note(True)
    archive.unlink()


def _extract(members: tarfile.TarFile, member: tarfile.TarInfo, prefix: Path) -> None:
    place = prefix / member.name
    if member.name.startswith("/") or ".." in member.name.split("/"):
        raise HostError(f"the build holds {member.name}, which is outside the prefix")
    if member.isdir():
        place.mkdir(exist_ok=True)
        return
    partial = place.with_name(f".{secrets.token_hex(8)}")
    if member.issym():
        partial.symlink_to(member.linkname)
    elif stream := members.extractfile(member):
        with partial.open("wb") as copy:
            copy.write(stream.read())
            copy.flush()
            os.fsync(copy.fileno())
        partial.chmod(member.mode & 0o755)
    partial.replace(place)
