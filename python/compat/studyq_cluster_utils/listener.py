"""Hears a job's live messages, on the node's loopback."""

from __future__ import annotations

import collections
import contextlib
import os
import select
import socket
from collections.abc import Iterator
from typing import Any

from .job import Job
from .pickles import decode

_POLL_SECONDS = 1
_BUFFER_BYTES = 8 << 20
_MOST_WAITING_BYTES = 64 << 20


class Listener:
    def __init__(self, job_id: int) -> None:
        self._job_id = job_id
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self._waiting: collections.deque[bytes] = collections.deque()
        self._waiting_bytes = 0
        self.address: tuple[str, int] = self._socket.getsockname()

    def close(self) -> None:
        self._socket.close()

    def _receive(self) -> None:
        """Empties the kernel's buffer, which drops what does not fit: a job sends faster than we decode."""
        with contextlib.suppress(BlockingIOError):
            while self._waiting_bytes < _MOST_WAITING_BYTES:
                self._waiting.append(self._socket.recv(65536))
                self._waiting_bytes += len(self._waiting[-1]) + 64

    def _next_message(self) -> Iterator[tuple[object, Any]]:
        datagram = self._waiting.popleft()
        self._waiting_bytes -= len(datagram) + 64
        try:
            kind, (job_id, content) = decode(datagram)
        except (TypeError, ValueError):
            return
        if job_id == self._job_id:
            yield kind, content

    def messages(self, job: Job) -> Iterator[tuple[object, Any]]:
        """The kind and content of each message that has any, until the job has exited."""
        sources = [self._socket.fileno(), job.alarm]
        with self._socket:
            while not job.has_ended():
                if not self._waiting and job.alarm in select.select(sources, [], [], _POLL_SECONDS)[0]:
                    os.read(job.alarm, 1024)
                self._receive()
                if self._waiting:
                    yield from self._next_message()
            self._receive()
        while self._waiting:
            yield from self._next_message()
