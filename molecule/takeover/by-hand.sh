#!/bin/sh
# A site's own accounts, key, paths and units. ctl and n1 have slurm.conf on shared storage, which n1 may
# only read. n2 has a copy.
set -eu
host=$(hostname)
useradd --system --uid 777 --user-group sched
useradd --system --uid 778 --user-group munge
case $host in ctl) packages="slurmctld firewalld" ;; n1) packages="slurmd ufw" ;; *) packages=slurmd ;; esac
systemctl mask --runtime slurmctld slurmd munge firewalld
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install slurm-client $packages
systemctl unmask --runtime slurmctld slurmd munge firewalld

echo "the key that this site has always had" >/etc/munge/munge.key
chmod 0400 /etc/munge/munge.key
install -d -o sched /srv/sched
install -d -o sched -m 0750 /srv/sched/state /srv/sched/log
cd /etc/slurm
cat >slurm.conf <<END
# Kept by hand since 2019.
ClusterName=legacy
SlurmctldHost=ctl
SlurmctldPort=7002
SlurmdPort=7003
SrunPortRange=50000-50100
SlurmUser=sched
StateSaveLocation=/srv/sched/state
SlurmdSpoolDir=/srv/sched/spool
SlurmctldPidFile=/srv/sched/slurmctld.pid
SlurmctldLogFile=/srv/sched/log/slurmctld.log
SlurmdLogFile=/srv/sched/log/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
selecttype=select/cons_tres
SelectTypeParameters=CR_CPU
Epilog=/etc/slurm/epilog.sh
Include nodes.conf
Include /etc/slurm/partitions.conf
END
printf '# Ask J\374rgen before you change this.\nCgroupPlugin=%s\n' "$1" >cgroup.conf
cat >nodes.conf <<END
NodeName=DEFAULT CPUs=1 RealMemory=500 State=UNKNOWN
NodeName=n1 Feature=old
NodeName=n2 Weight=5
END
cat >partitions.conf <<END
PartitionName=DEFAULT MaxTime=2-0 State=UP
PartitionName=work Nodes=n[1-2] Default=YES
PartitionName=short Nodes=n2 MaxTime=30
END
printf '#!/bin/sh\nexit 0\n' >epilog.sh
chmod 0750 epilog.sh
echo "Do not lose these notes." >NOTES
chown sched:adm slurm.conf
chmod 0664 slurm.conf

case $host in
    ctl)
        mv slurm.conf /shared/slurm.conf
        ln -s /shared/slurm.conf slurm.conf
        mkdir /etc/systemd/system/slurmctld.service.d
        printf '[Service]\nUser=sched\nGroup=sched\n' >/etc/systemd/system/slurmctld.service.d/site.conf
        ;;
    n1)
        mount --bind -o ro /shared /mnt
        ln -sf /mnt/slurm.conf slurm.conf
        while [ ! -e slurm.conf ]; do sleep 0.2; done
        ;;
    n2) echo "# Copied from ctl." >>nodes.conf ;;
esac
systemctl daemon-reload
systemctl restart munge "${packages%% *}"
