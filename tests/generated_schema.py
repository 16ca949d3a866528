"""The JSON Schema of an inventory, from the declared variables and the tables of Slurm's keys.

A new variable needs nothing here, unless `_shapes` is to check the keys inside its value.
The schema judges names and shapes. Values are left to `render`, which knows the release and the cluster.
"""

import json

from ansible_collections.slurmwright.cluster.plugins.module_utils._accounting import fields
from ansible_collections.slurmwright.cluster.plugins.module_utils._config import keys
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.keys import Kind
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import KNOWN
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.platforms import KINDS, PACKAGE_SETS
from ansible_collections.slurmwright.cluster.plugins.module_utils._reservations import declaring
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._cli.common import FORMATS
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.cluster import RETIRED, ROLES
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.inventory import FACTS
from ansible_collections.slurmwright.cluster.plugins.plugin_utils._describe.variables import VARIABLES

# A `pattern` concerns only text, so each of these takes its own type, null, or text that will become one.
_TEMPLATE = r"\{[{%]"
_MAPPING = {"type": ["object", "null", "string"], "pattern": _TEMPLATE}
_LIST = {"type": ["array", "null", "string"]}
_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_LIKE_OURS = "[Ss][LURMlurm]{3,5}_"
_SUGGESTED = {
    "slurm_package_set": list(PACKAGE_SETS),
    "slurm_findings_format": list(FORMATS),
    "slurm_version": list(map(str, KNOWN)),
}


def _any_case(names):
    """JSON Schema has no flag for that."""
    spelt = ("".join(f"[{c.upper()}{c.lower()}]" if c.isalpha() else c for c in name) for name in names)
    return f"(?:{'|'.join(spelt)})"


_BY_TYPE = {
    "str": {"type": ["string", "integer", "null"]},
    "int": {"type": ["integer", "null", "string"], "minimum": 0, "pattern": rf"^\s*[0-9]+\s*$|{_TEMPLATE}"},
    "bool": {
        "type": ["boolean", "null", "string", "integer"],
        "minimum": 0,
        "maximum": 1,
        "pattern": rf"^\s*{_any_case(('true', 'false', 'yes', 'no', 'on', 'off', '0', '1'))}\s*$|{_TEMPLATE}",
    },
    "dict": _MAPPING,
    "list": _LIST,
    "raw": {},
}
_STATE = {
    **_SCALAR,
    "pattern": f"^{_any_case(('present', 'absent'))}$|{_TEMPLATE}",
    "examples": ["absent"],
}


def _ref(name):
    return {"$ref": f"#/definitions/{name}"}


def _record(properties, aliases=()):
    """Editors offer the usual spelling. Any letter case is accepted."""
    spellings = f"^{_any_case([*properties, *aliases])}$"
    return {
        **_MAPPING,
        "properties": properties,
        "patternProperties": {spellings: True},
        "additionalProperties": False,
    }


def _by_name(entry):
    return {**_MAPPING, "additionalProperties": entry}


def _names_or(entry):
    return {"type": ["object", "array", "string", "integer", "null"], "additionalProperties": entry}


def _slurm_keys(file, record=keys.GLOBAL, **ours):
    section = [key for key in keys.section(file, record).values() if key.kind is not Kind.RECORD]
    current = {key.name: _slurm_key(key) for key in section if key.releases and key.name == key.canonical}
    return _record({**current, **ours}, [key.name for key in section if key.name not in current])


def _slurm_key(key):
    first, last = key.releases[0], key.releases[-1]
    span = f", from Slurm {first}" * (first != KNOWN[0]) + f", up to Slurm {last}" * (last != KNOWN[-1])
    several = key.kind in (Kind.LIST, Kind.SEQUENCE, Kind.HOSTLIST) or key.repeatable()
    return {
        "description": f"{key.file}: {key.kind.value}{span}",
        **({} if several else {"allOf": [_ref("one")]}),
    }


def _sacctmgr_keys(*tables, **ours):
    every = [field for table in tables for field in table.values()]
    described = {field.name: {"description": f"sacctmgr: {field.type}"} for field in every}
    return _record(
        {**described, **ours, "state": _STATE}, [alias for each in every for alias in each.aliases]
    )


def _units(record):
    return _by_name({"if": {"type": "object"}, "then": _slurm_keys("topology.conf", record)})


def _shapes():
    groups = {"description": "The inventory's groups whose nodes belong to it."}
    topology = {
        "type": {"examples": ["tree", "block", "ring", "flat"]},
        "default": _BY_TYPE["bool"],
        "switches": _units("SwitchName"),
        "blocks": _units("BlockName"),
        "rings": _units("RingName"),
        "block_sizes": {},
    }
    return {
        "slurm_conf": _slurm_keys("slurm.conf"),
        "slurm_cgroup_conf": _slurm_keys("cgroup.conf"),
        "slurm_dbd_conf": _slurm_keys("slurmdbd.conf"),
        "slurm_node": {"allOf": [_ref("node")]},
        "slurm_node_groups": _by_name(_ref("node")),
        "slurm_cloud_nodes": _by_name(_ref("node")),
        "slurm_partitions": _by_name(_slurm_keys("slurm.conf", "PartitionName", groups=groups)),
        "slurm_nodesets": _by_name(_slurm_keys("slurm.conf", "NodeSet", groups=groups)),
        "slurm_down_nodes": _by_name(_slurm_keys("slurm.conf", "DownNodes")),
        "slurm_power_actions": _by_name(_slurm_keys("slurm.conf", "PowerAction")),
        "slurm_gres": {**_LIST, "items": _ref("gres")},
        "slurm_gres_conf": {**_LIST, "items": _ref("gres")},
        "slurm_switches": topology["switches"],
        "slurm_blocks": topology["blocks"],
        "slurm_topologies": _by_name(_record(topology)),
        "slurm_spank_plugins": {**_LIST, "items": _record({"path": {}, "args": {}, "required": {}})},
        "slurm_package_names": _record({kind: {} for kind in KINDS}),
        "slurm_reservations": _by_name(
            _record({**{key: {} for key in declaring.KEYS}, "state": _STATE}, declaring.ALIASES)
        ),
        "slurm_qos": _by_name(_sacctmgr_keys(fields.QOS)),
        "slurm_accounts": _by_name(
            _sacctmgr_keys(
                fields.BY_KIND["association"],
                fields.ACCOUNT,
                users=_names_or(_ref("association")),
                unix_groups=_names_or(_ref("association")),
            )
        ),
        "slurm_users": _by_name(
            _sacctmgr_keys(
                fields.ASSOCIATION, fields.USER, fields.MEMBER, accounts=_names_or(_ref("association"))
            )
        ),
    }


def _variable(variable, shapes):
    default = {} if variable.default in (None, "", [], {}) else {"default": variable.default}
    examples = {"examples": _SUGGESTED[variable.name]} if variable.name in _SUGGESTED else {}
    shape = shapes.get(variable.name, _BY_TYPE[variable.type])
    return {"description": variable.description, **default, **examples, **shape}


def schema():
    shapes, named = _shapes(), {name: _ref(name) for name in VARIABLES}
    unknown = f"^(?!(?:{'|'.join(VARIABLES)}|{FACTS.pattern})$){_LIKE_OURS}"
    group = {
        "hosts": {"type": ["object", "null", "string"], "additionalProperties": _ref("variables")},
        "children": {"type": ["object", "null", "string"], "additionalProperties": _ref("group")},
        "vars": _ref("variables"),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Made by `make docs` from the declarations in plugins/.",
        "title": "An inventory, or a file of group_vars or host_vars, for slurmwright.cluster",
        "type": ["object", "null"],
        "properties": {**dict.fromkeys(("all", *ROLES, RETIRED), _ref("group")), **named},
        # At the top, a name like ours that is no variable can only be a group.
        "patternProperties": {unknown: _ref("group")},
        "additionalProperties": {
            "if": {"type": "object", "minProperties": 1, "propertyNames": {"enum": list(group)}},
            "then": {"properties": {key: _if_mapping(value) for key, value in group.items()}},
        },
        "definitions": {
            "group": {"type": ["object", "null"], "properties": group, "additionalProperties": False},
            "variables": {
                "type": ["object", "null"],
                "properties": named,
                "patternProperties": {unknown: {"not": {}, "errorMessage": "This is none of our variables."}},
            },
            "one": _SCALAR,
            "node": _slurm_keys("slurm.conf", "NodeName", NodeName=_SCALAR),
            "gres": _slurm_keys("gres.conf", "NodeName", NodeName={}),
            "association": _sacctmgr_keys(fields.ASSOCIATION, partitions=_names_or(_ref("association"))),
            **{name: _variable(variable, shapes) for name, variable in VARIABLES.items()},
        },
    }


def _if_mapping(shape):
    """Another role's variable may have a list named `hosts`."""
    return {"if": {"type": "object"}, "then": shape}


def schema_text():
    """A line for each definition, so that a change of one variable is a change of one line."""
    *head, (_, definitions) = schema().items()

    def lines(pairs, indent):
        return ",\n".join(f"{indent}{json.dumps(key)}: {json.dumps(value)}" for key, value in pairs)

    return f'{{\n{lines(head, "  ")},\n  "definitions": {{\n{lines(definitions.items(), "    ")}\n  }}\n}}\n'
