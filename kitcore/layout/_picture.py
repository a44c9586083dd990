"""Draws a use case's picture."""

from functools import cache
from pathlib import Path
from typing import Any


def render(template: Path, **values: Any) -> str | None:
    """A Jinja template's HTML, with every value escaped. `None` if it draws nothing."""
    html: str = _environment(template.parent).get_template(template.name).render(values)
    return html.strip() or None


@cache
def _environment(folder: Path) -> Any:
    import jinja2  # only the `board` extra has it

    loader = jinja2.FileSystemLoader(folder)
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
