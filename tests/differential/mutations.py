"""Seeded mutations of the sound configurations, by family."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import keys

from .bases import BASES
from .samples import HOST_KEYS, Draw, Manual, is_plain, sample, typo

Files = dict[str, list[str]]

_PAIR = re.compile(r'(\w+)\s*=\s*("[^"]*"|\S+)')
_TOGETHER = (
    "PreemptType PreemptMode",
    "SelectType SelectTypeParameters MaxNodeCount GresTypes",
    "PrologFlags ProctrackType JobContainerType SlurmctldParameters",
    "TaskPlugin TaskPluginParam JobAcctGatherType JobAcctGatherParams",
    "PriorityType PriorityDecayHalfLife PriorityUsageResetPeriod PriorityWeightTRES PriorityCalcPeriod",
    "FirstJobId MaxJobId MaxJobCount",
    "MCSPlugin MCSParameters",
    "SuspendTime SuspendProgram ResumeProgram SuspendExcNodes SuspendExcParts",
    "BackupController BackupAddr",
)
_RECORDS = [
    "NodeName=n5",
    "NodeName=n4",
    "NodeName=n[4-6]",
    "NodeName=ALL",
    "NodeName=DEFAULT",
    "NodeName=n01",
    "NodeName=m[1-2]-ib",
    "NodeName=m[2-1]",
    "NodeName=r[1-2]m[1-2]",
    "NodeName=m1,m1",
    "NodeName=fast",
    "NodeName=m[1-2] Port=7001",
    "PartitionName=batch",
    "PartitionName=debug Nodes=n1",
    "PartitionName=DEFAULT",
    "PartitionName=Batch Nodes=ALL",
    "PartitionName=sets Nodes=set",
    "NodeSet=set Nodes=n[1-2]",
    "NodeSet=set Feature=ib",
    "NodeSet=n1",
    "NodeSet=fast",
    "DownNodes=n1",
    "DownNodes=n9",
    "DownNodes=n[2-1]",
    "PowerAction=act Location=slurmctld Program=/bin/true",
    "SlurmctldHost=ctl1",
    "SlurmctldHost=ctl2(10.77.0.12",
    "FrontendName=f1",
    "Include nosuch.conf",
    "Include *.conf",
]
_OTHER_RECORDS = {
    "gres.conf": ("Name=gpu", "NodeName=n1 Name=gpu", "Name=scratch", "NodeName=n9 Name=gpu", "NodeName=n2"),
    "topology.conf": ("SwitchName=l3", "SwitchName=l1", "SwitchName=up Switches=top", "BlockName=b1"),
    "helpers.conf": (
        "Feature=slow",
        "Feature=fast",
        "Feature=a,b",
        "Feature=a-b",
        "NodeName=n1 Feature=c",
        "NodeName=n1",
    ),
}
_STACK = (
    *(
        "optional /opt/other.so",
        "optional",
        "require /opt/other.so",
        "Optional /opt/other.so",
        "/opt/other.so",
    ),
    *("required /opt/*.so", 'required "/opt/other.so"', "include nosuch.conf", "include *.conf", "# note"),
)
_OTHER_LINES = {
    "plugstack.conf": _STACK,
    "plugstack.conf.d/site.conf": _STACK,
    "job_submit.lua": (
        *("end", "if true then", "if 1 ~= 2 then end", "if 1 != 2 then end", "x = 'a", "x = [[ end ]]"),
        *("--[==[ if ]==]", "x = {1, 2", "for i = 1, 2 do end", "repeat until true", "x = 1 -- it's"),
    ),
    **dict.fromkeys(("cli_filter.lua", "jobcomp.lua", "burst_buffer.lua"), ("end", "-- end")),
    "namespace.yaml": ("other: 1", "- x", "  x: ["),
}
"""Files whose lines are not Key=Value, and what may be added to each."""


def _functions(prefix: str, names: str) -> str:
    return "\n".join(f"function slurm_{prefix}_{name}() return slurm.SUCCESS end" for name in names.split())


_PLUGINS = (
    (
        "CliFilterPlugins=lua",
        "cli_filter.lua",
        [_functions("cli", f"setup_defaults pre_submit {last}") for last in ("post_submit", "")],
    ),
    ("JobCompType=jobcomp/lua", "jobcomp.lua", [_functions("jobcomp", "log_record"), "x = 1"]),
    ("BurstBufferType=burst_buffer/lua", "burst_buffer.lua", [_functions("bb", "setup pools")]),
    (
        "BurstBufferType=burst_buffer/datawarp",
        "burst_buffer.conf",
        ["Directive=BB", "StageInTimeOut=1h", "Flag=x"],
    ),
    (
        "AcctGatherProfileType=acct_gather_profile/hdf5",
        "acct_gather.conf",
        ["ProfileHDF5Dir=/tmp", "ProfileHDF5Default=All"],
    ),
    (
        "NamespaceType=namespace/linux PrologFlags=Contain",
        "namespace.yaml",
        [
            "defaults:\n  base_path: none",
            "defaults: [",
            "node_confs:\n- nodes: n1",
            "defaults:\n  shared: [1]",
        ],
    ),
)


class Case(NamedTuple):
    name: str
    family: str
    base: str
    files: dict[str, str]


def case(seed: int, number: int, manual: Manual | None = None) -> Case:
    """One or two mutations of a base. The same arguments always give the same case."""
    random = Draw(f"{seed}/{number}", manual or {})
    base = random.choice(list(BASES))
    files = {name: text.split("\n")[:-1] for name, text in BASES[base].items()}
    while True:
        families = random.choices(
            list(FAMILIES), [weight for weight, _ in FAMILIES.values()], k=random.choice((1, 1, 1, 2))
        )
        for family in families:
            FAMILIES[family][1](random, files)
        texts = {name: "".join(f"{line}\n" for line in lines) for name, lines in files.items()}
        if texts != BASES[base]:
            if random.random() < 0.03:
                texts["slurm.conf"] = texts["slurm.conf"][:-1]
            return Case(f"{seed}/{number}", "+".join(families), base, texts)


def _kind(name: str) -> str:
    return name if name in keys.ALL_FILES else "slurm.conf"


def _line(random: Draw, files: Files) -> tuple[str, int]:
    """Any line but those whose values only the host can judge."""
    host_keys = tuple(name.lower() for name in (*HOST_KEYS, "SlurmdParameters"))
    lines = [
        (name, at)
        for name in files
        for at, line in enumerate(files[name])
        if not line.lower().startswith(host_keys) and name not in _OTHER_LINES
    ]
    return random.choice(lines)


def _record_of(file: str, line: str) -> str:
    key = keys.lookup(_kind(file), keys.GLOBAL, line.partition("=")[0].strip())
    return key.name if key and key.kind is keys.Kind.RECORD else keys.GLOBAL


def _any_pair(random: Draw, file: str, record: str) -> str | None:
    section = keys.section(_kind(file), record).values()
    usable = [key for key in section if key.kind is not keys.Kind.RECORD and key.name not in HOST_KEYS]
    if not usable:
        return None
    key = random.choices(usable, [1 if is_plain(key) or key.bits else 4 for key in usable])[0]
    return f"{key.name}={sample(random, key)}"


def _set(lines: list[str], pair: str) -> None:
    lines[:] = [line for line in lines if line.partition("=")[0] != pair.partition("=")[0]]
    lines.append(pair)


def _global_key(random: Draw, files: Files) -> None:
    _set(files["slurm.conf"], _any_pair(random, "slurm.conf", keys.GLOBAL) or "")


def _combination(random: Draw, files: Files) -> None:
    for name in random.sample(random.choice(_TOGETHER).split(), 2):
        key = keys.section("slurm.conf")[name.lower()]
        _set(files["slurm.conf"], f"{name}={sample(random, key)}")


def _companion_key(random: Draw, files: Files) -> None:
    present = [name for name in files if _kind(name) != "slurm.conf"]
    name = random.choice(
        [*present, *present, *(name for name in present if name != "cgroup.conf"), *keys.PLUGIN_FILES[:1]]
    )
    _set(files.setdefault(name, []), _any_pair(random, name, keys.GLOBAL) or "")


def _manual_key(random: Draw, files: Files) -> None:
    """Any key that the manual describes, whether our table has it or not, on a line of its own."""
    name = random.choice([name for name in files if _kind(name) == name])
    described = [key for key in random.manual.get(name, ()) if key not in HOST_KEYS] or ["NoSuchKey"]
    typed = random.choice(described)
    key = keys.lookup(name, keys.GLOBAL, typed)
    if not key or key.kind is not keys.Kind.RECORD:
        _set(files[name], f"{typed}={sample(random, key) if key else 1}")


def _other_file(random: Draw, files: Files) -> None:
    """A line in a file with a syntax of its own, a line of one less, or a whole file less."""
    name = random.choice(
        [name for name in files if name not in ("slurm.conf", "cgroup.conf", "slurmdbd.conf")]
        or ["plugstack.conf"]
    )
    lines = files.setdefault(name, [])
    if name not in _OTHER_LINES or random.random() < 0.2:
        if name != "gres.conf":  # A site may keep it on the nodes alone, which the checker allows for.
            del files[name]
    elif lines and random.random() < 0.3:
        del lines[random.randrange(len(lines))]
    else:
        lines.append(random.choice(_OTHER_LINES[name]))


def _plugin(random: Draw, files: Files) -> None:
    """A plugin that reads a file of its own, with one of that file's texts or without it."""
    pairs, name, texts = random.choice(_PLUGINS)
    for pair in pairs.split():
        _set(files["slurm.conf"], pair)
    if text := random.choice(("", *texts)):
        files[name] = text.split("\n")


def _glue(random: Draw, files: Files) -> None:
    name, at = _line(random, files)
    following = files[name][at + 1 : at + 2]
    if not "".join(following).startswith((*HOST_KEYS, "SlurmdParameters")):
        files[name][at : at + 2] = ["".join(files[name][at : at + 2])]


def _record_key(random: Draw, files: Files) -> None:
    places = [
        (name, at)
        for name in files
        for at, line in enumerate(files[name])
        if _record_of(name, line) != keys.GLOBAL
    ]
    if places:
        name, at = random.choice(places)
        line = files[name][at]
        pair = _any_pair(random, name, _record_of(name, line)) or ""
        line = re.sub(rf" {pair.partition('=')[0]}=\S+", "", line)
        files[name][at] = f"{line[:-1]}{pair} \\" if line.endswith("\\") else f"{line} {pair}"


def _new_record(random: Draw, files: Files) -> None:
    name = random.choice([name for name in files if name in ("slurm.conf", *_OTHER_RECORDS)])
    line = random.choice(_OTHER_RECORDS.get(name, _RECORDS))
    if name == "slurm.conf" and line.startswith("NodeName=") and random.random() < 0.9:
        line += " NodeAddr=10.77.0.30"  # A name that does not resolve costs some builds ten seconds.
    if _record_of(name, line) != keys.GLOBAL:
        pairs = [_any_pair(random, name, _record_of(name, line)) for _ in range(random.randrange(3))]
        line = " ".join(filter(None, (line, *pairs)))
    files[name].append(line)


def _edit_pair(random: Draw, files: Files, edit: Callable[[str, str, keys.Key | None], str]) -> None:
    name, at = _line(random, files)
    line = files[name][at]
    if matches := list(_PAIR.finditer(line)):
        match = random.choice(matches)
        key = keys.lookup(_kind(name), _record_of(name, line) if match.start() else keys.GLOBAL, match[1])
        files[name][at] = line[: match.start()] + edit(match[1], match[2], key) + line[match.end() :]


def _new_value(random: Draw, files: Files) -> None:
    _edit_pair(random, files, lambda name, value, key: f"{name}={sample(random, key) if key else value}")


def _typo(random: Draw, files: Files) -> None:
    def edit(name: str, value: str, _: keys.Key | None) -> str:
        return random.choice((f"{typo(random, name)}={value}", f"{name}={typo(random, value)}"))

    _edit_pair(random, files, edit)


def _spelling(random: Draw, files: Files) -> None:
    forms = (
        *(
            "{K}={v}",
            "{k}={V}",
            "{k} = {v}",
            "{k}=\t{v}",
            '{k}="{v}"',
            "{k}='{v}'",
            '{k}="{v}',
            "{k}=",
            "{k}",
            "",
        ),
        *(
            "{k}:{v}",
            "{k} {v}",
            "{k}=={v}",
            "{k}+={v}",
            "{k}={v},",
            "{k}={v};",
            "{k}={v}#note",
            "{k}={v} # note",
        ),
        *(
            "{k}={v}\\#1",
            "\\\n{k}={v}",
            "{k}=\\\n{v}",
            "\n{k}={v}",
            "{k}={v}\xa0",
            "{k}={v} {k}={v}",
            "{k}={v}, x",
        ),
    )
    form = random.choice(forms)
    _edit_pair(
        random, files, lambda name, value, _: form.format(k=name, K=name.upper(), v=value, V=value.upper())
    )


def _whole_line(random: Draw, files: Files) -> None:
    name, at = _line(random, files)
    forms = (
        "",
        "{0}\n{0}",
        "#{0}",
        "  {0}",
        "{0} \\",
        "{0}\r",
        "{0} ",
        "; {0}",
        "\ufeff{0}",
        "{0}\n# größe",
        "{0}\n[x]",
    )
    files[name][at] = random.choice(forms).format(files[name][at])


def _move(random: Draw, files: Files) -> None:
    name, at = _line(random, files)
    line = files[name].pop(at)
    if random.random() < 0.5:
        target = files[random.choice([name for name in files if name not in _OTHER_LINES])]
        target.insert(random.randint(0, len(target)), line)
    elif _kind(name) == "slurm.conf":
        files.setdefault("lab-extra.conf", []).append(line)
        path = random.choice(
            ("lab-extra.conf", "%c-extra.conf", "/etc/slurm/lab-extra.conf", '"lab-extra.conf"')
        )
        form = random.choice(
            ("Include {}", "Include {}", "include\t{}", "Include={}", " Include {}", "Include {} # x")
        )
        if name != "lab-extra.conf":
            files[name].insert(at, form.format(path))


FAMILIES: dict[str, tuple[int, Callable[[Draw, Files], None]]] = {
    "global-key": (24, _global_key),
    "combination": (10, _combination),
    "companion-key": (14, _companion_key),
    "manual-key": (6, _manual_key),
    "other-file": (5, _other_file),
    "plugin": (5, _plugin),
    "glue": (2, _glue),
    "record-key": (20, _record_key),
    "new-record": (9, _new_record),
    "new-value": (12, _new_value),
    "typo": (6, _typo),
    "spelling": (8, _spelling),
    "whole-line": (3, _whole_line),
    "move": (3, _move),
}
"""Each family's share of the cases, and its function."""
