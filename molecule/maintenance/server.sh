#!/bin/sh
set -eu
mkdir /scratch
echo 'tmpfs /scratch tmpfs size=10M,nofail' >>/etc/fstab
mount /scratch

# A container has its machine's uptime, so slurmd must claim the reboot, at its first start after one.
mkdir -p /etc/systemd/system/slurmd.service.d
cat >/etc/systemd/system/slurmd.service.d/lab.conf <<'END'
[Service]
EnvironmentFile=-/run/lab.options
ExecStartPre=/bin/sh -c 'if [ -e /run/lab.options ]; then : >/run/lab.options; else echo SLURMD_OPTIONS=-b >/run/lab.options; fi'
END
