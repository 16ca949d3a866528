"""A name server for the sandbox, which gives every name one address that leads nowhere.

slurmctld retries each node name that does not resolve for ten seconds, and the C library searches a hosts
file from its start for every name. Neither will do for thousands of nodes.
"""

from __future__ import annotations

import socket
import struct
import threading

_HEADER = struct.Struct("!2sHHHHH")
_RECORD = struct.Struct("!HHHIH")
_ANSWER_FLAGS, _NAME_OF_QUESTION, _CLASS_INTERNET = 0x8580, 0xC00C, 1
_ADDRESSES = {
    1: socket.inet_pton(socket.AF_INET, "198.51.100.1"),
    28: socket.inet_pton(socket.AF_INET6, "2001:db8:1::1"),
}


def serve() -> None:
    """Answer on the sandbox's own loopback interface for as long as this process lives."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))

    def loop() -> None:
        while True:
            query, client = server.recvfrom(4096)
            server.sendto(answer(query), client)

    threading.Thread(target=loop, daemon=True).start()


def answer(query: bytes) -> bytes:
    end = query.find(b"\0", _HEADER.size) + 5
    question = query[_HEADER.size : end]
    kind = int.from_bytes(question[-4:-2], "big")
    address = _ADDRESSES.get(kind)
    record = (
        _RECORD.pack(_NAME_OF_QUESTION, kind, _CLASS_INTERNET, 0, len(address)) + address if address else b""
    )
    return _HEADER.pack(query[:2], _ANSWER_FLAGS, 1, bool(address), 0, 0) + question + record
