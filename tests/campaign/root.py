"""The first process of a worker's namespaces: it builds a root from the image and starts the worker."""

from __future__ import annotations

import ctypes
import os
import socket
import sys
from pathlib import Path

from lab.system import run, write_files

from .site import ADDRESS, CONTROLLER, NODE_NUMBERS

_REPOSITORY = Path(__file__).resolve().parents[2]
_COLLECTION = "srv/code/ansible_collections/slurmwright/cluster"
_OTHER_HOSTS = {"10.77.0.12": "ctl2", "10.77.0.31": "other"}
_MNT_DETACH = 2
_MOUNTS = f"""
mount -t tmpfs -o mode=755 tmpfs /run
cd /run
mkdir root upper work
mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" overlay root
cd root
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
mkdir -p run/munge dev/shm srv/bytecode srv/code/tests {_COLLECTION}/plugins old
mount -t tmpfs tmpfs dev/shm
for device in null:3 zero:5 random:8 urandom:9 nvidia0:3 nvidia1:5 nvidia2:7 nvidia3:8; do
    mknod -m 666 "dev/${{device%:*}}" c 1 "${{device#*:}}"
done
ln -s /proc/self/fd dev/fd
mount --bind -o ro "$2/plugins" {_COLLECTION}/plugins
mount --bind -o ro "$2/tests" srv/code/tests
mount --bind "$3" srv/bytecode
"""
_ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "PYTHONPATH": "/srv/code",
    "PYTHONPYCACHEPREFIX": "/srv/bytecode",
}


def main(image: str, bytecode: str) -> None:
    if os.getpid() != 1:
        sys.exit("This replaces the root folder, so it runs only as the first process of new namespaces.")
    socket.sethostname(CONTROLLER)
    hosts = {
        ADDRESS: CONTROLLER,
        **{f"10.77.0.2{number}": f"n{number}" for number in NODE_NUMBERS},
        **_OTHER_HOSTS,
    }
    links = ["link add x0 type veth peer x1", *(f"address add {address}/24 dev x0" for address in hosts)]
    run(
        "ip",
        "-batch",
        "-",
        stdin="\n".join([*links, *(f"link set {name} up" for name in ("lo", "x0", "x1")), ""]),
    )
    run("sh", "-ec", _MOUNTS, "sh", image, _REPOSITORY, bytecode)
    os.chdir("/run/root")
    names = "127.0.0.1 localhost\n" + "".join(f"{address} {name}\n" for address, name in hosts.items())
    sources = "passwd: files\ngroup: files\nhosts: files\n"
    write_files(Path(), {"etc/hosts": names, "etc/nsswitch.conf": sources, ".campaign": ""})
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.pivot_root(b".", b"old") or libc.umount2(b"/old", _MNT_DETACH):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.chdir("/")
    # The shell stays the first process, and so reaps the daemons that end.
    os.execve("/bin/sh", ["sh", "-c", "ulimit -n 1024; python3 -m tests.campaign.worker; exit"], _ENVIRONMENT)


if __name__ == "__main__":
    main(*sys.argv[1:])
