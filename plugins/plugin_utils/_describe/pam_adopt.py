"""pam_slurm_adopt: SSH to a node only for those with a job there, and for whoever must never be shut out."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._config.writer import RenderError, text_value
from ...module_utils._deploy.files import File
from .cluster import COMPUTE, CONTROLLER, DATABASE, LOGIN, Cluster
from .model import Model
from .variable import Variable

VARIABLES = (
    Variable(
        "slurm_pam_adopt",
        "cluster",
        "bool",
        False,
        "Refuse SSH to a compute-only host without a job there, and put the session into that job.",
    ),
    Variable(
        "slurm_pam_admins",
        "cluster",
        "list",
        [],
        "Users, and groups as `@name`, who may always log in. So may root, the groups sudo, wheel and admin, "
        "and each account that Ansible has connected as.",
    ),
)

_MARK = "# slurmwright:"
_BLOCK = re.compile(rf"^{_MARK} begin\n.*?^{_MARK} end\n", re.MULTILINE | re.DOTALL)
_CONNECTED = re.compile(rf"^{_MARK} Ansible connects as (.*)$", re.MULTILINE)
_SESSION = re.compile(r"^@include\s+common-session[ \t]*$", re.MULTILINE)
_SYSTEMD = re.compile(r"^(-?session\s+(?:\[[^\]]*\]|\S+)\s+)pam_systemd\.so.*$", re.MULTILINE)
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
        survey = model.cluster.hosts[name].survey
        with model.faults.caught(name):
            if "pam" in survey:
                pam = survey["pam"]
                text = with_adoption(
                    pam.get("sshd", ""), pam.get("common-session", ""), admins, survey["connecting"]
                )
                alike.setdefault(text, []).append(name)
    for text, names in alike.items():
        model.add_file("/etc/pam.d/sshd", File(text.encode()), names)


def with_adoption(sshd: str, common_session: str, admins: Iterable[str], connecting: Iterable[str]) -> str:
    """The host's own file with our lines in it. Those of an earlier run are replaced."""
    connected = sorted({*connecting, *(name for names in _CONNECTED.findall(sshd) for name in names.split())})
    own = _BLOCK.sub("", sshd).replace(f"{_MARK} was ", "")
    if not re.search(r"^(@include|-?account)\s", own, re.MULTILINE) or "pam_slurm" in re.sub("#.*", "", own):
        message = "/etc/pam.d/sshd is missing, or has a Slurm module in it already."
        raise RenderError("slurm_pam_adopt", message, "Restore the package's file first.")
    allowed = dict.fromkeys(["@sudo", "@wheel", "@admin", *admins, *connected])
    if odd := [name for name in allowed if not _NAME.fullmatch(name)]:
        raise RenderError("slurm_pam_admins", f"PAM could not read the name {odd[0]!r}.", "Use a plain one.")
    tests = [
        "uid eq 0",
        *(f"user ingroup {name[1:]}" if name[0] == "@" else f"user = {name}" for name in allowed),
    ]
    account = [
        f"{_MARK} Ansible connects as {' '.join(connected) or 'root'}",
        # These come first and end the stack, so neither Slurm nor a missing module has a say for them.
        *(f"account sufficient pam_succeed_if.so quiet {test}" for test in tests if test != "user = root"),
        "account required pam_slurm_adopt.so",
    ]
    # pam_systemd would move the session out of the job. A line stays in its place, as others jump over it.
    session = [
        line for line in _SYSTEMD.sub(r"\1pam_permit.so", common_session).splitlines() if line[:1].strip("#")
    ]
    if session:
        own = _SESSION.sub(lambda match: f"{_block(session)}{_MARK} was {match[0]}", own)
    return f"{own.rstrip()}\n{_block(account)}"


def _block(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in (f"{_MARK} begin", *lines, f"{_MARK} end"))
