"""Finding out what was changed in the running slurmctld."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._deploy.clients import working_client
from .._host.installation import current as here
from .._rehearsal import typed
from .._rehearsal.stage import Stage, Unavailable
from .._slurm import configured
from .._store.store import Store
from .step import Context, Step


@dataclass(frozen=True)
class FindEdits(Step["list[configured.Difference] | str"]):
    """The reply is where the live values differ from the files', or why that cannot be told."""

    title, doing = "Compare slurmctld with its files", "looking for run-time edits"
    module, reads_only = "_controller_step", True

    files: Mapping[str, str]
    coming: Sequence[str]
    others_loaded: bool
    """Whether slurmctld has loaded another slurm.conf, so that any setting may differ."""

    def run(self, context: Context) -> list[configured.Difference] | str:
        live = configured.read(working_client(Store()))
        try:
            return typed.edits(live, Stage(self.files, here.config_dir, (), self.coming), self.others_loaded)
        except Unavailable as error:
            return str(error)
