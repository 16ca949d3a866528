"""Running sacctmgr, and reading the whole database with a fixed number of calls."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .._config import slurm_conf
from .._config.folder import read_folder
from .._host.commands import Result
from .._host.shell import HostError, attempt, run
from . import fields
from .records import Found, QueuedJob, Settings, Subject

_PATIENCE = 3600


class Sacctmgr:
    """The client, pointed at one slurm.conf, or at the host's own."""

    def __init__(self, conf: str | None = None) -> None:
        self._env = {"SLURM_CONF": conf} if conf else {}

    def __call__(self, *arguments: str, timeout: float = 600) -> str:
        return run(["sacctmgr", *arguments], env=self._env, timeout=timeout)

    def attempt(self, *arguments: str, stdin: str = "") -> Result:
        """Make a change without being asked to confirm it."""
        return attempt(["sacctmgr", "--immediate", *arguments], env=self._env, stdin=stdin, timeout=_PATIENCE)

    def answers(self) -> bool:
        try:
            self("show", "tres", timeout=30)
        except HostError:
            return False
        return True

    def config(self) -> dict[str, str]:
        return dict(re.findall(r"^(\w+) += (.*)$", self("show", "config", timeout=60), re.MULTILINE))

    def own_conf(self) -> slurm_conf.SlurmConf | None:
        """None on a host whose commands fetch it each time."""
        try:
            folder = read_folder(self.config().get("SLURM_CONF", ""))
        except OSError:
            return None
        return slurm_conf.read(folder) if "slurm.conf" in folder else None

    def registered(self) -> list[str]:
        """The clusters whose controllers slurmdbd knows to run."""
        return [name for name, address in self.rows("cluster", ("Cluster", "ControlHost"), 30) if address]

    def jobs(self, cluster: str) -> list[QueuedJob]:
        """None if its controller cannot be asked from here."""
        argv = ["squeue", f"--clusters={cluster}", "--local", "--all", "--noheader", "--format=%A|%a|%u|%P"]
        rows = (line.split("|") for line in attempt(argv, env=self._env, timeout=60).stdout.split("\n"))
        return [QueuedJob(row[0], cluster, *row[1:]) for row in rows if len(row) == 4]

    def rows(self, query: str, columns: Sequence[str], timeout: float = 600) -> list[list[str]]:
        wanted = ("show", *query.split(), f"format={','.join(columns)}")
        text = self("--parsable2", "--noheader", *wanted, timeout=timeout)
        rows = (line.split("|", len(columns) - 1) for line in text.split("\n"))
        return [row for row in rows if len(row) == len(columns)]

    def read(self) -> Found:
        config = self.config()
        if "SLURMDBD_VERSION" not in config:
            raise HostError("slurmdbd does not answer")
        with ThreadPoolExecutor(4) as pool:
            rows = dict(zip(_QUERIES, pool.map(lambda each: self.rows(*each), _QUERIES.values())))
        return Found(
            dict(_records(rows)),
            [f"{kind}/{name}".removesuffix("/").lower() for kind, name in rows["tres"]],
            config["SLURMDBD_VERSION"],
            "preservecaseuser" in config.get("Parameters", "").lower(),
        )


_REGISTRATION = ("ControlHost", "ControlPort", "RPC")
_QUERIES: dict[str, tuple[str, Sequence[str]]] = {
    "tres": ("tres", ("Type", "Name")),
    "federation": ("federation", ("Federation",)),
    "cluster": ("cluster withfed", ("Cluster", *fields.CLUSTER, *_REGISTRATION)),
    "qos": ("qos", ("Name", *fields.QOS)),
    "account": ("account withcoord", ("Account", *fields.ACCOUNT)),
    "user": ("user", ("User", *fields.USER)),
    "member": ("association onlydefaults", ("User", "Cluster", "Account")),
    # Without woplimits, a limit that is only inherited would look like the association's own. Without
    # withrawqoslevel, a QOS that was added to the inherited ones would look like the only one.
    "association": (
        "association woplimits withrawqoslevel",
        ("Account", "Cluster", "User", "Partition", "ParentName", *fields.ASSOCIATION),
    ),
}


def _records(rows: Mapping[str, list[list[str]]]) -> Iterator[tuple[Subject, Settings]]:
    for (name,) in rows["federation"]:
        yield Subject("federation", name), {}
    for name, *rest in rows["cluster"]:
        registered = {key: text for key, text in zip(_REGISTRATION, rest[-3:]) if text not in ("", "0")}
        settings = _settings(fields.CLUSTER, ["" if text == "NA" else text for text in rest])
        yield Subject("cluster", name), {**settings, **registered}
    for kind in ("qos", "account", "user"):
        for name, *rest in rows[kind]:
            yield Subject(kind, name), _settings(fields.BY_KIND[kind], rest)
    defaults = {(user, cluster): account for user, cluster, account in rows["member"]}
    for account, cluster, user, partition, parent, *rest in rows["association"]:
        place = {"Parent": parent} if parent and not user else {}
        subject = Subject("association", account, cluster, user, partition.lower())
        yield subject, {**place, **_settings(fields.ASSOCIATION, rest)}
        if user:
            yield Subject("member", user, cluster), {"DefaultAccount": defaults.get((user, cluster), "")}


def _settings(table: Mapping[str, fields.Field], texts: Sequence[str]) -> Settings:
    found = ((field, fields.shown(field, text)) for field, text in zip(table.values(), texts) if text)
    return {field.name: value for field, value in found if value != field.unset}
