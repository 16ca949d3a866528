"""pam_slurm_adopt: SSH to a node only for those with a job there, and for whoever must never be shut out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from ...module_utils._config.writer import RenderError, text_value
from ...module_utils._host.pam import MARK, SSHD, without_ours
from .cluster import COMPUTE, CONTROLLER, DATABASE, LOGIN, Cluster
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable("slurm_pam_adopt", "cluster", "bool", False).means(
        "Refuse SSH to a compute-only host without a job there, and put the session into that job."
    ),
    Variable("slurm_pam_admins", "cluster", "list", []).means(
        "Users, and groups as `@name`, who may always log in. So may root, the groups sudo, wheel and admin, "
        "and each account that Ansible has connected as."
    ),
)

_CONNECTED = re.compile(rf"^{MARK} Ansible connects as (.*)$", re.MULTILINE)
_ACCOUNT = re.compile(r"^[ \t]*(@include|-?account)\s", re.MULTILINE | re.IGNORECASE)
_SESSION = re.compile(r"\s*-?session\s", re.IGNORECASE)
_INCLUDE = re.compile(r"\s*(?:(@include)|-?session\s+(?:include|substack))\s+(\S+)")
_SYSTEMD = re.compile(r"^(\s*-?session\s+(?:\[[^\]]*\]|\S+)\s+)\S*pam_systemd\.so.*")
_DEEPEST = 8
_NAME = re.compile(r"@?[\w.][\w.@$-]*")


def guarded(cluster: Cluster) -> frozenset[str]:
    """Hosts with another role too are ones that people log in to without a job."""
    others = (host for role in (CONTROLLER, LOGIN, DATABASE) for host in cluster.role(role))
    return frozenset(cluster.role(COMPUTE) if cluster.variables["slurm_pam_adopt"] else ()).difference(others)


def contribute(model: Model) -> None:
    hosts = guarded(model.cluster)
    if not hosts:
        return
    model.need("PrologFlags", "Contain", "slurm_pam_adopt")
    admins = [text_value(each, "slurm_pam_admins") for each in model.cluster.variables["slurm_pam_admins"]]
    alike: dict[str, list[str]] = {}
    for name in sorted(hosts):
        with model.faults.caught(name):
            if pam := model.cluster.hosts[name].survey.pam:
                text = with_adoption(pam.files, admins, pam.connecting)
                alike.setdefault(text, []).append(name)
    for text, names in alike.items():
        model.add_file(SSHD, text, names)


def with_adoption(files: Mapping[str, str], admins: Iterable[str], connecting: Iterable[str]) -> str:
    """The host's own sshd file with our lines in it. Those of an earlier run are replaced."""
    sshd = files.get("sshd", "")
    connected = sorted({*connecting, *(name for names in _CONNECTED.findall(sshd) for name in names.split())})
    own = without_ours(sshd)
    if not _ACCOUNT.search(own) or "pam_slurm" in re.sub("#.*", "", own):
        message = "/etc/pam.d/sshd is missing, or has a Slurm module in it already."
        raise RenderError("slurm_pam_adopt", message, "Restore the package's file first.")
    allowed = dict.fromkeys(["@sudo", "@wheel", "@admin", *admins, *connected])
    if odd := [name for name in allowed if not _NAME.fullmatch(name)]:
        raise RenderError("slurm_pam_admins", f"PAM could not read the name {odd[0]!r}.", "Use a plain one.")
    tests = [
        "uid eq 0",
        *(f"user ingroup {name[1:]}" if name[0] == "@" else f"user = {name}" for name in allowed),
    ]
    tests = [test for test in tests if test != "user = root"]
    account = [
        f"{MARK} Ansible connects as {' '.join(connected) or 'root'}",
        # Each jumps over Slurm's module, so that has no say for them, even if it is missing.
        *(
            f"account [success={len(tests) - number} default=ignore] pam_succeed_if.so quiet {test}"
            for number, test in enumerate(tests)
        ),
        "account required pam_slurm_adopt.so",
    ]
    # Before the host's own lines, since one such as `sufficient pam_localuser.so` ends the stack.
    lines = own.splitlines()
    first = next(number for number, line in enumerate(lines) if _ACCOUNT.match(line))
    texts = [_session_line(line, files) for line in lines]
    return "".join([*texts[:first], _block(account), *texts[first:]])


def _session_line(line: str, files: Mapping[str, str]) -> str:
    """pam_systemd would move the session out of the job, and other services share the files that name it."""
    replacement = _without_systemd(line, files, _DEEPEST)
    return f"{line}\n" if replacement == [line] else f"{_block(replacement)}{MARK} was {line}\n"


def _without_systemd(line: str, files: Mapping[str, str], depth: int) -> list[str]:
    """A line stays in its place, as others jump over it. An include that leads to it is written out."""
    include = _INCLUDE.match(line)
    if not include or not depth:
        return [_SYSTEMD.sub(r"\1pam_permit.so", line)]
    lines = [
        each
        for each in files.get(include[2], "").replace("\\\n", " ").splitlines()
        if each.strip()[:1].strip("#") and (include[1] or _SESSION.match(each) or _INCLUDE.match(each))
    ]
    if not include[1]:
        lines = [each.replace("@include", "session include", 1) for each in lines]
    written = [new for each in lines for new in _without_systemd(each, files, depth - 1)]
    # Debian adds it to common-session whenever its package is installed, which may be after this run.
    return written if written != lines or (written and include[2] == "common-session") else [line]


def _block(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in (f"{MARK} begin", *lines, f"{MARK} end"))
