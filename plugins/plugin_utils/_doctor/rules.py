"""The findings of the doctor and of the cross-host checks."""

from __future__ import annotations

from ...module_utils._findings import Rule

HOST_NOT_EXAMINED = Rule(
    "host-not-examined",
    "error",
    "A host could not be reached or read, so nothing is known of it.",
    "The other hosts are examined all the same. A node that Slurm has powered down need not answer.",
)
NAME_UNRESOLVED = Rule(
    "name-unresolved",
    "error",
    "A name that Slurm looks up does not resolve on a host that needs it.",
    "The controller, srun and every relaying node resolve a node's NodeAddr for themselves; it defaults to "
    'NodeHostname, and that to NodeName. Where that fails, Slurm says "Can\'t find an address". With '
    "cloud_dns this holds for cloud nodes too, whatever address the controller has learnt.",
)
NAME_IS_LOOPBACK = Rule(
    "name-resolves-to-loopback",
    "error",
    "A host's name or address means the local machine, in a cluster of several.",
    "Debian's installer puts the host's own name on a 127.0.1.1 line of /etc/hosts. A daemon that looks such "
    "a name up talks to itself. Where slurm.conf has the real address this is a warning: Slurm is safe, but "
    "MPI libraries and other programs that publish their host's address are not.",
)
ADDRESS_WRONG = Rule(
    "address-not-the-hosts",
    "error",
    "The address at which Slurm would look for a host is not one that the host has.",
    "A stale DNS record, /etc/hosts line or NodeAddr is the usual cause. Such an address is not contacted. "
    "If the node works all the same, as behind address translation, this is a warning.",
)
ADDRESS_SHARED = Rule(
    "address-shared",
    "error",
    "Several hosts have the address at which Slurm looks for one of them.",
    "Messages reach whichever answers first. Cloned machines, and container bridges that have the same "
    "address everywhere, are the usual causes.",
)
PORT_BLOCKED = Rule(
    "port-blocked",
    "error",
    "One of Slurm's ports can't be reached from a host that needs it.",
    "Every host connects to SlurmctldPort; the controller, srun and other nodes to SlurmdPort; and nodes and "
    "the controller back to the ports on which srun listens, which are any unless SrunPortRange is set.",
)
MUNGE_DOWN = Rule(
    "munge-not-working",
    "error",
    "A host can't make a munge credential.",
    "Without a running munged, no daemon or client of that host can send or read a message.",
)
KEY_DIFFERS = Rule(
    "auth-key-differs",
    "error",
    "A host has another munge key, or slurm.key, than the rest of the cluster.",
    "Its messages are refused as invalid, and it refuses the others'. A credential made on the controller is "
    "decoded on each host. If only the file differs from what munged has loaded, this is a warning.",
)
CLOCK_SKEW = Rule(
    "clock-skew",
    "warning",
    "A host's clock differs from most of the cluster's.",
    "From five seconds this is a warning, since launch credentials and logs depend on the time. Beyond the "
    "lifetime of a credential, by default five minutes with munge and one with auth/slurm, every message is "
    "refused and it is an error.",
)
DAEMON_DOWN = Rule(
    "daemon-down",
    "error",
    "slurmctld or slurmd does not run, does not listen on its port, or does not answer.",
    "For a daemon that has ended, the finding quotes the decisive lines of its log.",
)
CONFIG_DIFFERS = Rule(
    "config-differs",
    "error",
    "A host reads another slurm.conf or topology.conf than the controller, or none.",
    "A host whose file lacks a node can't relay or send to it, and says \"Can't find an address\". If only "
    "comments or spacing differ this is a warning, as the controller then merely logs errors.",
)
CONFIG_NOT_LOADED = Rule(
    "config-not-loaded",
    "warning",
    "A daemon has not read its configuration since that was changed.",
    "It goes on with the old nodes and settings, so as a relay it can't find nodes that were added. The "
    "controller is compared by Slurm's own hash, and slurmd by the time of the file. Up to 23.02 a reload "
    "shows only in the controller's log file, so a slurmd that was sent SIGHUP directly is named wrongly.",
)
NODE_OUT = Rule(
    "node-out-of-service",
    "error",
    "A node is down, drained, invalid or not responding.",
    "The finding gives Slurm's reason, and the other findings that explain it. A node that a person took "
    "out is a warning. Nodes that are powered down, or on their way up or down, are not judged.",
)
VERSION_SKEW = Rule(
    "version-skew",
    "warning",
    "A host has another Slurm release than the controller, or a daemon is older than its package.",
    "It is an error where the two can't talk: no node or client may be newer than the controller, nor more "
    "than two releases older (three from 24.11).",
)
SUBMISSION_FAILED = Rule(
    "submission-failed",
    "error",
    "sbatch fails on a login host or controller before Slurm can judge the job, or job_submit.lua throws.",
    "The account nobody runs `sbatch --test-only`, which queues nothing. A refusal by the site's policy is "
    "no failure. The usual cause is a client plugin that does not load.",
)
STEP_FAILED = Rule(
    "step-failed",
    "error",
    "A real job step, launched as slurm_doctor_user, did not run on all of its nodes.",
    "The step spans idle nodes of one partition, more of them than TreeWidth where there are enough, so that "
    "it passes through relays. If no step could be tried, because no node is idle, this is a warning.",
)
MPI_FAILED = Rule(
    "mpi-failed",
    "error",
    "An MPI program, launched with slurm_doctor_mpi, did not give the right sum in time.",
    "Its ranks add up their numbers, on up to four nodes, once under srun --mpi=pmix and once under mpirun. "
    "It uses mpi4py or, without that, mpicc on each node.",
)
