"""Whether each daemon runs, with the controller's configuration and a release that fits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from ...module_utils._config import order, releases
from ...module_utils._config.hostlist import expand
from ...module_utils._doctor.files import Summary
from ...module_utils._findings import Finding, not_none
from ...module_utils._rules import power, reachability
from ...module_utils._rules.config import check_config
from ...module_utils._rules.hardware import check_hardware
from ...module_utils._steps.diagnosis import Seen
from .._describe.cluster import COMPUTE, DATABASE, LOGIN
from .._describe.faults import Faults, hostlist
from .picture import Picture
from .rules import CONFIG_DIFFERS, CONFIG_NOT_LOADED, DAEMON_DOWN, VERSION_SKEW

# Warnings of the text that explain why a running cluster misbehaves. `slurmwright check` gives the rest.
_TELLING = frozenset(
    rule.name
    for rule in (
        reachability.RELAY_LACKS_ADDRESSES,
        reachability.DYNAMIC_NODES_CONFLICT,
        reachability.SHARED_ENDPOINT,
        reachability.MALFORMED_ADDRESS,
        reachability.PORTS_OVERLAP,
        power.POWER_SAVING_OFF,
        power.POWER_TIMING,
    )
)
_CLOCK_TICK = 0.05


def check_daemons(picture: Picture) -> list[Finding]:
    faults = Faults()
    faults.extend(_check_text(picture))
    _check_running(picture, faults)
    _check_files(picture, faults)
    _check_versions(picture, faults)
    facts = {
        node: picture.looks[host].measured for host, node in picture.node_of.items() if host in picture.looks
    }
    faults.extend(check_hardware(picture.slurm_conf, facts, str(releases.resolve(version(picture))[0])))
    for host, look in picture.looks.items():
        faults.extend(look.findings, host)
    return faults.findings()


def version(picture: Picture) -> str:
    installed = _installed(picture, picture.reference or "")
    return str((picture.live and picture.live.version) or installed or releases.NEWEST)


def _installed(picture: Picture, host: str) -> str | None:
    found: str | None = picture.looks[host].measured["slurm_installed"]["version"]
    return found


def _check_text(picture: Picture) -> Iterator[Finding]:
    conf = picture.slurm_conf
    for finding in check_config(
        picture.looks[picture.reference or ""].texts, version(picture), ["plugin-file-missing"]
    ):
        if finding.rule == reachability.RELAY_LACKS_ADDRESSES.name:
            unknown = (name for name in picture.live_nodes if name not in conf.nodes)
            cloud = (name for name, node in conf.nodes.items() if node.line.cloud)
            yield replace(finding, severity="error", host=hostlist([*cloud, *unknown]) or None)
        elif finding.severity == "error" or finding.rule in _TELLING:
            yield finding


def check_controllers(picture: Picture) -> list[Finding]:
    """What can be said without any slurm.conf."""
    faults = Faults()
    for host in picture.controllers:
        look = picture.looks[host]
        if not look.texts:
            message = "No slurm.conf can be found on this controller, so nothing can be compared with it."
            fix = "Run `install`, or set SLURM_CONF in the environment of the play."
            faults.report(CONFIG_DIFFERS, message, fix, host)
        elif not look.live:
            faults.add(_ended("slurmctld", look), host)
        elif problem := look.live.problem:
            message = f"slurmctld runs, but {problem.rstrip('.')}."
            faults.report(DAEMON_DOWN, message, "Mend the other findings, then read its log.", host)
        elif not look.live.file_is_loaded and host == picture.reference:
            message = "slurmctld runs with another slurm.conf than the one on its disk."
            fix = "Check the file with `slurmwright check`, then run `install` or `scontrol reconfigure`."
            faults.report(CONFIG_NOT_LOADED, message, fix, host)
    return faults.findings()


def _ended(daemon: str, look: Seen) -> Finding:
    if daemon not in look.measured["slurm_installed"]["programs"]:
        return DAEMON_DOWN.finding(f"{daemon} is not installed.", "Run `install`.")
    lines = look.logs.get(daemon, [])
    if lines is None:
        return DAEMON_DOWN.finding(
            f"{daemon} is not running: it was stopped.", f"Run `systemctl start {daemon}`."
        )
    said = f" Its log ends: {' | '.join(lines).rstrip('.')}." if lines else ""
    fix = f"Remove the cause, and run `systemctl start {daemon}`."
    return DAEMON_DOWN.finding(f"{daemon} is not running.{said}", fix)


def _check_running(picture: Picture, faults: Faults) -> None:
    for host in picture.cluster.role(COMPUTE):
        look = picture.looks.get(host)
        if look and "slurmd" not in look.started and not picture.asleep(host):
            faults.add(_ended("slurmd", look), host)
    for endpoint in picture.endpoints:
        look = picture.looks.get(endpoint.label)
        if look and endpoint.daemon in look.started and endpoint.port not in look.listening:
            message = f"{endpoint.daemon} runs, but does not listen on port {endpoint.port}."
            fix = f"A new port takes a restart: run `systemctl restart {endpoint.daemon}`."
            faults.report(DAEMON_DOWN, message, fix, endpoint.label)


def _check_files(picture: Picture, faults: Faults) -> None:
    own = picture.looks[not_none(picture.reference)].configs
    wanted = own.get("slurmctld") or own.get("slurmd") or own["clients"]
    only_database = set(picture.cluster.role(DATABASE)).difference(
        picture.controllers, picture.cluster.role(COMPUTE), picture.cluster.role(LOGIN)
    )
    configless = "enable_configless" in picture.slurm_conf.options("SlurmctldParameters")
    for host, look in picture.looks.items():
        if host in only_database or picture.asleep(host):
            continue
        if not look.configs and not configless:
            message = "It has no slurm.conf, so neither daemons nor clients work there."
            faults.report(CONFIG_DIFFERS, message, "Run `install`, or copy the controller's.", host)
        for found in {each.path: each for each in look.configs.values()}.values():
            if finding := _difference(found, wanted):
                faults.add(finding, host)
        read = look.configs.get("slurmd")
        if read and not read.fetched and read.changed > _loaded(picture, host) + _CLOCK_TICK:
            message = "slurmd has not read its configuration since that was changed, so it may lack nodes."
            faults.report(CONFIG_NOT_LOADED, message, "Run `systemctl restart slurmd`; jobs survive.", host)


def _difference(found: Summary, wanted: Summary) -> Finding | None:
    fix = "Run `install`, or copy the controller's files there and restart slurmd."
    if found.fetched:
        fix = "Run `scontrol reconfigure`, or restart the daemon that fetches it."
    if found.meaning != wanted.meaning:
        missing = _lacking(found.nodes, wanted.nodes)
        how = f" It lacks {missing}, so it can't find an address for them." if missing else ""
        return CONFIG_DIFFERS.finding(f"Its {found.path} or topology.conf is not the controller's.{how}", fix)
    if found.text != wanted.text:
        message = f"Its {found.path} differs from the controller's in comments or spacing only."
        return CONFIG_DIFFERS.finding(message, fix, severity="warning")
    return None


@lru_cache(maxsize=32)
def _lacking(found: str, wanted: str) -> str:
    return hostlist(set(expand(wanted)) - set(expand(found)))


def _loaded(picture: Picture, host: str) -> float:
    """The latest time at which the host's slurmd may have read its files."""
    look, controller = picture.looks[host], picture.looks[picture.reference or ""]
    times = [look.started["slurmd"], look.verified]
    if releases.parse(_installed(picture, host) or version(picture)) < (23, 11):
        # It reloads in place and without a trace, whenever the controller does.
        times.append(controller.reconfigured or math.inf)
    return float(max(times))


def _check_versions(picture: Picture, faults: Faults) -> None:
    running = version(picture)
    for host in picture.looks:
        installed = _installed(picture, host)
        node = picture.live_nodes.get(picture.node_of.get(host, ""))
        daemon = running if host == picture.reference else node.version if node else None
        if installed and daemon and not daemon.startswith(installed) and picture.looks[host].started:
            message = f"Slurm {installed} is installed, but its daemon is still {daemon}."
            faults.report(
                VERSION_SKEW, message, "Restart it: slurmdbd first, then slurmctld, then slurmd.", host
            )
        if installed and host != picture.reference and (finding := _skew(installed, running)):
            faults.add(finding, host)
    for name, node in picture.live_nodes.items():
        unvisited = name not in picture.host_of and picture.in_scope(name) and not node.status.asleep
        if unvisited and node.version and (finding := _skew(node.version, running)):
            faults.add(finding, name)


def _skew(own: str, controllers: str) -> Finding | None:
    try:
        theirs, wanted = releases.parse(own), releases.parse(controllers)
    except ValueError:
        return None
    if theirs == wanted:
        return None
    broken = not order.can_talk(wanted, theirs)
    effect = "so they can't talk" if broken else "which works, but only for the time of an upgrade"
    fix = "Upgrade the controller first." if theirs > wanted else f"Upgrade it to {wanted}."
    message = f"It has Slurm {theirs} and the controller {wanted}, {effect}."
    return VERSION_SKEW.finding(message, fix, severity="error" if broken else None)
