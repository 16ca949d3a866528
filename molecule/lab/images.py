"""Debian images and their package repositories, built once and cached by recipe."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from .system import locked, run, write_files

CACHE = Path("/var/cache/slurmwright-lab")
RELEASES = {"bookworm": "22.05", "trixie": "24.11", "forky": "26.05"}
DEFAULT_SUITE = "trixie"
USER = "alice"
USER_ID = 1500
COMMA_LOCALE = "de_DE.UTF-8"
REPOSITORY_MOUNT = "/srv/packages"

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_INSTALLED = (
    "ca-certificates",
    "dbus",
    "iproute2",
    "less",
    "locales",
    "mount",
    "netbase",
    "openssh-server",
    "passwd",
    "procps",
    "python3",
    "python3-apt",
    "sudo",
    "systemd",
    "systemd-sysv",
    "tzdata",
)
# A package that the suite lacks is left out.
_OFFERED = (
    "firewalld",
    "ibsim-utils",
    "infiniband-diags",
    "libnss-myhostname",
    "libpam-slurm-adopt",
    "libpmix-dev",
    "lldpd",
    "logrotate",
    "lua5.1",
    "mariadb-server",
    "munge",
    "nftables",
    "openmpi-bin",
    "python3-mpi4py",
    "sackd",
    "slurm-client",
    "slurm-wlm-basic-plugins",
    "slurm-wlm-jwt-plugin",
    "slurm-wlm-mysql-plugin",
    "slurmctld",
    "slurmd",
    "slurmdbd",
    "slurmrestd",
    "ufw",
)
_DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/info/*",
    "path-exclude=/usr/share/man/*",
)
_FILES = {
    "/etc/apt/sources.list": f"deb [trusted=yes] file:{REPOSITORY_MOUNT} ./\n",
    "/etc/apt/apt.conf.d/90lab": 'Acquire::Languages "none";\nDpkg::Use-Pty "false";\n',
    "/etc/locale.gen": f"{COMMA_LOCALE} UTF-8\n",
    "/etc/resolv.conf": "",
    "/etc/ssh/sshd_config.d/lab.conf": "HostKey /etc/ssh/ssh_host_ed25519_key\nMaxSessions 100\n",
}
_SETUP = f"""
locale-gen
useradd --uid {USER_ID} --user-group --no-create-home --shell /bin/bash {USER}
sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer console-getty.service
rm -f /etc/apt/apt.conf.d/70debconf /etc/apt/apt.conf.d/99mmdebstrap /etc/ssh/ssh_host_*
"""


def image(suite: str) -> Path:
    """Return the root folder of a bare host: systemd, sshd and Python, without Slurm or munge."""

    def build(folder: Path) -> None:
        root = folder / "root"
        run(
            "mmdebstrap",
            "--variant=apt",
            f"--keyring={_KEYRING}",
            f"--include={','.join(_INSTALLED)}",
            *(f"--aptopt={option}" for option in _apt_options()),
            *(f"--dpkgopt={option}" for option in _DPKG_OPTIONS),
            suite,
            root,
            *_debian_mirror(),
        )
        shutil.move(root / "etc/apt/sources.list", folder / "sources.list")
        (root / "etc/resolv.conf").unlink(missing_ok=True)
        write_files(root, _FILES)
        run("chroot", root, "sh", "-ec", _SETUP)

    return cached(suite, "image", (_INSTALLED, _DPKG_OPTIONS, _FILES, _SETUP), build) / "root"


def repository(suite: str) -> Path:
    """Return the apt repository of lab hosts, with Slurm and the other offered packages."""
    return download(suite, "packages", _OFFERED)


def download(suite: str, kind: str, packages: tuple[str, ...]) -> Path:
    """Return an apt repository with some packages, and all that they need beyond the image."""
    root = image(suite)

    def build(folder: Path) -> None:
        with_settings = _own_apt(folder, root, "deb")
        available = set(run(*with_settings, "apt-cache", "pkgnames").split())
        run(*with_settings, "apt-get", "install", "-y", "--download-only", *available.intersection(packages))
        shutil.rmtree(folder / "apt")
        shutil.rmtree(folder / "partial")
        (folder / "Packages").write_text(run("apt-ftparchive", "packages", ".", cwd=folder), encoding="utf-8")

    return cached(suite, kind, (str(root), packages), build)


def source_tarball(suite: str, package: str) -> Path:
    """Return the upstream tarball in one of Debian's source packages."""
    root = image(suite)

    def build(folder: Path) -> None:
        run(*_own_apt(folder, root, "deb-src"), "apt-get", "source", "--download-only", package, cwd=folder)
        shutil.rmtree(folder / "apt")

    return min(cached(suite, "source", (str(root), package), build).glob("*.orig.tar.*"))


def _own_apt(folder: Path, root: Path, kind: str) -> tuple[str, ...]:
    """Set up an apt for the image's mirror in `folder`, and return what to put before its commands."""
    apt = folder / "apt"
    settings = [
        f'Dir "{apt}";',
        f'Dir::Cache::archives "{folder}";',
        f'Dir::Etc::sourcelist "{apt}/sources.list";',
        f'Dir::Etc::trustedparts "{apt}/keys";',
        f'Dir::State::status "{root}/var/lib/dpkg/status";',
        'APT::Install-Recommends "false";',
        'APT::Sandbox::User "root";',
        'Acquire::Languages "none";',
        *(f"{option};" for option in _apt_options()),
    ]
    sources = (root.parent / "sources.list").read_text().replace("deb ", f"{kind} ")
    write_files(apt, {"apt.conf": "\n".join(settings), "sources.list": sources})
    for needed in ("keys", "var/lib/apt/lists/partial", "var/cache/apt"):
        (apt / needed).mkdir(parents=True)
    shutil.copy(_KEYRING, apt / "keys")
    with_settings = ("env", f"APT_CONFIG={apt}/apt.conf")
    run(*with_settings, "apt-get", "update", "--error-on=any")
    return with_settings


def install(suite: str, root: Path, source: Path, packages: tuple[str, ...], setup: str) -> None:
    """Make a copy of the image with packages of a repository installed, and run a script in it."""
    run("cp", "-a", image(suite), root)
    script = f"""
        printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
        chmod +x /usr/sbin/policy-rc.d
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {" ".join(packages)}
        rm -r /usr/sbin/policy-rc.d /var/lib/apt/lists/*
    """
    steps = f"""
        mount --bind -o ro,X-mount.mkdir {source} {root}{REPOSITORY_MOUNT}
        mount -t proc proc {root}/proc
        chroot {root} sh -ec "$0"
    """
    run("unshare", "--mount", "--net", "sh", "-ec", steps, script + setup)


def cached(suite: str, kind: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills for a recipe. A build that was cut short is never used."""
    fcntl.flock(_cache_lock(), fcntl.LOCK_SH)
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    folder = CACHE / suite / kind / digest
    if not folder.exists():
        with locked(folder.parent):
            if not folder.exists():
                print(f"Building the {suite} {kind}, once, in {folder.parent}", file=sys.stderr)
                partial = folder.with_name("partial")
                run("rm", "-rf", "--one-file-system", partial)
                partial.mkdir()
                build(partial)
                partial.rename(folder)
    return folder


def drop_cache() -> bool:
    """Remove every image and repository, unless a process that has asked for one still runs."""
    try:
        fcntl.flock(_cache_lock(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    run("rm", "-rf", "--one-file-system", CACHE)
    return True


@cache
def _cache_lock() -> int:
    """A descriptor that stays open, and so keeps its lock, for as long as this process lives."""
    CACHE.mkdir(parents=True, exist_ok=True)
    return os.open(CACHE, os.O_RDONLY)


def _debian_mirror() -> list[str]:
    """Return the machine's own Debian mirror. Without one, as on Ubuntu, mmdebstrap uses its default."""
    query = ("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Identifier: Packages")
    return run(*query).split()[:1]


def _apt_options() -> list[str]:
    """Return the machine's download settings, such as proxies, each as `Name "value"`."""
    lines = run("apt-config", "dump", "--no-empty", "Acquire").splitlines()
    wanted = ("acquire::check-", "acquire::http", "acquire::force", "acquire::retries")
    return [line.rstrip(";") for line in lines if line.lower().startswith(wanted)]
