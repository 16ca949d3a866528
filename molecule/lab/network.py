"""Network namespaces, each kept alive by a bind mount on a file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .system import run


@dataclass(frozen=True)
class Namespace:
    """A network of its own, with no link to the machine's."""

    path: Path

    @property
    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_dev == Path("/proc/self/ns/net").stat().st_dev

    def create(self) -> None:
        self.remove()
        self.path.touch()
        run("unshare", f"--net={self.path}", "ip", "link", "set", "lo", "up")

    def remove(self) -> None:
        if self.exists:
            run("umount", "--lazy", self.path)
        self.path.unlink(missing_ok=True)

    def ip(self, *commands: str) -> str:
        """Run commands of `ip` inside."""
        return run("nsenter", f"--net={self.path}", "ip", "-batch", "-", stdin="\n".join(commands) + "\n")

    def connect(self, interface: str, other: Namespace, other_interface: str) -> None:
        """Lay a cable to another namespace, with both ends up."""
        self.ip(
            f"link add name {interface} type veth peer name {other_interface} netns {other.path}",
            f"link set dev {interface} up",
        )
        other.ip(f"link set dev {other_interface} up")
