"""Refuse requests from other sites and oversized ones, and set the security headers of this server's pages."""

import ipaddress
import re
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    names: Collection[str]
    upload_mb: float

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send_with_headers)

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
        if int(headers.get("content-length", 0)) > self.upload_mb * 2**20:
            return 413, f"the upload is over the limit of {self.upload_mb:g} MiB. Compress it, or send fewer files"
        return None
