"""Whether a controller can reach its slurmdbd and the other controllers, tried before it depends on them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...module_utils._config import values
from ...module_utils._findings import Finding, Rule
from ...module_utils._host.network import CLOSED, OPEN
from .._change.effects import BOTH
from .._describe.sharing import federation_of
from .._run.run import Run
from .connection import is_on_accounting
from .service import uses_slurmdbd

UNREACHABLE = Rule(
    "peer-unreachable",
    "error",
    "A controller cannot reach slurmdbd, or a controller that it is to be federated with.",
    "A controller waits for a slurmdbd that it has never reached, and jobs get stuck between federated "
    "clusters. It is tried when a cluster joins either, and by `preflight`. With slurm_firewall it is a "
    "warning, since the run may yet open the port.",
)
WOULD_HANG = Rule(
    "database-connection-dead",
    "error",
    "slurmctld is to load new files, but still holds a connection to a slurmdbd that has gone silent.",
    "It goes on scheduling, but does not reconfigure while it waits for an answer there. That ends when the "
    "database host is back, or when the connection times out.",
)
_DATABASE = "slurmdbd"


def _goes_on_alone(run: Run) -> bool:
    """Whether a running controller is to load new files while its only slurmdbd is away."""
    away = (
        run.accounting
        and not run.accounting.will_answer
        and not run.target.conf.get("AccountingStorageBackupHost")
    )
    return bool(away and run.deployed.acting and run.plan.effects & BOTH and is_on_accounting(run))


def to_probe(run: Run) -> dict[str, tuple[str, int]]:
    accounting, conf = run.accounting, run.target.conf
    if not accounting or run.plan.peers_tried or not uses_slurmdbd(conf):
        return {}
    always, places = run.mode == "preflight", {}
    if _goes_on_alone(run) or (run in accounting.declaring and (always or not is_on_accounting(run))):
        port = values.leading_integer(conf.get("AccountingStoragePort")) or 6819
        places[_DATABASE] = (conf.get("AccountingStorageHost", "localhost"), port)
    if run not in accounting.declaring:
        return places
    federation = federation_of(run.cluster)
    records = accounting.found.records if accounting.found else {}
    known = {each.name: own for each, own in records.items() if each.kind == "cluster"}
    members = {name for name, own in known.items() if own.get("Federation") == federation}
    joining = {
        each.cluster.name.lower(): each
        for each in accounting.declaring
        if federation_of(each.cluster) == federation
    }
    if not federation or (joining.keys() <= members and not always):
        return places
    for name in (members | joining.keys()) - {run.cluster.name.lower()}:
        if (own := known.get(name, {})).get("ControlHost"):
            places[f"the controller of {name}"] = (own["ControlHost"], int(own.get("ControlPort", 6817)))
        elif other := joining.get(name):
            port = values.leading_integer(other.cluster.typed("SlurmctldPort") or "") or 6817
            if address := other.cluster.hosts[other.controllers[0]].network.get("address"):
                places[f"the controller of {name}"] = (address, port)
    return places


def judge(run: Run, answers: Mapping[str, str], connected: Collection[str]) -> list[Finding]:
    """A closed port will do where the run is yet to start the daemon."""
    places, foreign = to_probe(run), run.accounting is not None and not run.accounting.database.host
    if _DATABASE in connected and answers[_DATABASE] not in (OPEN, CLOSED) and _goes_on_alone(run):
        message = f"slurmctld still waits for slurmdbd at {places[_DATABASE][0]}, and would not reconfigure."
        fix = "Bring that host back, or run this again once the connection has timed out."
        return [WOULD_HANG.finding(message, fix, host=run.deployed.source)]
    return [
        UNREACHABLE.finding(
            f"It cannot reach {name} at {places[name][0]}, port {places[name][1]}: {answer}.",
            "Open that port, or choose the address with slurm_network.",
            host=run.deployed.source,
            severity="warning"
            if run["slurm_firewall"] or (name == _DATABASE and is_on_accounting(run))
            else None,
        )
        for name, answer in answers.items()
        if answer != OPEN and (answer != CLOSED or (foreign and name == _DATABASE))
    ]
