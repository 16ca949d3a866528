#!/bin/sh
# The machine is its own NFS server. Open MPI recognises version 3 only.
set -eu
mkdir -p /srv/export /nfs
install -d -o alice /srv/export/alice
systemctl start nfs-server
exportfs -o rw,no_subtree_check 127.0.0.1:/srv/export
mount -t nfs -o vers=3,nolock 127.0.0.1:/srv/export /nfs
echo 'export TMPDIR=/nfs/alice' >/etc/profile.d/tmpdir.sh
