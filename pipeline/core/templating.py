"""Rendering the pages under `templates`. Every value is escaped."""

import base64
from functools import cache

import jinja2


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("pipeline")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)


def render(template: str, **values: object) -> str:
    """Fill in one of the templates."""
    return _templates().get_template(template).render(**values)


def data_url(content: bytes, kind: str) -> str:
    """Return a URL that holds `content` itself, so that a page needs no other file."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
