"""What the accounting modules share: reading their options, and reporting."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .._config.writer import RenderError
from .._findings import Finding, errors
from .._host.directory import look_up
from .._host.shell import HostError
from . import changes, fields, unix_groups
from .checks import POSTPONED
from .reconcile import reconcile
from .records import Found, Wanted
from .sacctmgr import Sacctmgr

PRUNE = {"prune": {"type": "bool", "default": False}, "prune_limits": {"type": "bool", "default": False}}
CLUSTER = {"cluster": {"type": "str"}}
_PATIENCE = 120


def _own_cluster(client: Sacctmgr) -> str:
    if not (conf := client.own_conf()):
        raise RenderError("cluster", "This host keeps no slurm.conf to take the name from.", "Give it.")
    return conf.get("ClusterName")


def _looked_up(client: Sacctmgr, wanted: Wanted) -> tuple[Wanted, list[Finding]]:
    groups = unix_groups.groups_of(wanted)
    found = client.read() if groups else Found.new()
    directory = look_up(groups, unix_groups.users_to_look_up(wanted, found), _PATIENCE)
    findings = list(unix_groups.check(wanted, directory, found, "this host"))
    return unix_groups.with_members(wanted, directory, found), findings


def serve(module: Any, option: str, declare: Callable[..., None]) -> None:
    """End a module whose `option` holds the declarations. With a cluster option, `declare` takes one."""
    params, wanted = module.params, Wanted()
    client = Sacctmgr(os.environ.get("SLURM_CONF"))
    try:
        cluster = ""
        if "cluster" in params:
            cluster = fields.name(params["cluster"] or _own_cluster(client), "cluster").lower()
        declare(wanted, *([cluster] if cluster else []), params[option], option)
        asked = {option: params.get("prune"), "limits": params.get("prune_limits")}
        wanted.prune = {kind: [cluster] for kind in asked if asked[kind]}
        conf = client.own_conf() if option == "qos" else None
        wanted, doubts = _looked_up(client, wanted)
        outcome = reconcile(client, wanted, dry=module.check_mode, conf=conf)
        outcome.findings += doubts
    except RenderError as error:
        module.fail_json(msg=str(error))
    except HostError as error:
        module.fail_json(msg=f"{str(error).rstrip('.')}. Run this where slurm.conf names a running slurmdbd.")
    result = {
        "changed": bool(outcome.changes),
        "changes": list(map(str, changes.worth_telling(outcome.changes))),
        "findings": [finding.as_dict() for finding in outcome.findings],
        "diff": changes.diff(outcome.changes),
    }
    postponed = [each.message for each in outcome.findings if each.rule == POSTPONED.name]
    if failure := "\n".join(filter(None, (*map(str, errors(outcome.findings)), outcome.failure, *postponed))):
        module.fail_json(msg=failure, **result)
    for finding in outcome.findings:
        module.warn(str(finding))
    module.exit_json(**result)
