"""The server's limits, and the middleware that refuses a request before its body is read."""

from collections import Counter

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_CHARACTERS = 200_000
MAX_ENTITIES = 500
MAX_PICTURE_BYTES = 20 * 2**20
MAX_WAITING = 64
# Requests of up to this size are counted apart, so that large ones cannot shut them out.
SMALL_BODY_BYTES = 4096
# JSON may spend twelve bytes on one character.
MAX_FIELD_BYTES = 12 * MAX_CHARACTERS
MAX_BODY_BYTES = MAX_PICTURE_BYTES + MAX_FIELD_BYTES
TOO_LARGE = (
    f"The request is too large. A post's pictures may have {MAX_PICTURE_BYTES >> 20} MiB, "
    f"and a text {MAX_CHARACTERS:,} characters."
)


class Admission:
    def __init__(self, app: ASGIApp) -> None:
        self.app, self.waiting = app, Counter[bool]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        small = 0 < int(headers.get("content-length", 0)) <= SMALL_BODY_BYTES
        if refusal := self._refusal(headers, self.waiting[small]):
            return await refusal(scope, receive, send)
        received = 0

        async def counted() -> Message:
            # A chunked body states no length.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        self.waiting[small] += 1
        try:
            await self.app(scope, counted, send)
        finally:
            self.waiting[small] -= 1

    def _refusal(self, headers: Headers, waiting: int) -> JSONResponse | None:
        if headers.get("sec-fetch-site") == "cross-site":
            return JSONResponse({"detail": "Pages of other sites may not use this server."}, 403)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return JSONResponse({"detail": TOO_LARGE}, 413)
        if waiting >= MAX_WAITING:
            detail = f"{MAX_WAITING} requests are waiting already. Try again shortly."
            return JSONResponse({"detail": detail}, 503, headers={"Retry-After": "1"})
        return None
