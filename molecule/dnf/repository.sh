#!/bin/sh
# Repacks Debian's Slurm as RPMs with Enterprise Linux's names, in /shared/rpms/RELEASE.
set -eu
release=$1
slurm=$(dpkg-deb --field /srv/packages/slurmd_*.deb Version | cut -d- -f1)
work=$(mktemp -d)

# NAME REQUIRES DEB...
repack() {
    name=$1 requires=$2
    shift 2
    mkdir "$work/$name"
    for deb; do dpkg-deb --extract /srv/packages/"$deb"_*.deb "$work/$name"; done
    rm -rf "$work/$name/usr/share" "$work/$name/etc/init.d"
    find "$work/$name" -path '*/sbin/*-wlm' -exec sh -c 'ln -s "${0##*/}" "${0%-wlm}"' {} ';'
    (cd "$work/$name" && find . ! -type d -printf '/%P\n') >"$work/$name.files"
    cat >"$work/$name.spec" <<SPEC
%define __os_install_post %{nil}
%define _build_id_links none
%define _binary_payload w0.ufdio
Name: $name
Version: $slurm
Release: $release
Summary: Debian's files
License: GPL
AutoReqProv: no
Provides: /bin/sh
${requires:+Requires: $requires = $slurm-$release}
%description
%install
cp -a $work/$name/. %{buildroot}
%post
install -d -o munge -g munge -m 700 /etc/munge /var/lib/munge /var/log/munge
ldconfig
systemctl daemon-reload
%files -f $work/$name.files
SPEC
    rpmbuild --quiet -bb --define "_rpmdir /shared/rpms/$release" "$work/$name.spec"
}

repack munge "" munge
repack slurm "" slurm-client slurm-wlm-basic-plugins slurm-wlm-jwt-plugin
for daemon in slurmctld slurmd slurmrestd sackd; do repack "slurm-$daemon" slurm $daemon; done
createrepo_c --quiet /shared/rpms
