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
MOST_MESSAGE_BYTES = 32 << 20
ANSWER_MS = 3000
Socket = zmq.Socket[bytes]


class Ask(Follow, frozen=True, kw_only=True, omit_defaults=True):
    request: Literal["land", "cancel", "follow"]


def is_loopback(host: str) -> bool:
    try:
        return host in ("localhost", "lo") or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _is_local(address: str) -> bool:
    scheme, _, rest = address.partition("://")
    if scheme not in ("tcp", "ipc"):
        raise UserError(f"{address}: a ZeroMQ address looks like tcp://127.0.0.1:5556 or ipc:///path")
    host, _, port = rest.rpartition(":")
    if scheme == "tcp" and not (port == "*" or (port.isdecimal() and int(port) < 65536)):
        raise UserError(f"{address}: the port must be a number up to 65535")
    return scheme == "ipc" or is_loopback(host)


def _secret(key: str) -> bytes:
    return z85.encode(hashlib.sha256(key.encode()).digest())


def server_key(key: str) -> bytes:
    """CURVE never sends the server's public key, so only those who were given it can connect."""
    return zmq.curve_public(_secret(key))


def _open(kind: int, address: str, key: str | None, serve: "zmq.Context[Socket] | None" = None) -> Socket:
    """A socket that connects, or one that listens in the context `serve`."""
    if not _is_local(address) and key is None:
        raise UserError(f"{address} is beyond loopback, so zmq.key must be set")
    socket: Socket = (serve or zmq.Context.instance()).socket(kind)
    socket.linger = 0
    socket.sndhwm = QUEUE
    socket.ipv6 = "[" in address
    socket.maxmsgsize = MOST_REQUEST_BYTES if serve else MOST_MESSAGE_BYTES
    # A radio link can vanish, or its other end reboot, without a word.
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = 3
    socket.tcp_keepalive_intvl = 1
    socket.tcp_keepalive_cnt = 5
    if key:
        if serve:
            socket.curve_server = True
            socket.curve_secretkey = _secret(key)
        else:
            socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
            socket.curve_serverkey = server_key(key)
    elif serve:
        socket.zap_domain = b"alight"  # turns off ZMTP 1.0, in which a web page's POST passes for a request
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
        self._context = zmq.Context()
        self.publisher = _open(zmq.XPUB, settings.publish, settings.key, self._context)
        self.publisher.xpub_verbose = True
        self.watched = False
        self.requests = _open(zmq.ROUTER, settings.request, settings.key, self._context)
        self.address, self.request_address = (
            s.getsockopt_string(zmq.LAST_ENDPOINT) for s in (self.publisher, self.requests)
        )

    def publish(self, topic: str, payload: bytes) -> None:
        self.publisher.send(topic.encode() + b" " + payload)

    def newcomer(self) -> bool:
        """Whether someone has just subscribed. Only asking for previews by name counts as watching."""
        notice = self.publisher.recv()
        if notice[1:].strip() == b"preview":
            self.watched = notice[0] == 1
        return notice.startswith(b"\x01")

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
        self._context.term()  # waits for the last messages to leave


def subscriber(address: str, key: str | None) -> Socket:
    return _open(zmq.SUB, address, key)


def subscribe(address: str, key: str | None, topics: Sequence[str], timeout_ms: int) -> Iterator[dict[str, Any] | None]:
    """Messages as they come, and None after each silence of `timeout_ms`."""
    with subscriber(address, key) as socket:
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
    with _open(zmq.REQ, target, key) as socket:
        socket.send(msgspec.msgpack.encode(request))
        if not socket.poll(ANSWER_MS):
            raise UserError(f"alight does not answer requests at {target}; check its zmq.request")
        return msgspec.msgpack.decode(socket.recv(), type=Answer)
