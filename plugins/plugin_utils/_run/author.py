"""Who starts a run, from where, and with which commit of the inventory."""

from __future__ import annotations

import getpass
import os
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...module_utils._host import commands

_ON_BEHALF_OF = ("GITLAB_USER_LOGIN", "GITHUB_ACTOR", "SUDO_USER")


@dataclass
class Author:
    sources: Sequence[str] = ()
    """The inventory's files and folders."""
    began: str = field(default_factory=lambda: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))

    @property
    def account(self) -> str:
        person, own = next(filter(None, map(os.environ.get, _ON_BEHALF_OF)), ""), getpass.getuser()
        return f"{own} for {person}" if person not in ("", own) else own

    @property
    def control_node(self) -> str:
        return socket.gethostname()

    @cached_property
    def commit(self) -> str:
        """With `+` if the working tree has changes to tracked files, or new ones beside the inventory."""
        for source in map(Path, self.sources):
            git = ["git", "--no-optional-locks", "-C", str(source if source.is_dir() else source.parent)]
            if (
                source.exists()
                and not commands.run([*git, "ls-files", "--error-unmatch", str(source)]).status
            ):
                changed = commands.run([*git, "status", "--porcelain", "--untracked-files=no"]).stdout
                new = commands.run([*git, "ls-files", "-o", "--exclude-standard", "group_vars", "host_vars"])
                return commands.run([*git, "rev-parse", "HEAD"]).stdout.strip() + "+" * bool(
                    changed or new.stdout
                )
        return ""
