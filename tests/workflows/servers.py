"""The stand-in with what a roll-out needs besides: a clock, jobs that end, reboots, mounts and scripts."""

import time
from pathlib import Path

from ansible_collections.slurmwright.cluster.plugins.module_utils._config.hostlist import expand
from ansible_collections.slurmwright.cluster.plugins.module_utils._maintenance.node import UNIT
from tests.playing import Unreachable
from tests.workflows.site import Site
from tests.workflows.standin import Daemon, Job, Machine, Slurm

BOOT_SECONDS, SCRIPT_SECONDS = 2, 1
SCRATCH = "server:/scratch /scratch nfs defaults\n"


class Servers(Site):
    """A script fails on the nodes in `broken`, unless it has the word "corrected"."""

    def __init__(self, folder, **clusters):
        super().__init__(folder, **clusters)
        self.skew, self.events, self.ends, self.rebooting = 0, [], {}, set()
        self.log, self.most_out, self.reserved = [], 0, ""
        self.broken, self.unmounted, self.dead, self.deaf = set(), set(), set(), set()
        for machine in self.machines.values():
            self._boot(machine)
        self.slurm = self.clusters["alpha"]

    def had(self, what):
        return [name for done, name in self.log if done == what]

    def start_job(self, node, seconds):
        number = str(len(self.ends) + 1)
        self.slurm.jobs[number], self.ends[number] = Job(node), self.skew + seconds
        self.events.append((self.skew + seconds, "_end_job", number))

    def pass_time(self, seconds):
        self.skew += seconds
        due = sorted(each for each in self.events if each[0] <= self.skew)
        self.events = [each for each in self.events if each not in due]
        for _, action, name in due:
            getattr(self, action)(name)

    def _end_job(self, number):
        self.slurm.jobs[number].state = "COMPLETED"

    def _end_script(self, name):
        machine = self.machines[name]
        folder = machine.place("/var/lib/slurmwright/maintenance")
        fails = name in self.broken and "corrected" not in (folder / "script").read_text()
        (folder / "log").write_text("no space\n" * fails)
        (folder / "status").write_text("3\n" if fails else "0\n")
        del machine.running[UNIT]

    def _end_boot(self, name):
        self.rebooting.discard(name)
        if name not in self.dead | self.deaf:
            self._boot(self.machines[name])

    def _boot(self, machine):
        mounts = SCRATCH * (machine.name not in self.unmounted)
        files = {"/proc/sys/kernel/random/boot_id": str(self.skew), "/proc/self/mounts": mounts}
        for path, text in files.items():
            machine.place(path).parent.mkdir(parents=True, exist_ok=True)
            machine.place(path).write_text(text)
        for name in sorted(machine.enabled):
            machine.start(name)

    def _touch(self, what, machine):
        assert machine.name in machine.slurm.drains
        assert not [
            job for job in machine.slurm.jobs.values() if (job.node, job.state) == (machine.name, "RUNNING")
        ]
        self.log.append((what, machine.name))

    def _take(self, host, step, context):
        if ("reboot", host) in self.log and not self.machines[host].running:
            raise Unreachable("No route to host")
        return super()._take(host, step, context)

    def also_played(self, machine):
        sleep, now = time.sleep, time.time
        scontrol, show, show_node, squeue = Machine.scontrol, Machine._show, Slurm.show_node, Machine.squeue

        def systemd_run(own, *arguments):
            self._touch("script", own)
            own.running[UNIT] = Daemon(1, "")
            self.events.append((self.skew + SCRIPT_SECONDS, "_end_script", own.name))

        def reboot(own, *arguments):
            if arguments[1] != "reboot":
                said = scontrol(own, *arguments)
                ours = [each for each in own.slurm.drains.values() if each.startswith("slurmwright: main")]
                self.most_out = max(self.most_out, len(ours))
                return said
            for name in expand(arguments[2]):
                self._touch("reboot", self.machines[name])
                self.rebooting.add(name)
                own.slurm.drains[name] += " : reboot issued"
                self.events.append((self.skew + BOOT_SECONDS, "_end_boot", name))
                if name not in self.deaf:
                    self.machines[name].running.clear()
            return ""

        def with_members(own, what, conf, same_file):
            if what == "partitions":
                members = {name: each.get("Nodes") for name, each in conf.partitions.items()}
                return "".join(
                    f"PartitionName={name} State=UP TotalNodes=2 "
                    f"Nodes={','.join(conf.nodes) if nodes == 'ALL' else nodes}\n"
                    for name, nodes in members.items()
                )
            return show(own, what, conf, same_file) + self.reserved * (what == "reservations")

        def with_reboot(slurm, name):
            flags = "State=DOWN+REBOOT_ISSUED" if name in self.rebooting else "State=IDLE"
            return show_node(slurm, name).replace("State=IDLE", flags)

        def with_limits(own, *options):
            (form,) = (each.removeprefix("--Format=") for each in options if each.startswith("--Format="))
            names, end = [each.partition(":")[0] for each in form.split(",")], form.rpartition(":")[2]
            rows = [dict(zip(names, line.split(end))) for line in squeue(own, *options).splitlines()]
            for row in (row for row in rows if "TimeLimit" in row and row["JobID"] in self.ends):
                row.update(TimeLimit=f"0:{max(self.ends[row['JobID']] - self.skew, 0):.0f}", TimeUsed="0:00")
            return "".join(end.join(row.values()) + end + "\n" for row in rows)

        def execute(own, argv, conf_path, real=Machine.execute):
            played = {"systemd-run": systemd_run, "stat": lambda *arguments: None}
            name = Path(argv[0]).name
            return (played[name](own, *argv[1:]) or "") if name in played else real(own, argv, conf_path)

        def pause(seconds):
            """One that waits for jobs lasts until something happens, so that days take no polling."""
            ahead = [each[0] - self.skew for each in self.events]
            seconds = max(seconds, min(min(ahead, default=120), 120)) if seconds > 1 else seconds
            sleep(seconds)
            self.pass_time(seconds)

        yield time, "sleep", pause
        yield time, "time", lambda: now() + self.skew
        yield Machine, "execute", execute
        yield Machine, "scontrol", reboot
        yield Machine, "_show", with_members
        yield Machine, "squeue", with_limits
        yield Slurm, "show_node", with_reboot
