"""systemd units for a Slurm in a prefix, and the account in those of packages.

A run leaves out the ones that a host's own make needless: see `_checks/takeover.py`.
"""

from __future__ import annotations

import shlex

from ...module_utils._host.installation import PROFILE
from ...module_utils._host.services import DAEMONS
from ...module_utils._store.files import UNIT_DIR
from .model import HEADER, Model

ACCOUNT_DROP_IN = "account"


def unit_path(service: str) -> str:
    return f"{UNIT_DIR}/{service}.service"


def contribute(model: Model) -> None:
    cluster, user = model.cluster, model.slurm_user
    for service, hosts in model.bundle.services.items():
        if cluster.prefix:
            for fetching in (False, True):
                chosen = (host for host in hosts if (host in model.bundle.configless) == fetching)
                model.add_file(unit_path(service), _unit(model, service, fetching), chosen)
        elif DAEMONS[service].as_slurm_user and user != "slurm" and model.release >= (23, 11):
            model.add_drop_in(service, ACCOUNT_DROP_IN, f"[Service]\nUser={user}\nGroup=\n", hosts)
    if cluster.prefix:
        model.add_file(PROFILE, _profile(model), cluster.hosts)


def of_images(model: Model) -> dict[str, str]:
    """Texts by path."""
    if not model.cluster.prefix:
        return {}
    return {unit_path("slurmd"): _unit(model, "slurmd", True), PROFILE: _profile(model)}


def _unit(model: Model, service: str, fetching: bool) -> str:
    notifies = model.release >= (23, 11) and DAEMONS[service].reads_conf
    arguments = "127.0.0.1:6820" if service == "slurmrestd" else "--systemd" if notifies else "-D -s"
    after = {"slurmdbd": " mariadb.service mysqld.service", "slurmrestd": " slurmctld.service"}
    # Before 23.11 the daemons start as root, which writes their pid file, and change the account themselves.
    unprivileged = DAEMONS[service].as_slurm_user and model.release >= (23, 11)
    told = model.cluster.variables["slurm_config_dir"] and not fetching
    lines = [
        "[Unit]",
        f"Description=Slurm's {DAEMONS[service].role}, from {model.cluster.prefix}",
        "Wants=network-online.target",
        f"After=network-online.target remote-fs.target sssd.service munge.service{after.get(service, '')}",
        f"RequiresMountsFor={model.cluster.prefix} {model.cluster.config_dir}",
        "",
        "[Service]",
        f"Type={'notify' if notifies else 'simple'}",
        *([f"User={model.slurm_user}"] if unprivileged else []),
        *([f"Environment=SLURM_CONF={model.cluster.config_dir}/slurm.conf"] if told else []),
        *(f"EnvironmentFile=-/etc/{folder}/{service}" for folder in ("sysconfig", "default")),
        f"ExecStart={model.cluster.prefix}/sbin/{service} ${service.upper()}_OPTIONS {arguments}",
        *([] if service == "slurmrestd" else ["ExecReload=/bin/kill -HUP $MAINPID"]),
        *DAEMONS[service].unit,
        "LimitNOFILE=131072",
        "LimitMEMLOCK=infinity",
        "TasksMax=infinity",
        "",
        "[Install]",
        "WantedBy=multi-user.target",
    ]
    return HEADER + "".join(f"{line}\n" for line in lines)


def _profile(model: Model) -> str:
    prefix, conf = model.cluster.prefix, f"{model.cluster.config_dir}/slurm.conf"
    text = f'{HEADER}export PATH="{prefix}/bin:{prefix}/sbin:$PATH"\n'
    if any(host.variables["slurm_cluster_wrappers"] for host in model.cluster.hosts.values()):
        text += f'PATH={shlex.quote(model.cluster.variables["slurm_cluster_wrappers_dir"])}:"$PATH"\n'
    if model.cluster.variables["slurm_config_dir"]:
        text += f'[ -n "${{SLURM_CONF-}}" ] || [ ! -e {conf} ] || export SLURM_CONF={conf}\n'
    return text
