"""A named set of hosts on a bridge of their own, reached over SSH."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import time
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from . import cgroups, images, inventory, virtual_machine
from .container import Container
from .machine import Machine
from .network import Namespace
from .system import LabError, run, write_files
from .virtual_machine import VirtualMachine

LABS = Path("/var/lib/slurmwright-lab")
NETWORK = "10.77.0.0/24"
MAX_HOSTS = 30
_BOOT_SECONDS = 900
# Short enough for the path of an SSH control socket.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}")


@dataclass(frozen=True)
class Host:
    """A host's place in the lab. Each option is the host variable `lab_OPTION`."""

    number: int
    powered_on: bool = True
    in_hosts_file: bool = True
    loopback_name: bool = False
    vm: bool = False

    @property
    def address(self) -> str:
        return NETWORK.replace("0/24", str(10 + self.number))

    @property
    def hardware_address(self) -> str:
        """Fixed, which keeps the neighbours' caches right across a power cycle."""
        return f"02:00:00:00:00:{self.number:02x}"

    @property
    def port(self) -> str:
        return f"port{self.number}"


class Lab:
    """All of a lab's state is in one folder and one cgroup, so that any process can take it down."""

    def __init__(self, name: str) -> None:
        self.name = _checked(name)
        self.folder = LABS / name
        self.ssh_config = self.folder / "ssh_config"
        self.inventory = self.folder / "inventory.yml"
        self.shared = self.folder / "shared"
        self._state = self.folder / "lab.json"
        self._switch = Namespace(self.folder / "network")
        self._cgroup = cgroups.root() / f"slurmwright-lab.{name}"

    @staticmethod
    def all() -> list[Lab]:
        return [Lab(folder.name) for folder in sorted(LABS.glob("*/"))]

    @property
    def suite(self) -> str:
        return str(self._read_state()["suite"])

    @property
    def hosts(self) -> dict[str, Host]:
        return {name: Host(**fields) for name, fields in self._read_state()["hosts"].items()}

    @property
    def cpu_seconds(self) -> float:
        """What all its hosts have used so far."""
        counts = dict(line.split() for line in (self._cgroup / "cpu.stat").read_text().splitlines())
        return int(counts["usage_usec"]) / 1e6

    def container(self, host: str) -> Machine:
        if host not in self.hosts:
            raise LabError(f"The lab {self.name} has no host {host}. It has {', '.join(self.hosts)}.")
        kind = VirtualMachine if self.hosts[host].vm else Container
        return kind(host, self.folder / "hosts" / host, self._cgroup / f"host.{host}")

    def up(self, suite: str, described: inventory.Inventory) -> None:
        """Create the inventory's hosts that don't exist yet, and start those that should be running."""
        if self._state.exists() and self.suite != suite:
            raise LabError(f"The lab {self.name} runs {self.suite}, not {suite}. Take it down first.")
        old = self.hosts if self._state.exists() else {}
        hosts = dict(old)
        for name, variables in inventory.hosts(described).items():
            hosts.setdefault(_checked(name), _new_host(name, len(hosts) + 1, variables))
        if not 0 < len(hosts) <= MAX_HOSTS:
            raise LabError(f"A lab has 1 to {MAX_HOSTS} hosts, not {len(hosts)}.")

        if old:
            state = self._read_state()
        else:
            state = {"suite": suite, "image": images.image(suite), "packages": images.repository(suite)}
            self._create_folder()
        if "vm" not in state and any(host.vm for host in hosts.values()):
            state["vm"] = virtual_machine.image(suite)
        state["hosts"] = {name: asdict(host) for name, host in hosts.items()}
        self._state.write_text(json.dumps(state, default=str, indent=2))
        self._write_ssh_config()
        inventory.write(self.inventory, self.complete(described))
        self.power_on(*(name for name, host in hosts.items() if host.powered_on))

    def complete(self, described: inventory.Inventory) -> inventory.Inventory:
        """Return an inventory with the lab's connection and container settings beneath its own."""
        variables = inventory.connection(self.ssh_config)
        if not any(host.vm for host in self.hosts.values()):
            variables.update(inventory.without_confinement(self.suite))
        return inventory.merge({"all": {"vars": variables}}, described)

    def down(self) -> None:
        """Remove whatever exists of the lab, however it was left."""
        for socket in self.folder.glob("ssh/*"):
            _close_connection(socket)
        cgroups.remove(self._cgroup)
        for path in (*self.folder.glob("hosts/*/network"), self._switch.path):
            Namespace(path).remove()
        run("rm", "-rf", "--one-file-system", self.folder)
        with suppress(OSError):
            LABS.rmdir()  # Only if this was the last lab.

    def power_on(self, *names: str) -> None:
        """Boot the hosts that are off, and wait until all of them answer."""
        if not self._switch.exists:
            self._switch.create()
            self._switch.ip(
                "link add name bridge type bridge",
                f"address add {NETWORK.replace('0/24', '1/24')} dev bridge",
                "link set dev bridge up",
            )
        for name in names:
            if not self.container(name).is_running:
                self._boot(name)
        self._await(names)

    def power_off(self, *names: str) -> None:
        for name in names:
            machine, host = self.container(name), self.hosts[name]
            _close_connection(self.folder / "ssh" / host.address)
            # The kernel frees a namespace's links later, too late for a prompt power_on.
            if self._switch.exists and re.search(f" {host.port}[@:]", self._switch.ip("link show")):
                self._switch.ip(f"link delete dev {host.port}")
            machine.cut_power()

    def cable(self, host: str, interface: str, other: str, other_interface: str) -> None:
        """Join two running hosts directly. The cable lasts until one of them is powered off."""
        self.container(host).network.connect(interface, self.container(other).network, other_interface)

    def disconnect(self, host: str) -> None:
        """End the connection that all commands to a host share."""
        _close_connection(self.folder / "ssh" / self.hosts[host].address)

    def ssh(self, host: str, *options: str) -> list[str]:
        """Return the command that opens a session as root."""
        return ["ssh", "-F", str(self.ssh_config), *options, self.container(host).name]

    def _read_state(self) -> dict[str, Any]:
        if not self._state.exists():
            raise LabError(f"There is no lab named {self.name}. `labctl list` shows the labs.")
        return dict(json.loads(self._state.read_text()))

    def _create_folder(self) -> None:
        self.down()
        self.folder.mkdir(mode=0o700, parents=True)
        home = self.folder / "home" / images.USER
        for folder in (self.folder / "ssh", self.shared, home):
            folder.mkdir(parents=True)
        self.shared.chmod(0o1777)
        for key in ("client_key", "host_key", "user_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.folder / key)
        (self.folder / "known_hosts").write_text("lab " + (self.folder / "host_key.pub").read_text())
        self._create_home(home)

    def _create_home(self, home: Path) -> None:
        """The ordinary user can SSH from any host to any other."""
        sources = {"id_ed25519": "user_key", "authorized_keys": "user_key.pub", "known_hosts": "known_hosts"}
        files = {name: (self.folder / source).read_text() for name, source in sources.items()}
        write_files(home / ".ssh", {**files, "config": "HostKeyAlias lab\nBatchMode yes\n"})
        (home / ".ssh/id_ed25519").chmod(0o600)
        run("chown", "-R", f"{images.USER_ID}:{images.USER_ID}", home)

    def _write_ssh_config(self) -> None:
        common = (
            "User root",
            f"IdentityFile {self.folder}/client_key",
            "IdentitiesOnly yes",
            "HostKeyAlias lab",
            f"UserKnownHostsFile {self.folder}/known_hosts",
            "BatchMode yes",
            "KexAlgorithms curve25519-sha256",
            "ControlMaster auto",
            f"ControlPath {self.folder}/ssh/%h",
            "ControlPersist 10m",
            "ServerAliveInterval 15",
            # Whatever name is asked for, the connection starts inside the lab's network.
            f"ProxyCommand nsenter --net={self._switch.path} nc.openbsd -n -F %h %p",
            "ProxyUseFdpass yes",
        )
        blocks = {name: (f"HostName {host.address}",) for name, host in self.hosts.items()}
        text = "".join(
            f"Host {pattern}\n" + "".join(f"  {line}\n" for line in lines)
            for pattern, lines in {**blocks, "*": common}.items()
        )
        self.ssh_config.write_text(text)

    def _boot(self, name: str) -> None:
        machine, host, state = self.container(name), self.hosts[name], self._read_state()
        self.power_off(name)
        if not machine.disk.exists():
            self._create_disk(machine)
        if isinstance(machine, VirtualMachine):
            self._switch.ip(f"tuntap add dev {host.port} mode tap", f"link set {host.port} master bridge up")
            machine.boot(Path(state["vm"]), self._switch, host.port, host.hardware_address)
            return
        assert isinstance(machine, Container)
        machine.network.create()
        self._switch.connect(host.port, machine.network, "eth0")
        self._switch.ip(f"link set dev {host.port} master bridge")
        machine.network.ip(
            f"link set dev eth0 address {host.hardware_address}", f"address add {host.address}/24 dev eth0"
        )
        machine.boot(
            Path(state["image"]),
            binds={"/home": self.folder / "home", "/shared": self.shared},
            read_only_binds={images.REPOSITORY_MOUNT: Path(state["packages"])},
        )

    def _create_disk(self, machine: Machine) -> None:
        name, hosts = machine.name, self.hosts
        lines = ["127.0.0.1 localhost", "::1 localhost ip6-localhost ip6-loopback"]
        if hosts[name].loopback_name:
            lines.append(f"127.0.1.1 {name}")
        for other, host in hosts.items():
            if host.in_hosts_file and not (other == name and host.loopback_name):
                lines.append(f"{host.address} {other}")
        files = {
            "/etc/hostname": f"{name}\n",
            "/etc/hosts": "\n".join(lines) + "\n",
            "/etc/machine-id": f"{uuid.uuid4().hex}\n",
            "/root/.ssh/authorized_keys": (self.folder / "client_key.pub").read_text(),
        }
        if hosts[name].vm:
            del files["/etc/machine-id"]
            files["/etc/lab.ip"] = f"address add {hosts[name].address}/24 dev eth0\nlink set eth0 up\n"
            self._create_home(machine.disk / "home" / images.USER)
        write_files(machine.disk, files)
        (machine.disk / "etc/ssh").mkdir()
        shutil.copy(self.folder / "host_key", machine.disk / "etc/ssh/ssh_host_ed25519_key")

    def _await(self, names: Collection[str]) -> None:
        deadline = time.monotonic() + _BOOT_SECONDS
        for name in names:
            machine = self.container(name)
            probe = [*self.ssh(name, "-n"), "test ! -e /run/nologin"]
            while subprocess.run(probe, capture_output=True, check=False).returncode:
                if not machine.is_running or time.monotonic() > deadline:
                    console = machine.console.read_text(errors="replace")[-2000:]
                    raise LabError(f"{name} did not boot. Its console ends:\n{console}")
                time.sleep(0.3)


def _checked(name: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise LabError(f"{name!r} can't name a lab or a host: use up to 40 letters, digits and _.- only.")
    return name


def _new_host(name: str, number: int, variables: Mapping[str, Any]) -> Host:
    known = [f"lab_{option}" for option in asdict(Host(number)) if option != "number"]
    given = {key: value for key, value in variables.items() if key.startswith("lab_")}
    for key, value in given.items():
        if key not in known or not isinstance(value, bool):
            raise LabError(f"{name} sets {key}: {value}. The lab reads {', '.join(known)}, as true or false.")
    return Host(number, **{key.removeprefix("lab_"): value for key, value in given.items()})


def _close_connection(socket: Path) -> None:
    command = ["ssh", "-F", "none", "-S", str(socket), "-O", "exit", "lab"]
    if socket.exists():
        subprocess.run(command, capture_output=True, check=False)
