"""The step by which a controller compares the declared reservations with its own, or makes them so."""

from __future__ import annotations

import time
from dataclasses import dataclass

from .._deploy.clients import working_client
from .._reservations.declaring import Declared
from .._reservations.found import Found
from .._reservations.reconcile import Outcome, plan, reconcile
from .._store.store import Store
from .step import Context, Step


@dataclass(frozen=True)
class CompareReservations(Step[Outcome]):
    """Only the controller knows its time zone and its users, so even a new cluster's plan is made there."""

    title, doing = "Compare the reservations", "comparing the reservations"
    module, reads_only = "_controller_step", True

    declared: Declared
    running: bool

    def run(self, context: Context) -> Outcome:
        if self.running:
            return reconcile(working_client(Store()), self.declared, dry=True)
        return plan(self.declared, Found(), time.time())


@dataclass(frozen=True)
class DeclareReservations(Step[Outcome]):
    title, doing, module = "Declare the reservations", "declaring the reservations", "_controller_step"

    declared: Declared

    def run(self, context: Context) -> Outcome:
        return reconcile(working_client(Store()), self.declared, dry=False, checked=True)

    def changed(self, reply: Outcome) -> bool:
        return bool(reply.changes)
