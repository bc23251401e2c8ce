"""`sidelight serve`."""

from typing import Annotated

import typer

from .options import Device, ModelName, RelationModel, TrustCode, WithOcr


def run(
    model: ModelName,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="Another address opens the server to others, with no login.")
    ] = "127.0.0.1",
    relations: RelationModel = None,
    ocr: WithOcr = False,
    device: Device = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Serve an HTTP API, and a page to try it."""
    from ..api import load
    from ..server import routes

    with routes.listen(host, port) as listener:
        routes.serve(
            load(model, relations, device=device, trust_code=trust_code, ocr=ocr), listener
        )
