"""Serves the page, and one WebSocket for each viewer that carries every message and request."""

import asyncio
import contextlib
import errno
import hmac
import logging
import socket
import ssl
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from aiohttp import WSMsgType, web

from ..config import Console, own_folder
from ..errors import UserError
from ..labels import LABELS, SITE_LABELS
from ..links.bus import is_loopback
from ..records import Answer
from .sources import Message, Source
from .viewers import Audience, Viewer

log = logging.getLogger(__name__)
STATIC = Path(__file__).parent / "static"
MOST_VIEWERS = 16
MOST_REQUESTS = 16
MOST_BYTES = 4 << 20
LOGIN_SECONDS = 5.0
WRONG_KEY = 4001
TOO_MANY = 4002
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Server:
    def __init__(self, settings: Console, source: Source, any_port: bool = False) -> None:
        self._settings = settings
        self._audience = Audience(source)
        self._tls = None
        self._answering: set[asyncio.Task[None]] = set()
        host, _, port = settings.listen.rpartition(":")
        if not (is_loopback(host) or settings.key):
            raise UserError(
                f"{settings.listen} is beyond loopback, so console.key must be set: `alight keys` makes one"
            )
        try:
            if settings.certificate:
                self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
                self._tls.load_cert_chain(settings.certificate)
        except OSError as error:
            raise UserError(f"{settings.certificate}: not a PEM file with a certificate and its key") from error
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        for number in int(port), 0:
            try:
                self._socket = socket.create_server((host.strip("[]"), number), family=family)
                break
            except (OSError, OverflowError) as error:
                if not (any_port and getattr(error, "errno", None) == errno.EADDRINUSE):
                    raise UserError(f"cannot listen on {settings.listen}: {error}; set console.listen") from error
        scheme = "https" if self._tls else "http"
        log.info("the console is at %s://%s:%d/", scheme, host, self._socket.getsockname()[1])

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        # Another site can point its own name at loopback, so without a key only loopback's names will do.
        if not (self._settings.key or is_loopback(request.url.host or "")):
            raise web.HTTPForbidden
        response = await handler(request)
        if not response.prepared:
            response.headers.update(HEADERS)
        return response

    async def _page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _answer(self, request: Message, viewer: Viewer) -> None:
        from . import pool

        try:
            if request["request"] == "correct":
                sample = msgspec.convert(request, pool.Sample)
                folder = own_folder(self._settings.pool, "pool")
                answer = Answer("done", await asyncio.to_thread(pool.add, folder, sample))
            elif request["request"] == "land" and not self._audience.fresh(request.get("clock")):
                answer = Answer("refused", "the request was held up, so it is dropped")
            else:
                answer = await self._audience.source.ask(request)
        except (UserError, msgspec.ValidationError) as error:
            answer = Answer("refused", str(error))
        viewer.offer(
            "", 0, {"topic": "answer", "to": request["request"], "result": answer.result, "reason": answer.reason}
        )

    async def _attend(self, link: web.WebSocketResponse, viewer: Viewer) -> None:
        async for frame in link:
            request = msgspec.json.decode(frame.data, type=dict) if frame.type == WSMsgType.TEXT else {}
            if "watching" in request:
                viewer.heard = time.monotonic()
                if request["watching"] == "drawn":
                    viewer.ready()
            elif "request" in request and len(self._answering) < MOST_REQUESTS:
                # In a task, so that a cancel never waits behind another request.
                self._answering.add(task := asyncio.create_task(self._answer(request, viewer)))
                task.add_done_callback(self._answering.discard)

    async def _link(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get("Origin", "").partition("://")[2] != request.host:
            raise web.HTTPForbidden
        link = web.WebSocketResponse(max_msg_size=MOST_BYTES, heartbeat=10, compress=False)
        await link.prepare(request)
        with contextlib.suppress(asyncio.TimeoutError, TypeError, msgspec.DecodeError, RecursionError, ConnectionError):
            offered = await link.receive_str(timeout=LOGIN_SECONDS)
            if self._settings.key and not hmac.compare_digest(offered.encode(), self._settings.key.encode()):
                await link.close(code=WRONG_KEY)
            elif len(self._audience.viewers) >= MOST_VIEWERS:
                await link.close(code=TOO_MANY)
            else:
                viewer = self._audience.join()
                viewer.offer("hello", 0, {"topic": "hello", "labels": LABELS, "site_labels": SITE_LABELS})
                feeding = asyncio.create_task(viewer.feed(link.send_str))
                feeding.add_done_callback(lambda task: task.cancelled() or task.exception())
                try:
                    await self._attend(link, viewer)
                finally:
                    feeding.cancel()
                    self._audience.viewers.discard(viewer)
                    self._audience.count()
        return link

    async def _serve(self) -> None:
        application = web.Application(middlewares=[self._guard])
        application.add_routes([web.get("/", self._page), web.get("/link", self._link), web.static("/", STATIC)])
        await (runner := web.AppRunner(application, access_log=None, shutdown_timeout=0.2)).setup()
        await web.SockSite(runner, self._socket, ssl_context=self._tls).start()
        try:
            await self._audience.source.run(self._audience.deliver)
        finally:
            await runner.cleanup()

    def run(self) -> None:
        asyncio.run(self._serve())


def serve_aside(settings: Console, source: Source, any_port: bool) -> None:
    threading.Thread(target=Server(settings, source, any_port).run, daemon=True, name="console").start()
