"""ZeroMQ: messages out, and requests in."""

import hashlib
import ipaddress
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
import zmq
from zmq.utils import z85

from ..config import Zmq
from ..errors import UserError
from ..records import Answer, Follow

QUEUE = 200  # messages held for a slow subscriber, which then misses newer ones
MOST_REQUEST_BYTES = 1024
ANSWER_MS = 3000
Socket = zmq.Socket[bytes]


class Ask(Follow, frozen=True, kw_only=True, omit_defaults=True):
    request: Literal["land", "cancel", "follow"]


def _is_local(address: str) -> bool:
    scheme, _, rest = address.partition("://")
    if scheme not in ("tcp", "ipc"):
        raise UserError(f"{address}: a ZeroMQ address looks like tcp://127.0.0.1:5556 or ipc:///path")
    host, _, port = rest.rpartition(":")
    if scheme == "tcp" and not (port == "*" or (port.isdecimal() and int(port) < 65536)):
        raise UserError(f"{address}: the port must be a number up to 65535")
    try:
        return scheme == "ipc" or host in ("localhost", "lo") or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _open(kind: int, address: str, key: str | None, serve: bool) -> Socket:
    if not _is_local(address) and key is None:
        raise UserError(f"{address} is beyond loopback, so zmq.key must be set")
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger, socket.sndhwm, socket.ipv6 = 0, QUEUE, "[" in address
    if serve:
        socket.maxmsgsize = MOST_REQUEST_BYTES
    if key:
        # CURVE never sends the server's public key, so only those who know the passphrase can connect.
        secret = z85.encode(hashlib.sha256(key.encode()).digest())
        if serve:
            socket.curve_server, socket.curve_secretkey = True, secret
        else:
            socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
            socket.curve_serverkey = zmq.curve_public(secret)
    try:
        if serve:
            socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
        else:
            socket.connect(address)
    except zmq.ZMQError as error:
        socket.close()
        raise UserError(
            f"cannot {'listen on' if serve else 'connect to'} {address}: {zmq.strerror(error.errno or 0)}"
        ) from error
    return socket


class Bus:
    """The daemon's end."""

    def __init__(self, settings: Zmq) -> None:
        self.publisher = _open(zmq.XPUB, settings.publish, settings.key, serve=True)
        self.publisher.xpub_verbose = True
        self.requests = _open(zmq.ROUTER, settings.request, settings.key, serve=True)
        self.address, self.request_address = (
            s.getsockopt_string(zmq.LAST_ENDPOINT) for s in (self.publisher, self.requests)
        )

    def publish(self, topic: str, payload: bytes) -> None:
        self.publisher.send(topic.encode() + b" " + payload)

    def newcomer(self) -> bool:
        """Whether someone has just subscribed."""
        return self.publisher.recv().startswith(b"\x01")

    def receive(self) -> tuple[list[bytes], Ask] | None:
        """One request, and the address to answer it at."""
        *sender, body = self.requests.recv_multipart()
        try:
            return sender, msgspec.msgpack.decode(body, type=Ask)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            self.answer(sender, Answer("refused", f"bad request: {error}"))
            return None

    def answer(self, sender: list[bytes], answer: Answer) -> None:
        self.requests.send_multipart(
            [*sender, msgspec.msgpack.encode({"result": answer.result, "reason": answer.reason})]
        )

    def close(self) -> None:
        self.publisher.close(linger=300)
        self.requests.close(linger=300)
        self.publisher.context.destroy()  # waits for the last messages to leave


def subscribe(address: str, key: str | None, topics: Sequence[str], timeout_ms: int) -> Iterator[dict[str, Any] | None]:
    """Messages as they come, and None after each silence of `timeout_ms`."""
    with _open(zmq.SUB, address, key, serve=False) as socket:
        for topic in topics:
            socket.subscribe(f"{topic} ")
        while True:
            yield msgspec.msgpack.decode(socket.recv().partition(b" ")[2]) if socket.poll(timeout_ms) else None


def ask(address: str, key: str | None, request: Ask) -> Answer:
    """Ask the daemon that publishes at `address`. Its status says where it takes requests."""
    status = next(subscribe(address, key, ["status"], ANSWER_MS))
    if status is None:
        raise UserError(f"no alight answers at {address}")
    target = status["request"]
    if target.startswith("tcp://") and address.startswith("tcp://"):
        target = f"{address.rpartition(':')[0]}:{target.rpartition(':')[2]}"
    with _open(zmq.REQ, target, key, serve=False) as socket:
        socket.send(msgspec.msgpack.encode(request))
        if not socket.poll(ANSWER_MS):
            raise UserError(f"alight does not answer requests at {target}; check its zmq.request")
        return msgspec.msgpack.decode(socket.recv(), type=Answer)
