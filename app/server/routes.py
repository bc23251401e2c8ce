"""The routes, and serving them."""

import asyncio
import ipaddress
import json
import logging
import socket
from collections.abc import Coroutine
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from PIL import Image
from pydantic import ValidationError
from starlette.datastructures import UploadFile
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect

from ...corpus.errors import SidelightError
from ...corpus.pictures import open_picture, preview_url
from ...corpus.post import MAX_PICTURES, json_line
from ...evaluation.pages import render_page
from ...inference.requests import RequestMaker
from ..api import Extractor, Result
from . import guards
from .queue import BatchQueue
from .schemas import Answer, Health, Question, Refusal, request_body

log = logging.getLogger(__name__)

_GONE = "The client has gone."
_REFUSALS = {
    413: "The text or the picture is over the limit.",
    422: "The request cannot be read.",
    503: "Too many requests are waiting.",
}


def create_app(extractor: Extractor, hosts: list[str] | None = None) -> FastAPI:
    """`hosts` are the names that the server answers to: by default, loopback's."""
    # FastAPI's own documentation pages load scripts from other sites, so they are off.
    app = FastAPI(title="Sidelight", version=version("sidelight"), docs_url=None, redoc_url=None)
    app.add_middleware(guards.Admission)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts or ["localhost", "127.0.0.1"])
    queue = BatchQueue(extractor)
    about = Health(
        status="ok",
        entities=list(extractor.entity_labels),
        relations=list(extractor.relation_labels),
        uses_pictures=extractor.needs_pixels(),
        takes_captions=extractor.takes_captions,
    )
    html = render_page(Path(__file__).with_name("page.html"), model=about)

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(html)

    @app.get("/health")
    async def health() -> Health:
        """The model is loaded, and these are its labels."""
        return about

    @app.post(
        "/extract",
        response_model=Answer,
        responses={code: {"model": Refusal, "description": why} for code, why in _REFUSALS.items()},
        openapi_extra=request_body(),
    )
    async def extract(request: Request) -> Response:
        """The entities and relations of one post. Pictures come as uploads, in a form."""
        question, pictures = await _read(request)
        given = question.entities
        try:
            asked = extractor.request(
                question.text,
                pictures,
                caption=question.caption or None,
                entities=None if given is None else [entity.model_dump() for entity in given],
                min_score=question.min_score,
            )
            result = await _while_connected(request, queue.submit(asked))
            if result.problem:
                raise SidelightError(result.problem)
            more: dict[str, Any] = {}
            if question.previews:  # A browser draws neither TIFF nor HEIC.
                more["previews"] = await asyncio.to_thread(_previews, pictures)
        except SidelightError as error:
            raise HTTPException(422, str(error)) from None
        descriptions = list(map(asdict, result.descriptions))
        more |= {"seen": next(iter(descriptions), None), "descriptions": descriptions}
        return Response(json_line(result.post.to_dict() | more), media_type="application/json")

    return app


def _previews(pictures: list[bytes]) -> list[str]:
    return [preview_url(open_picture(picture)) for picture in pictures]


async def _while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    async def gone() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    answer, disconnect = asyncio.create_task(work), asyncio.create_task(gone())
    try:
        await asyncio.wait([answer, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise HTTPException(400, _GONE)
        return answer.result()
    finally:
        answer.cancel()
        disconnect.cancel()


async def _read(request: Request) -> tuple[Question, list[bytes]]:
    pictures = []
    try:
        if request.headers.get("content-type", "").startswith("application/json"):
            fields: Any = json.loads(await request.body())
        else:
            form = request.form(
                max_files=MAX_PICTURES, max_fields=8, max_part_size=guards.MAX_FIELD_BYTES
            )
            async with form as parts:
                fields = dict(parts)
                images = parts.getlist("image")
                uploads = [image for image in images if isinstance(image, UploadFile)]
                fields["image"] = [image for image in images if image and image not in uploads]
                # A browser's form sends a nameless, empty file when none was chosen.
                pictures = [await file.read() for file in uploads if file.size or file.filename]
            if isinstance(fields.get("entities"), str):
                fields["entities"] = json.loads(fields["entities"])
    except ClientDisconnect:
        raise HTTPException(400, _GONE) from None
    except (ValueError, RecursionError):
        raise HTTPException(422, "The body, or its `entities`, is not JSON.") from None
    if isinstance(fields, dict) and fields.pop("image", None):
        raise HTTPException(
            422,
            "A picture must be uploaded as the form's file `image`. Paths and URLs are not read.",
        )
    try:
        question = Question.model_validate(fields)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors()[:5]
        )
        raise HTTPException(422, "; ".join(problems)) from None
    if (
        len(question.text) > guards.MAX_CHARACTERS
        or sum(map(len, pictures)) > guards.MAX_PICTURE_BYTES
    ):
        raise HTTPException(413, guards.TOO_LARGE)
    return question, pictures


def listen(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is reported at once."""
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise SidelightError(
            f"{host}:{port} cannot be listened on ({error.strerror}). Choose another with --port."
        ) from None


def serve(extractor: Extractor, listener: socket.socket) -> None:
    # Loads the extractors now, so that one which cannot load stops the server and not a request.
    caption = {} if extractor.needs_pixels(has_caption=True) else {"caption": "a picture"}
    extractor.run(
        [RequestMaker()({"text": "ready", "image": Image.new("RGB", (64, 64)), **caption})]
    )
    address, port = listener.getsockname()
    hosts = ["localhost", address] if ipaddress.ip_address(address).is_loopback else ["*"]
    log.info("Sidelight is at http://%s:%d", address, port)
    config = uvicorn.Config(create_app(extractor, hosts), log_level="warning")
    uvicorn.Server(config).run([listener])
