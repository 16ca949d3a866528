"""Taking one step on a host: alone, and with any failure put into words."""

from __future__ import annotations

import os
from contextlib import nullcontext, suppress

from .._deploy.configless import fetched
from .._findings import describe_fault
from .._host import installation, systemd
from .._host.services import SERVICES
from .._host.shell import HostError
from .._store.lock import Lock, LockLost, alone
from .._store.store import Store
from .step import Answer, Context, Failure, Left, Step


def answer(step: Step[object], context: Context) -> Answer:
    result = Answer()
    try:
        if os.geteuid():
            raise HostError("this needs root, but the task ran as another user")
        installation.current.adopt(context.installation)
        with nullcontext() if context.dry or step.reads_only else alone():
            if context.locked and step.needs_lock:
                Lock().renew(context.run)
            result.reply = step.run(context)
    except HostError as error:
        result.failure = Failure(str(error), lock_lost=isinstance(error, LockLost))
    except OSError as error:
        result.failure = Failure(": ".join(map(str, filter(None, (error.filename, error.strerror or error)))))
    except Exception as error:
        result.failure = Failure(f"the collection has a fault: {describe_fault(error)}")
    if context.disturbed:
        with suppress(HostError, OSError):
            running = [name for name, unit in systemd.units(SERVICES).items() if unit.running]
            result.left = Left(Store().identity_in_place(), running, fetched())
    return result
