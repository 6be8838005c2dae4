"""Refuse requests from other sites and oversized ones, and set the security headers of this server's pages."""

import asyncio
import ipaddress
import re
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .limits import Limits

UPLOAD_SECONDS = 3600  # An upload that has stalled must give its room back.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


@dataclass
class Guard:
    app: ASGIApp
    names: Collection[str]
    limits: Limits
    _arriving: int = 0
    """The bytes that have come of all unanswered requests. They lie in memory and in the system's temporary folder."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, deadline = 0, asyncio.get_running_loop().time() + UPLOAD_SECONDS

        async def receive_counted() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload has taken too long. Compress it, or send fewer files") from None
            size = len(message.get("body", b""))
            received += size
            self._arriving += size
            if refusal := self._size_refusal(received):
                raise HTTPException(*refusal)
            if self._arriving - received > self.limits.arriving_mb * 2**20:
                advice = "the server is receiving too many uploads. Try again in a minute"
                raise HTTPException(503, advice, {"Retry-After": "60"})
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        try:
            await app(scope, receive_counted if scope.get("method") == "POST" else receive, send_with_headers)
        finally:
            self._arriving -= received

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        name = re.sub(":[0-9]+$", "", host)
        # Another site can point its name at this machine, but cannot make a bare address its origin.
        if name not in self.names and not _is_address(name):
            return 400, "this server does not answer to that name. Its operator can add it with --allow-host"
        origin = headers.get("origin", f"//{host}").lower().partition("//")[2]
        foreign = origin != host or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign and path.startswith("/api/"):
            return 403, "pages of other sites may not use this server"
        return self._size_refusal(int(headers.get("content-length", 0)))

    def _size_refusal(self, size: int) -> tuple[int, str] | None:
        if size > (most := self.limits.upload_mb) * 2**20:
            return 413, f"the upload is over the limit of {most:g} MiB. Compress it, or send fewer files"
        return None
