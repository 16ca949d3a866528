"""What `sacctmgr dump` has written, and what `sacctmgr --parsable2 show qos` has printed, as records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...module_utils._accounting import fields
from ...module_utils._accounting.records import ROOT, Found, Settings, Subject
from ...module_utils._config.writer import RenderError
from ...module_utils._findings import Finding
from .site import NOT_CARRIED

_LINE = re.compile(r"(?i)(Cluster|Parent|Account|User|QOS)\s+-\s+('[^']*'|\"[^\"]*\"|[^:\s]+)\s*(:.*)?")
# A colon also stands in times, and in the type of a GRES: GrpTRES=gres/gpu:a100=2.
_OPTION = re.compile(r""":\s*(\w+)\s*([+-]?)=('[^']*'|"[^"]*"|(?:gres/[^=,]*|[^:]|:(?=\d))*)""")
_SPELLINGS = {
    "usagethres": "UsageThreshold",
    "maxsubmitpa": "MaxSubmitJobsPerAccount",
    "minpriothres": "MinPrioThresh",
    "descr": "Description",
    "maxsubmitperaccount": "MaxSubmitJobsPerAccount",
    "maxsubmitperuser": "MaxSubmitJobsPerUser",
}
_COORDINATES = fields.Field("Coordinator", "names")
_OF_USER = {**fields.ASSOCIATION, **fields.USER, **fields.MEMBER}
_OF_LINE = {
    "cluster": fields.ASSOCIATION,
    "account": {**fields.ASSOCIATION, **fields.ACCOUNT},
    "user": {**_OF_USER, "Partition": fields.Field("Partition", "name"), "Coordinator": _COORDINATES},
    "qos": fields.QOS,
}
_SHARES_OF_PARENT = "2147483647"


@dataclass
class Reader:
    found: Found = field(default_factory=lambda: Found({}, []))
    findings: dict[str, Finding] = field(default_factory=dict)
    """One for each key that is left out."""
    unseen: set[str] = field(default_factory=lambda: set(fields.QOS))
    """The keys of a QOS for which no table has had a column."""

    def read(self, text: str, file: str) -> None:
        """Raises RenderError for a line that sacctmgr has not written."""
        lines = [
            (number, line)
            for number, line in enumerate(map(str.strip, text.removeprefix("\ufeff").split("\n")), 1)
            if line and not line.startswith("#")
        ]
        if not lines:
            raise RenderError(file, "This is empty.", "Give what `sacctmgr dump CLUSTER file=FILE` writes.")
        (self._table if lines[0][1].lower().startswith("name|") else self._dump)(lines, file)

    def _table(self, lines: list[tuple[int, str]], file: str) -> None:
        heads = lines[0][1].split("|")
        known = (fields.lookup(fields.QOS, _SPELLINGS.get(head.lower(), head)) for head in heads)
        self.unseen -= {each.name for each in known if each}
        self.findings.pop("", None)
        if columns := ",".join(key for key in fields.QOS if key in self.unseen):
            message = f"The table of QOS lacks {columns}, so pruning `limits` would unset those."
            fix = f"Give also what `sacctmgr -P show qos format=Name,{columns}` prints."
            self.findings[""] = NOT_CARRIED.finding(message, fix, file=file, line=lines[0][0])
        for number, line in lines[1:]:
            if len(cells := line.split("|", len(heads) - 1)) < len(heads):
                raise RenderError(f"{file}:{number}", "This row is cut short.", "Save the table again.")
            given = dict(zip(heads[1:], cells[1:]))
            self._note(Subject("qos", cells[0].lower()), self._settings("qos", given, file, number))

    def _dump(self, lines: list[tuple[int, str]], file: str) -> None:
        cluster, parent = "", ROOT
        for number, line in lines:
            match = _LINE.fullmatch(line)
            if not match or not (cluster or match[1].lower() in ("cluster", "qos")):
                fix = "Give what `sacctmgr dump CLUSTER file=FILE` writes, or `sacctmgr -P show qos` prints."
                raise RenderError(f"{file}:{number}", "sacctmgr has not written this line here.", fix)
            kind, name = match[1].lower(), match[2].strip("'\"")
            if kind == "parent":
                parent = name.lower()
                continue
            settings = self._settings(kind, dict(_options(match[3] or "")), file, number)
            if kind == "qos":
                self._note(Subject("qos", name.lower()), settings)
            elif kind == "cluster":
                cluster, parent = name.lower(), ROOT
                self._note(Subject("association", ROOT, cluster), settings)
            elif kind == "account":
                self._note(Subject("account", name.lower()), _take(settings, fields.ACCOUNT))
                self._note(Subject("association", name.lower(), cluster), {"Parent": parent, **settings})
            else:
                self._user(Subject("association", parent, cluster, name), settings)

    def _user(self, share: Subject, settings: Settings) -> None:
        for account in filter(None, settings.pop("Coordinator", "").split(",")):
            own = self.found.records.setdefault(Subject("account", account), {})
            own["Coordinators"] = ",".join(
                sorted({share.user, *own.get("Coordinators", "").split(",")} - {""})
            )
        self._note(Subject("user", share.user), _take(settings, fields.USER))
        self._note(Subject("member", share.user, share.cluster), _take(settings, fields.MEMBER))
        partition = settings.pop("Partition", "")
        self._note(share._replace(partition=partition), settings)

    def _note(self, subject: Subject, settings: Settings) -> None:
        self.found.records.setdefault(subject, {}).update(settings)

    def _settings(self, kind: str, given: Mapping[str, str], file: str, line: int) -> Settings:
        table, settings = _OF_LINE[kind], {}
        for key, text in given.items():
            if not text.strip():
                continue
            known = fields.lookup(table, _SPELLINGS.get(key.lower(), key))
            try:
                if not known:
                    raise RenderError(key, "The inventory cannot declare it.")
                if (value := _value(known, text.strip())) != known.unset:
                    settings[known.name] = value
            except RenderError as error:
                message, fix = (
                    f"{key} is left out. {error.message}",
                    "Nothing: it stays as it is in the database.",
                )
                self.findings.setdefault(key, NOT_CARRIED.finding(message, fix, file=file, line=line))
        return settings


def _options(text: str) -> Iterator[tuple[str, str]]:
    for key, sign, value in _OPTION.findall(text):
        bare = value[1:-1] if value[:1] in ("'", '"') else value
        yield key, ",".join(sign + each for each in bare.split(","))


def _value(known: fields.Field, text: str) -> str:
    if known.type == "share" and text == _SHARES_OF_PARENT:
        return "parent"
    if known.type == "seconds" and text.isdigit():
        return text
    if known.type == "flags":
        own = [each for each in text.split(",") if each.lower() != "partqos"]  # Slurm sets that by itself.
        return fields.typed(known, own or None, known.name)
    if known.type == "seconds":
        try:
            return fields.shown(known, text)
        except ValueError:
            raise RenderError(known.name, f"{text[:40]!r} is not a time.") from None
    if known.name == "PreemptExemptTime" and text.isdigit():
        text = f"0:{text}"  # A dump has it in seconds.
    return fields.typed(known, text, known.name)


def _take(settings: Settings, table: Mapping[str, fields.Field]) -> Settings:
    return {key: settings.pop(key) for key in table if key in settings}
