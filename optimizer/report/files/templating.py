"""Renders a report's template piece by piece, so that no report is ever whole in memory."""

from collections.abc import Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from optimizer.cutting import shortened, where_it_differs
from optimizer.report.text import visible
from optimizer.units import counted, duration, ratio


def _as_text(value: object) -> object:
    # A macro's output is a subclass of str, and is escaped already.
    return visible(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader("optimizer.report"),
    autoescape=select_autoescape(["html.j2"]),
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {
    "counted": counted,
    "cut": shortened,
    "where_it_differs": where_it_differs,
    "duration": duration,
    "ratio": ratio,
}


def render(template: str, **values: object) -> Iterator[str]:
    return _TEMPLATES.get_template(template).generate(values)
