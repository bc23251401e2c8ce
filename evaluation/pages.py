"""Rendering the report and the server's page, which share their style and their script."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .tables import interval, percent


def render_page(template: Path, **values: Any) -> str:
    """Every value is escaped. The scripts, too, write users' text only as text nodes."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "interval": interval}
    return environment.get_template(template.name).render(values)
