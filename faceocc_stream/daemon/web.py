"""The HTTP servers: `/metrics`, `/healthz`, and behind them the console."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp

from faceocc_stream.errors import FaceoccError
from faceocc_stream.service.metrics import Metrics
from faceocc_stream.service.supervise.supervisor import Supervisor
from faceocc_stream.settings.config import Tls


def application(supervisor: Supervisor, metrics: Metrics, console: ASGIApp | None) -> Starlette:
    one_at_a_time = asyncio.Lock()

    async def scrape(request: Request) -> Response:
        async with one_at_a_time:  # a large site's page takes a while to write
            page = await asyncio.to_thread(generate_latest, metrics.registry)
        return Response(page, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def health(request: Request) -> Response:
        """A daemon that sees nothing, or cannot name or journal what it sees, is not healthy."""
        cameras, faults = supervisor.cameras(), supervisor.faults()
        up = sum(camera.state == "watching" for camera in cameras)
        status = "failing" if faults or (cameras and not up) else "ok" if up == len(cameras) else "degraded"
        body = {"status": status, "cameras": len(cameras), "cameras_up": up, "faults": faults}
        return JSONResponse(body, 503 if status == "failing" else 200)

    routes: list[BaseRoute] = [Route("/metrics", scrape), Route("/healthz", health)]
    return Starlette(routes=[*routes, Mount("/", console)] if console else routes)


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, listening: socket.socket, tls: Tls | None = None) -> None:
        self._listening = listening
        self._tls = tls or Tls()
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # people's names are in queries
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            limit_concurrency=256,
            timeout_graceful_shutdown=1,
        )
        config.load()
        if self._tls.certificate:
            config.ssl = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        super().__init__(config)
        self.load_certificate()

    def load_certificate(self) -> None:
        """Read the certificate and its key, at the start and again after a renewal."""
        if self.config.ssl and self._tls.certificate:
            try:
                # A failure would leave a context with half of a pair, so try a spare one first.
                for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.config.ssl):
                    context.load_cert_chain(self._tls.certificate, self._tls.key, password="")
            except OSError as error:
                cause = (
                    "they are not a matching pair of PEM files" if isinstance(error, ssl.SSLError) else error.strerror
                )
                raise FaceoccError(f"cannot use {self._tls.certificate} and {self._tls.key}: {cause}") from None

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the daemon has its own handlers

    async def listen(self) -> None:
        await self.serve([self._listening])
