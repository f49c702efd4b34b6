"""The templates, and the frame that every page shares."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from grader.report import findings
from grader.report.text import clean, cut
from grader.result import tidy

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        # Cleaned here, where no template can forget to. Markup is our own.
        finalize=lambda value: clean(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(say=findings, asset=asset, allow=_allow)
    environment.filters.update(tidy=tidy, cut=cut)
    return environment


@cache
def asset(*names: str) -> Markup:
    return Markup("".join((_TEMPLATES / name).read_text("utf-8") for name in names))


@cache
def _allow(content: str) -> Markup:
    """The Content-Security-Policy source that admits exactly this style or script."""
    if not content:
        return Markup("'none'")
    digest = hashlib.sha256(content.encode()).digest()
    return Markup(f"'sha256-{base64.b64encode(digest).decode()}'")
