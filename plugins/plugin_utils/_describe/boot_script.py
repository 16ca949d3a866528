"""The controllers' `boot-script`, which prints the script by which a machine or an image becomes a node.

Account IDs are filled in when it is run, since only the controller knows them. The key is left out unless it
is asked for: user data can be read by every process on the machine, and an image by whoever can fetch it.
"""

from __future__ import annotations

import shlex

from ...module_utils._config import values
from ...module_utils._host.auth import MUNGE, SLURM, SLURM_KEY, SLURM_KEYS, key_path
from ...module_utils._host.platforms import PLATFORMS
from ...module_utils._store.files import HOOKS, SERVED, UNIT_DIR
from . import health_check, job_tmp, origin, units
from .cloud import FOLDER
from .cluster import CONTROLLER
from .configless import conf_server, joining_options
from .gres import MAKE_DEVICES
from .model import HEADER, Model
from .scripts import IMAGE_MARK, PUT, putting

_GENERATOR = r"""
usage() {
    echo "usage: $0 NODE | $0 [--image [--with-key]] [--dynamic [KEY=VALUE]...]" >&2
    exit 2
}
image= secret= release=
if [ "${1-}" = --image ]; then
    shift
    image=yes
    release=$(PATH=${prefix:+$prefix/bin:}$PATH scontrol -V)
    if [ "${1-}" = --with-key ]; then
        shift
        secret=$(base64 -w0 "$key")
    fi
fi
case ${1-} in
    --dynamic) shift; role="-Z${1+ --conf '$*'}" ;;
    '') [ -n "$image" ] && [ $# = 0 ] || usage; role= ;;
    -*) usage ;;
    *) [ $# = 1 ] && [ -z "$image" ] || usage; role="-N $1" ;;
esac
for word; do
    case $word in *[!A-Za-z0-9_.,:=/+-]*) usage ;; esac
done

cat <<END
#!/bin/sh
# Makes this ${image:+image of a }machine a Slurm node. Run it as root. A node needs the key in $key.
set -eu
options="--conf-server $conf_server${role:+ $role}"
slurm_account="$slurm_user $(id -u "$slurm_user") $(id -g "$slurm_user")"
munge_account="${munge:+munge $(id -u munge) $(id -g munge)}"
release="$release" secret="$secret"
END
"""
_SHARED = r"""
PATH=${prefix:+$prefix/bin:$prefix/sbin:}$PATH:/usr/sbin:/sbin
drop_in=/etc/systemd/system/slurmd.service.d/slurmwright-join.conf
fail() {
    echo "Cannot join the cluster: $*" >&2
    exit 1
}
add_account() {
    getent group "$1" >/dev/null || change "adds the group $1" groupadd --system --gid "$3" "$1"
    getent passwd "$1" >/dev/null || change "adds the account $1" \
        useradd --system --uid "$2" --gid "$1" --home-dir /nonexistent --shell /usr/sbin/nologin "$1"
}
add_accounts() {
    [ -z "$munge" ] || add_account $munge_account
    set -- $slurm_account
    add_account "$@"
    found=$(id -u "$1" 2>/dev/null) || return 0
    [ "$found" = "$2" ] || fail "the account $1 has the ID $found, and the cluster's is $2."
}
has_programs() {
    for program in slurmd scontrol ${munge:+munged}; do command -v "$program" >/dev/null || return 1; done
}
install_packages() {
    if [ -n "$apt_packages" ] && command -v apt-get; then
        apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends \
            install $apt_packages
    elif [ -n "$dnf_packages" ] && command -v dnf; then
        dnf -q -y --setopt=install_weak_deps=False install $dnf_packages
    else
        fail "install slurmd and Slurm's clients${munge:+, and munge,} first."
    fi </dev/null >/dev/null
}
check_prefix() {
    [ -z "$prefix" ] || [ -x "$prefix/sbin/slurmd" ] || fail "the image needs Slurm in $prefix."
}
joining() {
    printf '[Unit]\nConditionPathExists=\n\n[Service]\nEnvironment="OUR_OPTIONS=%s"\n' "$options"
    unit_lines
}
# Clients would prefer an image's old file to the one that slurmd fetches.
drop_conf() { [ ! -e "$conf" ] || change "moves $conf aside" mv "$conf" "$conf.unused"; }
"""
_BOOT = r"""
change() { shift; "$@"; }
[ -s "$key" ] || fail "put the cluster's key into $key first."
add_accounts
sh -c "$own_key"
put_scripts
check_prefix
[ -z "$prefix" ] || systemctl cat slurmd >/dev/null || fail "the image needs a unit for slurmd."
if ! has_programs; then
    systemctl mask --quiet --runtime slurmd
    trap 'systemctl unmask --quiet --runtime slurmd' EXIT
    install_packages
    systemctl unmask --quiet --runtime slurmd
fi

# A container has its host's uptime, from which the controller would conclude that it is yet to boot.
case $options in *" -N "*) ! systemd-detect-virt --quiet --container || options="$options -b" ;; esac
# A running slurmd is left alone if nothing changes, so this may run at every boot.
action=start
if [ "$(cat "$drop_in" 2>/dev/null)" != "$(joining)" ] || [ -e "$conf" ]; then
    action=restart
    mkdir -p "${drop_in%/*}"
    joining >"$drop_in"
    drop_conf
    systemctl daemon-reload
fi
systemctl enable --quiet $munge slurmd
[ -z "$munge" ] || systemctl "$action" munge
systemctl "$action" --no-block slurmd

for _ in $(seq 60); do
    sleep 1
    if [ -e /run/slurm/conf/slurm.conf ] && pgrep -x slurmd >/dev/null && sinfo >/dev/null 2>&1; then
        exit 0
    fi
done
journalctl --unit slurmd --lines 10 --output cat --no-pager >&2
fail "slurmd has not reached the controller. Check the ${munge:-Slurm} key, the clock and the firewall."
"""
_IMAGE = r"""
# With --check it only prints what it would change.
check=${1-}
change() {
    echo "changed: $1"
    shift
    [ "$check" = --check ] || "$@"
}
encoded() { printf '%s\n' "$1" | base64 -w0; }
number() { echo "$1" | sed -E 's/^[^ ]* ([0-9]+)\.([0-9]+).*/\1\2/'; }

[ ! -d /run/systemd/system ] || fail "systemd runs here, so this is no image. Name the image's folder."
add_accounts
check_prefix
has_programs || change "installs the packages" install_packages
if command -v slurmd >/dev/null; then
    own=$(slurmd -V)
    [ "$(number "$own")" -le "$(number "$release")" ] ||
        fail "the image has $own, which is newer than the controller's $release."
    [ "$(number "$own")" -ge "$oldest" ] ||
        fail "the image has $own, to which the controller cannot send the prolog. That takes 23.11."
fi
put_scripts
put_image_files
put "$drop_in" 644 "$(encoded "$(joining)")"
drop_conf

# The key comes at the boot, perhaps late and as root's file.
put "/etc/systemd/system/${munge:-slurmd}.service.d/slurmwright-key.conf" 644 "$(encoded "[Service]
ExecStartPre=+/bin/sh -c '$own_key'
Restart=on-failure
RestartSec=10")"
[ -z "$secret" ] || put "$key" 600 "$secret"
# munge's package makes a key of its own, and the cluster may have had the other method.
for each in $any_key; do
    [ ! -e "$each" ] || [ "$each" = "${secret:+$key}" ] || change "removes $each" rm "$each"
done
[ -n "$munge" ] || ! systemctl --root=/ --quiet is-enabled munge 2>/dev/null ||
    change "disables munge" systemctl --root=/ --quiet disable munge
for service in $munge slurmd; do
    systemctl --root=/ --quiet is-enabled "$service" 2>/dev/null ||
        change "enables $service" systemctl --root=/ --quiet enable "$service"
done
"""
_REJOINER = "/etc/slurmwright/rejoin"
_REJOIN = f"""
# Slurm keeps a node down that has booted after it fell silent, as any does that was declared before its first
# boot. Someone's decision has another reason, or a drain, and stays.
PATH=${{prefix:+$prefix/bin:}}$PATH
export SLURMD_NODENAME="$(uname -n | cut -d. -f1)"
for pause in 2 5 15 40; do
    sleep "$pause"
    case $(sinfo --noheader --all --Node --nodes "$SLURMD_NODENAME" --format '%T %E' | head -n 1) in
        'down Not responding' | 'down Node unexpectedly rebooted')
            [ -x "$check" ] || exec scontrol update "NodeName=$SLURMD_NODENAME" State=RESUME
            scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN 'Reason={health_check.REASON} booting'
            exec "$check"
            ;;
    esac
done
"""


def contribute(model: Model) -> None:
    if model.self_configuring:
        path = f"{model.cluster.config_dir}/{FOLDER}/boot-script"
        model.add_file(path, _generator(model), model.cluster.role(CONTROLLER), 0o755)


def _generator(model: Model) -> str:
    cluster, config = model.cluster, model.bundle.config
    folder, munge = cluster.config_dir, MUNGE.service * (model.bundle.auth != SLURM)
    key = key_path(model.bundle.auth, folder)
    owner, owned = (MUNGE.account, "/etc/munge") if munge else (model.slurm_user, key)
    devices = f"{MAKE_DEVICES}\n" * ("gpu" in values.items(model.setting("GresTypes")))
    common = _settings(key=key, munge=munge, prefix=cluster.prefix)
    of_node = _settings(
        conf=f"{folder}/slurm.conf",
        own_key=f"chown -R {shlex.quote(owner)}: {owned} && chmod -R go= {owned}",
        **{f"{each.manager}_packages": _packages(model, family, munge) for family, each in PLATFORMS.items()},
    )
    hooks = {f"{folder}/{name}": text for name, text in config.items() if name.startswith(f"{HOOKS}/")}
    unit = f"cat <<'UNIT'\n{devices}Restart=on-failure\nRestartSec=10\n{joining_options('slurmd')}UNIT\n"
    shared = f"{common}{of_node}unit_lines() {{\n{unit}}}{_SHARED}{PUT}\n{_function('put_scripts', hooks)}"
    keys = _settings(any_key=f"{MUNGE.key} {folder}/{SLURM_KEY} {folder}/{SLURM_KEYS}")
    image = (
        f"{keys}oldest={2311 if SERVED in config else 0}\n{_function('put_image_files', _image_files(model))}"
    )
    return (
        f"#!/bin/sh\n{HEADER}set -eu\n{common}"
        f"{_settings(conf_server=conf_server(model), slurm_user=model.slurm_user)}{_GENERATOR}"
        f"cat <<'END'\n{shared}END\n"
        f"if [ -n \"$image\" ]; then cat <<'END'\n{image}{_IMAGE}END\nelse cat <<'END'\n{_BOOT}END\nfi\n"
    )


def _settings(**given: str) -> str:
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in given.items())


def _function(name: str, files: dict[str, str]) -> str:
    return "\n".join([f"{name}() {{", *(putting(files) or [":"]), "}\n"])


def _packages(model: Model, family: str, munge: str) -> str:
    """Under the names that the controller's variables give them. None if the family has no such set."""
    platform, host = PLATFORMS[family], model.cluster.hosts[model.cluster.role(CONTROLLER)[0]]
    if (chosen := origin.package_set(host) or "distribution") not in platform.sets:
        return ""
    names = platform.names(chosen, origin.own_names(host))
    kinds = [*filter(None, [munge]), *(() if model.cluster.prefix else ("slurmd", "client"))]
    return " ".join(name for kind in kinds for name in names[kind])


def _image_files(model: Model) -> dict[str, str]:
    settings = _settings(prefix=model.cluster.prefix, check=health_check.path_of(model))
    files = {
        IMAGE_MARK: HEADER,
        _REJOINER: f"#!/bin/sh\n{HEADER}{settings}{_REJOIN}",
        f"{UNIT_DIR}/slurmd.service.d/slurmwright-rejoin.conf": (
            f"{HEADER}[Service]\nExecStartPost=-+/usr/bin/systemd-run --quiet --collect {_REJOINER}\n"
        ),
        **health_check.of_images(model),
    }
    if model.bundle.job_tmp_base:
        files[job_tmp.SWEEPER] = job_tmp.sweeping(model.bundle.job_tmp_base)
    return {**files, **units.of_images(model)}
