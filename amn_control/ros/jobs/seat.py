"""Tells at once of another controller on this machine, which DDS can take seconds to discover."""

import errno
import hashlib
import socket
from collections.abc import Iterable


class Seat:
    """A name that one process holds at a time. The kernel frees it however that process ends."""

    def __init__(self, domain: int, topics: Iterable[str]) -> None:
        key = hashlib.sha256(repr((domain, sorted(topics))).encode()).hexdigest()
        self._name, self._held = f"\0amn_control-{key}", False
        self._socket = socket.socket(socket.AF_UNIX)  # never listens

    def taken(self) -> bool:
        """Say whether another process has the seat. If none has, take it."""
        if not self._held:
            try:
                self._socket.bind(self._name)
            except OSError as error:  # only Linux has such names
                return error.errno == errno.EADDRINUSE
            self._held = True
        return False

    def close(self) -> None:
        self._socket.close()
