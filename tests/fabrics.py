"""Made-up InfiniBand fabrics, in the text that ibnetdiscover prints and ibsim reads."""

from dataclasses import dataclass, field

FACTORY_ADAPTER = "MT4123 ConnectX6   Mellanox Technologies"
FACTORY_SWITCH = "Quantum Mellanox Technologies"
AGGREGATION_NODE = "Mellanox Technologies Aggregation Node"


@dataclass(eq=False)
class Device:
    kind: str
    guid: int
    description: str
    system: int
    peers: list = field(default_factory=list)

    @property
    def key(self):
        return f"{'S' if self.kind == 'Switch' else 'H'}-{self.guid:016x}"


class Wiring:
    def __init__(self):
        self.devices = []

    def switch(self, description, *below):
        switch = self._add("Switch", description)
        for each in below:
            self.cable(switch, each)
        return switch

    def adapter(self, description, switch, system=None):
        adapter = self._add("Ca", description, system)
        self.cable(switch, adapter)
        return adapter

    def leaf(self, description, *hosts):
        leaf = self.switch(description)
        for host in hosts:
            self.adapter(f"{host} mlx5_0", leaf)
        return leaf

    def cable(self, one, other):
        one.peers.append((other, len(other.peers) + 1))
        other.peers.append((one, len(one.peers)))

    def _add(self, kind, description, system=None):
        guid = 0x0002C90300A00000 + 16 * len(self.devices)
        self.devices.append(Device(kind, guid, description, system or guid))
        return self.devices[-1]

    def dump(self):
        lines = []
        for device in self.devices:
            lines += [
                f"sysimgguid=0x{device.system:x}",
                f"{device.kind.lower()}guid=0x{device.guid:x}",
                f'{device.kind}\t{max(len(device.peers), 1)} "{device.key}"\t\t# "{device.description}"',
                *(f'[{port}]\t"{peer.key}"[{there}]' for port, (peer, there) in enumerate(device.peers, 1)),
                "",
            ]
        return "\n".join(lines)


def untidy_fat_tree():
    """n1 to n4 on two rails below two spines, and all that a real fabric has besides. n4 announces no name.

    Returns the wiring and n4's adapters.
    """
    wiring = Wiring()
    leaves = {
        (rack, rail): wiring.switch(f"MF0;rack{rack} rail{rail}:MQM8700/U1")
        for rail in (1, 0)
        for rack in (1, 2)
    }
    for node, rack in (("n1", 1), ("n3.example.org", 1), ("n2", 2)):
        for rail in (0, 1):
            wiring.adapter(f"{node} mlx5_{rail}", leaves[rack, rail])
    nameless = [
        wiring.adapter(FACTORY_ADAPTER, leaves[2, 0]),
        wiring.adapter("localhost HCA-2", leaves[2, 1]),
    ]
    storage = wiring.leaf("storage leaf", "oss1", "oss2")
    spines = [wiring.switch(FACTORY_SWITCH, *leaves.values(), storage) for _ in range(2)]
    wiring.adapter("ufm1 HCA-1", spines[0])
    for switch in (*leaves.values(), *spines):
        wiring.adapter(AGGREGATION_NODE, switch, switch.guid)
    return wiring, nameless
