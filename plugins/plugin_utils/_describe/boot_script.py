"""The controllers' `boot-script`, which prints the script by which a fresh machine becomes a node.

Account IDs are filled in when it is run, since only the controller knows them. The munge key is not: user
data can be read by every process on the machine.
"""

from __future__ import annotations

import base64
import shlex

from ...module_utils._config import values
from ...module_utils._host.installation import CONFIG_DIR
from ...module_utils._store.files import HOOKS
from .cloud import FOLDER
from .cluster import CONTROLLER
from .configless import conf_server
from .gres import MAKE_DEVICES
from .model import HEADER, Model

_GENERATOR = r"""
usage() {
    echo "usage: $0 NODE | $0 --dynamic [KEY=VALUE]..." >&2
    exit 2
}
case ${1-} in
    --dynamic) shift; role="-Z${1+ --conf '$*'}" ;;
    '' | -*) usage ;;
    *) [ $# = 1 ] || usage; role="-N $1" ;;
esac
for word; do
    case $word in *[!A-Za-z0-9_.,:=/+-]*) usage ;; esac
done

cat <<END
#!/bin/sh
# Makes this machine a Slurm node. Run it as root, once the cluster's key is in /etc/munge/munge.key.
set -eu
options="--conf-server $conf_server $role"
slurm_account="$slurm_user $(id -u "$slurm_user") $(id -g "$slurm_user")"
munge_account="munge $(id -u munge) $(id -g munge)"
END
cat <<'END'

fail() {
    echo "Cannot join the cluster: $*" >&2
    exit 1
}
add_account() {
    getent group "$1" >/dev/null || groupadd --system --gid "$3" "$1"
    getent passwd "$1" >/dev/null ||
        useradd --system --uid "$2" --gid "$1" --home-dir /nonexistent --shell /usr/sbin/nologin "$1"
}

[ -s /etc/munge/munge.key ] || fail "put the cluster's key into /etc/munge/munge.key first."
add_account $munge_account
set -- $slurm_account
add_account "$@"
[ "$(id -u "$1")" = "$2" ] || fail "the account $1 has the ID $(id -u "$1"), and the cluster's is $2."
chown -R munge: /etc/munge
chmod -R go= /etc/munge
@HOOKS@
if ! command -v slurmd >/dev/null || ! command -v scontrol >/dev/null || ! command -v munged >/dev/null; then
    command -v apt-get >/dev/null || fail "install slurmd, Slurm's clients and munge first."
    systemctl mask --quiet --runtime slurmd
    trap 'systemctl unmask --quiet --runtime slurmd' EXIT
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends \
        install munge slurmd slurm-client >/dev/null
    systemctl unmask --quiet --runtime slurmd
fi

# A container has its host's uptime, from which the controller would conclude that it is yet to boot.
case $options in *" -N "*) ! systemd-detect-virt --quiet --container || options="$options -b" ;; esac
drop_in=/etc/systemd/system/slurmd.service.d/slurmwright-join.conf
wanted="[Unit]
ConditionPathExists=

[Service]
Environment=\"SLURMD_OPTIONS=$options\"
@DEVICES@Restart=on-failure
RestartSec=10"
# A running slurmd is left alone if nothing changes, so this may run at every boot.
action=start
if [ "$(cat "$drop_in" 2>/dev/null)" != "$wanted" ] || [ -e /etc/slurm/slurm.conf ]; then
    action=restart
    mkdir -p "${drop_in%/*}"
    echo "$wanted" >"$drop_in"
    # Clients would prefer an image's old file to the one that slurmd fetches.
    [ ! -e /etc/slurm/slurm.conf ] || mv /etc/slurm/slurm.conf /etc/slurm/slurm.conf.unused
    systemctl daemon-reload
fi
systemctl enable --quiet munge slurmd
systemctl "$action" munge
systemctl "$action" --no-block slurmd

for _ in $(seq 60); do
    sleep 1
    if [ -e /run/slurm/conf/slurm.conf ] && pgrep -x slurmd >/dev/null && sinfo >/dev/null 2>&1; then
        exit 0
    fi
done
journalctl --unit slurmd --lines 10 --output cat --no-pager >&2
fail "slurmd has not reached the controller. Check the munge key, the clock and the firewall."
END
"""


def contribute(model: Model) -> None:
    if model.self_configuring:
        hooks = {name: text for name, text in model.bundle.config.items() if name.startswith(f"{HOOKS}/")}
        folder, user = model.cluster.config_dir, model.slurm_user
        gpus = "gpu" in values.items(model.setting("GresTypes"))
        script = generator(conf_server(model), user, hooks, folder, model.cluster.prefix, gpus=gpus)
        model.add_file(f"{folder}/{FOLDER}/boot-script", script, model.cluster.role(CONTROLLER), 0o755)


def generator(
    conf_server: str,
    slurm_user: str,
    hooks: dict[str, str],
    folder: str = CONFIG_DIR,
    prefix: str = "",
    *,
    gpus: bool = False,
) -> str:
    """`hooks` are the prologs and epilogs by name, which the controller does not serve."""
    settings = f"conf_server={shlex.quote(conf_server)}\nslurm_user={shlex.quote(slurm_user)}\n"
    installing = "".join(
        f"echo {base64.b64encode(text.encode()).decode()} | base64 -d | "
        f"install -D -m 0755 /dev/stdin {shlex.quote(f'{folder}/{name}')}\n"
        for name, text in hooks.items()
    )
    if prefix:
        installing += (
            f"PATH={prefix}/bin:{prefix}/sbin:$PATH\n"
            f"[ -x {prefix}/sbin/slurmd ] && {{ command -v munged && systemctl cat slurmd; }} >/dev/null ||\n"
            f'    fail "the image needs munge, Slurm in {prefix} and a unit for slurmd."\n'
        )
    body = _GENERATOR.replace(f"{CONFIG_DIR}/slurm.conf", f"{folder}/slurm.conf").replace(
        "@HOOKS@", installing
    )
    body = body.replace("@DEVICES@", f"{MAKE_DEVICES}\n" if gpus else "")
    return f"#!/bin/sh\n{HEADER}set -eu\n{settings}{body}"
