"""The files beside slurm.conf: as variables where those can say the same, and otherwise as they are."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...module_utils._config import keys
from ...module_utils._config.document import Document, include_names, load
from ...module_utils._config.folder import CONFIG_FILES, OTHER_FILES
from ...module_utils._config.hostlist import HostlistError, expand, fold
from ...module_utils._config.plugin_files import INCLUDE, named_programs
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import at_most
from ...module_utils._rules.secrets import quote
from .._describe.gres import read_line
from .._describe.site_files import is_plain_name
from .secrets import without_secrets
from .settings import global_keys, record_keys
from .site import FILE_LEFT, NOT_CARRIED, Data, Site

_NOT_WORTH_A_WORD = re.compile(r"(.*/)?\..*|.*(~|\.(bak|old|orig|example|rpmnew|rpmsave|dpkg-\w+|sw[op]))")
_PATH = re.compile(r"/[\w./*-]+")
_LARGEST = 1 << 20
_MOST_FILES = 1000


def document_of(site: Site, name: str) -> Document:
    document = load({name: "", **site.files}, name)
    report_unread(site, document)
    return document


def report_unread(site: Site, document: Document) -> None:
    for statement in document.unread():
        message = "Slurm cannot read this line to its end."
        fix = "Correct it. `slurmwright check` names the cause."
        plain = NOT_CARRIED.finding(message, fix, file=statement.file, line=statement.line, severity="error")
        cause = next(reversed(site.faults_at(statement)), plain)
        said = f"{cause.message} Part of the line may be left out."
        site.report(replace(cause, message=said, fix=f"{cause.fix} Then import again."))


def cgroup_conf(site: Site) -> Data:
    return global_keys(site, document_of(site, "cgroup.conf"))


def gres_lines(site: Site, hosted: Collection[str]) -> tuple[dict[str, list[Data]], list[Data]]:
    """The lines of each node that has a host, and all other lines. Equal lines are one object."""
    document = document_of(site, "gres.conf")
    by_node: dict[str, list[Data]] = {}
    others = [detect] if (detect := global_keys(site, document)) else []
    known: dict[object, Data] = {}
    for record in document.records:
        head = {"Name": record.head} if record.kind == "Name" else {}
        line = record_keys(site, "gres.conf", "NodeName", {**head, **record.pairs, **head})
        line = known.setdefault(frozenset(line.items()), line)
        try:
            read_line(line, "", site.lenient)
            names = [] if head else list(dict.fromkeys(expand(record.name)))
        except (RenderError, HostlistError):
            site.lose(
                record,
                "This line is left out: it lacks its Name or its nodes.",
                "Correct it, and import again.",
            )
            continue
        for name in filter(hosted.__contains__, names):
            by_node.setdefault(name, []).append(line)
        if head:
            others.append(line)
        elif elsewhere := [name for name in names if name not in hosted]:
            others.append({"NodeName": fold(elsewhere), **line})
    return by_node, others


def whole_files(site: Site, described: Collection[str]) -> Data:
    """slurm_files: Slurm's own files but the `described` ones, and the scripts that slurm.conf names."""
    files = site.files
    done = {each for name in described for each in _with_includes(site, name)}
    needed = {each for name in CONFIG_FILES if name in files for each in _with_includes(site, name)} - done
    listed = list(islice(_listing(files.root), _MOST_FILES))
    named = _existing(site, _in_folder(site, named_programs(site.conf.document)))
    done.add(os.path.basename(files.paths["slurm.conf"]))  # It may have been given under another name.
    wanted = sorted({*needed, *named, *set(OTHER_FILES).intersection(listed)} - done)
    outcomes: dict[str, tuple[str | None, str]] = {}
    for name in wanted:  # It grows: a prolog would drain a new node that lacks the scripts that it calls.
        if name not in outcomes:
            outcomes[name] = _carried(site, name, files.paths.get(name, os.path.join(files.root, name)))
            content = outcomes[name][0] or ""
            called = _in_folder(site, _PATH.findall(content))
            near = _existing(site, [*called, *(f"{each}/*" for each in called)])
            wanted += [each for each in near if _is_script(os.path.join(files.root, each))]
            if name.endswith(".conf"):  # As plugstack.conf includes a folder's files.
                wanted += _existing(site, _in_folder(site, INCLUDE.findall(content)))
    found: Data = {}
    left: dict[str, list[str]] = {}
    for name in sorted({*outcomes, *listed} - done):
        unnamed = "it is a key" if name.endswith((".key", ".jwks")) else "nothing that is imported names it"
        text, reason = outcomes.get(name, (None, unnamed))
        if name.endswith("/") and _all_carried(site, name, outcomes):
            continue
        if text is not None:
            found[name] = text
        elif name in outcomes or not _NOT_WORTH_A_WORD.fullmatch(name):
            left.setdefault(reason, []).append(name)
    for reason, names in left.items():
        message = f"Left where it is, as {reason}: {at_most(20, map(quote, names))}."
        fix = "If new hosts need it, give it to them, as slurm_files can."
        if reason == "it is a key":
            fix = "`install` takes the cluster's own key from the controller. Keep any other in a vault."
        site.report(FILE_LEFT.finding(message, fix))
    return found


def _all_carried(site: Site, folder: str, carried: Collection[str]) -> bool:
    return all(folder + entry.name in carried for entry in _entries(os.path.join(site.files.root, folder)))


def _with_includes(site: Site, name: str) -> Sequence[str]:
    if name == "slurm.conf":
        return site.conf.document.files
    return load(site.files, name).files if name in keys.FILES and name in site.files else [name]


def _in_folder(site: Site, paths: Iterable[str]) -> list[str]:
    """The names in the folder that these paths may mean. It may be a copy from anywhere."""
    home = (os.path.abspath(site.files.root), "/etc/slurm", "/etc/slurm-llnl")
    return [
        tail
        for path in dict.fromkeys(paths)
        for tail in include_names(path)
        if not tail.startswith("/") and (tail == path or _is_config_dir(path[: -len(tail) - 1], home))
    ]


def _existing(site: Site, patterns: Iterable[str]) -> list[str]:
    root = site.files.root or "."
    matches = (name for pattern in patterns for name in glob.iglob(pattern, root_dir=root))
    return [name for name in islice(matches, _MOST_FILES) if os.path.isfile(os.path.join(root, name))]


def _is_script(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(2) == b"#!"
    return False


def _is_config_dir(folder: str, usual: Sequence[str]) -> bool:
    return folder in usual or folder.endswith(("/etc", "/etc/slurm"))


def _listing(root: str) -> Iterator[str]:
    """Two levels deep, as the folder may be someone's home. A folder below that stands for its content."""
    for entry in _entries(root or "."):
        if not entry.is_dir():
            yield entry.name
        elif not entry.name.startswith("."):
            yield from (f"{entry.name}/{each.name}{'/' * each.is_dir()}" for each in _entries(entry.path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _carried(site: Site, name: str, path: str) -> tuple[str | None, str]:
    """A file's text, or why the inventory can't have it."""
    try:
        status = os.stat(path)
        if not is_plain_name(name):
            return None, "slurm_files cannot have this name"
        if not stat.S_ISREG(status.st_mode) or (status.st_size > _LARGEST and name not in site.files):
            return None, "it is no file of up to 1 MiB"
        if not status.st_mode & stat.S_IROTH and name not in site.files:
            return None, "slurm_files would let every user read it"
        with open(path, encoding="utf-8", newline="") as file:
            text = file.read()
    except OSError:
        return None, "it cannot be read"
    except ValueError:
        return None, "it is not UTF-8 text"
    if "\0" in text or (
        status.st_mode & stat.S_IXUSR
        and not text.startswith("#!")
        and name not in OTHER_FILES
        and name not in site.files
    ):
        return None, "it is a program that does not start with #!"
    return without_secrets(site, name, text), "it seems to hold a secret"
