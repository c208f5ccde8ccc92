"""Decides who may use the console, before any request's body is read."""

import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faceocc_stream.net.tokens import role_of
from faceocc_stream.settings.config import Config

DESCRIPTION_PATH = "/api/openapi.json"
UPLOAD_PATH = "/api/photos"
MAX_UPLOAD_BYTES = 128 * 10**6
MAX_JSON_BYTES = 64 * 10**3
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # faces stay out of the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Checks `Host`, `Origin`, the token and the body's size. The token's role is left in `request.state.role`."""

    def __init__(self, app: ASGIApp, config: Callable[[], Config]) -> None:
        self._app = app
        self._config = config

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = MAX_UPLOAD_BYTES if scope["path"] == UPLOAD_PATH else MAX_JSON_BYTES
        too_large = HTTPException(413, f"it is over the limit of {limit / 1e6:g} MB")
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        try:
            self._admit(scope, headers)
            if int(headers.get("content-length", 0)) > limit:
                raise too_large
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        return await app(scope, receive_within_limit, send_with_headers)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        config, host = self._config(), headers.get("host", "").lower()
        if not is_own_host(host, config):
            raise HTTPException(403, "the console does not answer to this host name: add it to console.hosts")
        if headers.get("origin") not in (None, f"{scope['scheme']}://{host}", config.tls.proxy):
            raise HTTPException(403, "pages of other sites cannot use the console")
        if not scope["path"].startswith("/api/") or scope["path"] == DESCRIPTION_PATH:
            return  # the page and the API's description hold no data
        scheme, _, token = headers.get("authorization", "").partition(" ")
        role = role_of(config.data, token.strip()) if scheme.lower() == "bearer" else None
        if role is None:
            detail = "the token is missing or wrong: `faceocc token` prints it"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if role != "admin" and scope["method"] not in ("GET", "HEAD"):
            raise HTTPException(403, "this token is read-only")
        scope["state"] = {**scope.get("state", {}), "role": role}


def is_own_host(host: str, config: Config) -> bool:
    """Whether a `Host` header names this daemon. Another site can point its own name here, but not a bare address."""
    name = _host_name(host)
    try:
        if ipaddress.ip_address(name).is_loopback or not config.http.loopback:
            return True
    except ValueError:
        pass
    known = ("localhost", config.http.host, (config.tls.proxy or "").removeprefix("https://"), *config.console.hosts)
    return bool(name) and name in map(_host_name, known)


def _host_name(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == host and "@" not in host else ""
