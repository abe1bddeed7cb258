"""MAVLink messages over UDP, TCP or a serial port. Nothing here blocks, and a broken link is opened again."""

import contextlib
import errno
import hashlib
import logging
import os
import re
import socket
import termios
import time
from typing import Any, Protocol

import serial

from ...config import Mavlink
from ...errors import UserError
from .dialect import mavlink

__all__ = ["Message", "Port", "Wire", "mavlink"]
log = logging.getLogger(__name__)
Message = Any  # one of pymavlink's generated classes
RETRY_SECONDS = 0.5
PARSE_SECONDS = 0.005  # of each tick, so that a flood or noise cannot hold it up
MOST_DATAGRAM = 4096  # bytes
SLICE = 256  # bytes
SIGNING_EPOCH = 1_420_070_400  # 2015, from when signatures count in units of 10 microseconds


class Wire(Protocol):
    def send(self, message: Message, system: int, component: int) -> None: ...
    def receive(self) -> list[Message]: ...


class Port:
    def __init__(self, settings: Mavlink) -> None:
        self._settings = settings
        self.url = settings.url or ""
        network = re.fullmatch(r"(udp|udpin|udpout|tcp):(?://)?([^:]+):(\d{1,5})", self.url)
        if not (self.url.startswith("/dev/") or (network and int(network[3]) < 65536)):
            raise UserError(
                f"mavlink.url {self.url}: expected /dev/..., udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT"
            )
        self._kind = network[1] if network else "serial"
        self._channel: socket.socket | serial.Serial | None = None
        self._peer: tuple[str, int] | None = None
        self._retry_at = 0.0
        self._unread = b""
        self._autopilots: dict[int, tuple[str, int]] = {}  # where each system's heartbeat comes from
        self.problem: str | None = None
        self._codec = mavlink.MAVLink(self)
        self._codec.robust_parsing = True
        if settings.key:
            signing = self._codec.signing
            signing.secret_key = hashlib.sha256(settings.key.encode()).digest()
            signing.sign_outgoing = True
        try:
            self._address = (socket.gethostbyname(network[2]), int(network[3])) if network else ("", 0)
            if self._kind in ("udp", "udpin"):
                self._channel = self._open()
        except OSError as error:
            raise UserError(f"mavlink.url {self.url}: {error.strerror}") from error

    @property
    def port(self) -> int:
        assert isinstance(self._channel, socket.socket)
        return int(self._channel.getsockname()[1])

    def _open(self) -> socket.socket | serial.Serial:
        if self._kind == "serial":
            return serial.Serial(self.url, self._settings.baud, timeout=0, exclusive=True)
        channel = socket.socket(
            type=(socket.SOCK_STREAM if self._kind == "tcp" else socket.SOCK_DGRAM) | socket.SOCK_NONBLOCK
        )
        if self._kind == "tcp":
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            channel.connect_ex(self._address)
        elif self._kind == "udpout":
            self._peer = self._address
        else:
            channel.bind(self._address)
        return channel

    def _failed(self, error: OSError) -> None:
        if self.problem is None:
            log.warning("MAVLink %s: %s. Still trying", self.url, error.strerror or error)
        self.close()
        self.problem = str(error.strerror or error)
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def _read(self) -> bytes:
        if isinstance(self._channel, socket.socket):
            data, sender = self._channel.recvfrom(MOST_DATAGRAM)
            if self._kind == "tcp" and not data:
                raise OSError(errno.ECONNRESET, "closed by the other end")
            self._sender = sender
            return data
        return self._channel.read(4096) if self._channel else b""

    def receive(self) -> list[Message]:
        messages: list[Message] = []
        try:
            if self._channel is None and time.monotonic() >= self._retry_at:
                self._channel = self._open()
            until = time.thread_time() + PARSE_SECONDS
            while time.thread_time() < until and (data := self._unread or self._read()):
                self.problem = None
                self._unread = data[SLICE:]
                parsed = [m for m in self._codec.parse_buffer(data[:SLICE]) or () if m.get_msgId() >= 0]
                if self._kind in ("udp", "udpin") and parsed:
                    self._peer = self._peer or self._sender
                    self._autopilots |= {m.get_srcSystem(): self._sender for m in parsed if is_autopilot(m)}
                messages += parsed
        except BlockingIOError:
            pass
        except OSError as error:
            self._failed(error)
        except termios.error as error:  # the port went while it was being set up
            self._failed(OSError(*error.args))
        return messages

    def send(self, message: Message, system: int, component: int) -> None:
        signing = self._codec.signing
        if signing.sign_outgoing:
            signing.timestamp = max(signing.timestamp, int((time.time() - SIGNING_EPOCH) * 100_000))
        # A message goes to where its autopilot's heartbeat comes from, not to whoever wrote last.
        target = getattr(message, "target_system", 0)
        self._peer = self._autopilots.get(target) or self._autopilots.get(system) or self._peer
        self._codec.srcSystem = system
        self._codec.srcComponent = component
        self._codec.send(message)

    def write(self, data: bytes) -> None:
        """pymavlink's way out. What cannot leave at once is dropped; reading finds a link that broke."""
        with contextlib.suppress(OSError):
            if isinstance(self._channel, socket.socket) and self._peer:
                self._channel.sendto(data, self._peer)
            elif self._channel:
                os.write(self._channel.fileno(), data)

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel = None


def is_autopilot(message: Message) -> bool:
    """Radios, cameras and ground stations send heartbeats too."""
    return bool(
        message.get_type() == "HEARTBEAT"
        and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID
        and message.get_srcComponent() == 1
    )
