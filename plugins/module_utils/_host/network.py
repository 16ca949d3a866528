"""Resolving many names and trying many ports at once, within a time limit. Nothing is sent or listened on."""

from __future__ import annotations

import errno
import ipaddress
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import TypeVar

OPEN, CLOSED = "open", "closed"
"""A closed port is one for which the host itself said that nothing listens, so the way there is free."""
REJECTED, SILENT, NO_ROUTE = "rejected", "silent", "no route"

_T = TypeVar("_T")
_LOOKUP_THREADS = 32
_LOOKUP_SECONDS, _SECONDS_PER_NAME = 8, 0.01
_CONNECT_SECONDS = 4
_SOCKETS_AT_ONCE = 512
_RECEIVE_ERRORS = {socket.AF_INET: (socket.IPPROTO_IP, 11), socket.AF_INET6: (socket.IPPROTO_IPV6, 25)}


@cache  # Every host is asked about the same few neighbours and controllers.
def literal(text: str) -> str | None:
    """An IP address in its usual spelling, or None for a name."""
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        return None


def resolve(names: Sequence[str], family: int) -> dict[str, str | None]:
    """The address that Slurm would take for each name, or None. A name that took too long is left out."""

    def first_address(name: str) -> str | None:
        try:
            return str(socket.getaddrinfo(name, None, family, socket.SOCK_STREAM)[0][4][0])
        except (OSError, UnicodeError):
            return None

    return within(first_address, names, _LOOKUP_SECONDS + _SECONDS_PER_NAME * len(names))


def own_aliases() -> list[str]:
    """The other names under which slurmd would look for its node."""

    def names_of(hostname: str) -> list[str]:
        with suppress(OSError, UnicodeError):
            name, aliases, _ = socket.gethostbyaddr(hostname)
            return [name, *aliases]
        return []

    return [
        name for names in within(names_of, [socket.gethostname()], _LOOKUP_SECONDS).values() for name in names
    ]


def within(lookup: Callable[[str], _T], names: Sequence[str], seconds: float) -> dict[str, _T]:
    """The answers that arrive in time. A lookup can't be cancelled, so late ones are abandoned."""
    deadline = time.monotonic() + seconds
    waiting: SimpleQueue[str] = SimpleQueue()
    answers: dict[str, _T] = {}

    def work() -> None:
        with suppress(Empty):
            while time.monotonic() < deadline:
                name = waiting.get_nowait()
                answers[name] = lookup(name)

    for name in names:
        waiting.put(name)
    threads = [threading.Thread(target=work, daemon=True) for _ in names[:_LOOKUP_THREADS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return answers.copy()


def knock(places: Iterable[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """What answers at each IP address and port."""
    unique = list(dict.fromkeys(places))
    answers: dict[tuple[str, int], str] = {}
    for start in range(0, len(unique), _SOCKETS_AT_ONCE):
        answers.update(_knock_at_once(unique[start : start + _SOCKETS_AT_ONCE]))
    return answers


def _knock_at_once(places: Sequence[tuple[str, int]]) -> dict[tuple[str, int], str]:
    answers = dict.fromkeys(places, SILENT)
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for place in places:
            family = socket.AF_INET6 if ":" in place[0] else socket.AF_INET
            try:
                connection = stack.enter_context(socket.socket(family))
                connection.setsockopt(*_RECEIVE_ERRORS[family], 1)
                connection.setblocking(False)
                status = connection.connect_ex(place)
            except OSError:
                answers[place] = NO_ROUTE
                continue
            if status == errno.EINPROGRESS:
                selector.register(connection, selectors.EVENT_WRITE, (place, connection))
            else:
                answers[place] = _answer(connection, status)
        deadline = time.monotonic() + _CONNECT_SECONDS
        while selector.get_map() and time.monotonic() < deadline:
            for key, _ in selector.select(deadline - time.monotonic()):
                place, connection = key.data
                selector.unregister(connection)
                answers[place] = _answer(
                    connection, connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                )
                connection.close()  # A daemon keeps a thread waiting for as long as it is open.
    return answers


def _answer(connection: socket.socket, status: int) -> str:
    if not status:
        return OPEN
    if status == errno.ECONNREFUSED:
        # A firewall's refusal comes by ICMP, and so leaves a note in the error queue. The host's does not.
        try:
            connection.recvmsg(1, 256, socket.MSG_ERRQUEUE)
        except OSError:
            return CLOSED
        return REJECTED
    return REJECTED if status in (errno.EPERM, errno.EACCES) else NO_ROUTE
