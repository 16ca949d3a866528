"""The command line of the lab: molecule/labctl."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from . import images, inventory
from .lab import Lab
from .system import LabError


def main() -> int:
    arguments = _parser().parse_args()
    try:
        if os.geteuid():
            raise LabError("The lab makes namespaces and mounts, so it needs root.")
        os.umask(0o022)
        arguments.action(arguments)
    except LabError as error:
        print(f"labctl: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="labctl", description="Debian hosts in containers, for Ansible.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    added = {}
    for action in (_up, _down, _on, _off, _shell, _list, _build, _drop_cache):
        name = action.__name__.strip("_").replace("_", "-")
        added[name] = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        added[name].set_defaults(action=action)
    for name in ("up", "down", "on", "off", "shell"):
        added[name].add_argument("lab")
    for name in ("up", "build"):
        added[name].add_argument("--suite", choices=images.RELEASES, default=images.DEFAULT_SUITE)
    for name in ("on", "off"):
        added[name].add_argument("hosts", nargs="+", metavar="host")
    added["up"].add_argument("inventory", type=Path, help="a YAML inventory in one file")
    added["shell"].add_argument("host")
    added["shell"].add_argument("command", nargs=argparse.REMAINDER)
    return parser


def _up(arguments: argparse.Namespace) -> None:
    """Start the hosts of an inventory, and print the path of the inventory that reaches them."""
    lab = Lab(arguments.lab)
    lab.up(arguments.suite, inventory.read(arguments.inventory))
    print(lab.inventory)


def _down(arguments: argparse.Namespace) -> None:
    """Remove a lab with its processes, mounts, networks and disks."""
    Lab(arguments.lab).down()


def _on(arguments: argparse.Namespace) -> None:
    """Boot hosts from their disks."""
    Lab(arguments.lab).power_on(*arguments.hosts)


def _off(arguments: argparse.Namespace) -> None:
    """Cut the power of hosts. Their disks stay."""
    Lab(arguments.lab).power_off(*arguments.hosts)


def _shell(arguments: argparse.Namespace) -> None:
    """Open a root shell on a host, or run a command there."""
    options = ("-t", "-q") if sys.stdin.isatty() else ()
    os.execvp("ssh", [*Lab(arguments.lab).ssh(arguments.host, *options), *arguments.command])


def _list(_: argparse.Namespace) -> None:
    """Show the labs and their hosts."""
    for lab in Lab.all():
        try:
            hosts = (name if lab.container(name).is_running else f"{name}(off)" for name in lab.hosts)
            print(lab.name, lab.suite, *hosts)
        except LabError:
            print(lab.name, "(incomplete)")


def _build(arguments: argparse.Namespace) -> None:
    """Build a suite's image and package repository ahead of their first use."""
    images.repository(arguments.suite)


def _drop_cache(_: argparse.Namespace) -> None:
    """Remove the cached images and packages, unless a lab still stands on them."""
    if labs := Lab.all():
        print(f"Kept {images.CACHE}, which these labs use: {', '.join(lab.name for lab in labs)}.")
    elif not images.drop_cache():
        print(f"Kept {images.CACHE}, which another process is using.")
