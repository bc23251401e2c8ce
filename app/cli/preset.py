"""`sidelight preset`."""

import logging
from typing import Annotated

import typer

from ...stages import layout
from ..project.presets import list_presets, switch_preset

log = logging.getLogger(__name__)


def run(name: Annotated[str | None, typer.Argument()] = None) -> None:
    """List the presets, or switch this project's params.yaml to one."""

    if name is None:
        for known, summary in list_presets().items():
            print(f"{known:12} {summary}")
    else:
        for key, value in switch_preset(layout.PARAMS, name).items():
            log.info("%s: %s", key, value)
