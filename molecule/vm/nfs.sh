#!/bin/sh
# The machine is its own NFS server.
set -eu
mkdir -p /srv/export /nfs
install -d -o alice /srv/export/alice
systemctl start nfs-server
exportfs -o rw,fsid=0,no_subtree_check 127.0.0.1:/srv/export
mount -t nfs4 127.0.0.1:/ /nfs
echo 'export TMPDIR=/nfs/alice' >/etc/profile.d/tmpdir.sh
