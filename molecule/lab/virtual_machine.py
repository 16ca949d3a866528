"""A lab host with a kernel of its own, for what containers lack: cgroup controllers and NFS."""

from __future__ import annotations

import platform
import shlex
from dataclasses import dataclass
from pathlib import Path

from . import images
from .machine import Machine
from .network import Namespace
from .system import LabError, run, write_files

# Emulation is slow, so all that a test needs besides Slurm is installed ahead.
_INSTALLED = (
    "initramfs-tools",
    "kmod",
    "libpam-systemd",
    "linux-image-cloud-amd64",
    "nfs-kernel-server",
    "openmpi-bin",
    "python3-mpi4py",
    "udev",
    "zstd",
)
_UNIT = """\
[Unit]
Description=The host's own files and address
DefaultDependencies=no
After=systemd-udev-trigger.service
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -ec '[ -e /etc/lab.ip ] || { tar -xf /dev/vdb -C /; sync; }; ip -batch /etc/lab.ip'

[Install]
WantedBy=sysinit.target
"""
_SETUP = f"""
printf %s {shlex.quote(_UNIT)} > /etc/systemd/system/lab.service
systemctl enable lab.service
echo virtio_net >> /etc/initramfs-tools/modules
update-initramfs -u
systemd-machine-id-setup
python3 -m compileall -q /usr/lib/python3* || true
install -d -o {images.USER} -g {images.USER} /home/{images.USER}
"""
_KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 loglevel=4 net.ifnames=0 fsck.mode=skip "
    # The rest saves work, or allows time for it, under emulation.
    "mitigations=off init_on_alloc=0 audit=0 apparmor=0 nowatchdog cryptomgr.notests "
    "systemd.condition_needs_update=no systemd.getty_auto=no systemd.ssh_auto=no "
    "systemd.mask=e2scrub_reap.service systemd.mask=getty.target systemd.default_timeout_start_sec=600"
)


def image(suite: str) -> Path:
    """Return a folder with a disk, and the kernel and initrd that boot it."""
    if platform.machine() != "x86_64":
        raise LabError("The lab's virtual machine needs an x86-64 machine.")
    offered, extra = images.repository(suite), images.download(suite, "vm-packages", _INSTALLED)

    def build(folder: Path) -> None:
        root = folder / "root"
        images.install(suite, root, extra, _INSTALLED, _SETUP)
        run("cp", "-rT", offered, f"{root}{images.REPOSITORY_MOUNT}")
        write_files(root, {"/etc/fstab": ""})
        for name in ("vmlinuz", "initrd.img"):
            run("cp", next(root.glob(f"boot/{name}-*")), folder / name)
        run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk.raw", "8G")
        run("rm", "-rf", "--one-file-system", root)

    return images.cached(suite, "vm", (str(offered), str(extra), _SETUP), build)


@dataclass(frozen=True)
class VirtualMachine(Machine):
    def boot(self, base: Path, switch: Namespace, tap: str, hardware_address: str) -> None:
        """Start without waiting. On its first boot the host unpacks `disk` from a second drive."""
        overlay, own_files = self.folder / "disk.qcow2", self.folder / "disk.tar"
        if not overlay.exists():
            run("tar", "-cf", own_files, "-C", self.disk, ".")
            run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", base / "disk.raw", overlay)
        # No KVM: inside another virtual machine it may open, and then fail as the kernel starts.
        # On a busy machine, two emulating threads would spend their time waiting for each other.
        qemu = f"""
            nsenter --net={switch.path} qemu-system-x86_64 -accel tcg,thread=single -smp 2 -m 2048
            -nodefaults -display none -serial stdio -no-reboot
            -kernel {base}/vmlinuz -initrd {base}/initrd.img
            -drive file={overlay},if=virtio,cache=unsafe
            -drive file={own_files},if=virtio,format=raw,readonly=on
            -netdev tap,id=lab,ifname={tap},script=no,downscript=no
            -device virtio-net-pci,netdev=lab,romfile=,mac={hardware_address} -device virtio-rng-pci
        """
        # It is one process among the containers' many, and at an equal share its boot would time out.
        priority = ["renice -n -10 $$ || :", "echo -10 > /proc/$$/autogroup || :"]
        self._start(priority, [*qemu.split(), "-append", f"{_KERNEL_OPTIONS} systemd.hostname={self.name}"])
