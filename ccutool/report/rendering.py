"""Fills a report's template, as Markdown or as HTML, with all text escaped."""

import os
import re

from ccutool import __version__
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Record
from ccutool.core.wording import on_one_line

_FORMATS = {".md": "md", ".markdown": "md", ".html": "html", ".htm": "html"}
# An underscore inside a word is plain text in Markdown, and a search for that word should find it.
_MARKDOWN = re.compile(r"[\\`*\[\]|!#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=\w)(?=://)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@<!-- -->"})


def format_of(path: str) -> str:
    """Return `md` or `html`, by a report's name."""
    if (name := _FORMATS.get(os.path.splitext(path)[1].lower())) is None:
        raise CcuToolError("a report's name must end in .md or .html", path)
    return name


def _one_line(value: object) -> object:
    return on_one_line(value) if type(value) is str else value


def _markdown_text(value: object) -> str:
    return _MARKDOWN.sub(lambda match: "\\" + match[0], str(value)).translate(_ENTITIES)


def rendered(template: str, format_name: str, values: Record) -> str:
    """Return a report. Whatever a template prints is escaped, unless it is marked safe there."""
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup, escape

    def as_markdown(value: object) -> object:
        return value if isinstance(value, Markup) else _markdown_text(on_one_line(str(value)))

    is_html = format_name == "html"
    environment = Environment(
        loader=PackageLoader("ccutool.report"),
        autoescape=is_html,
        finalize=_one_line if is_html else as_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # In an indented block Markdown takes nothing as markup, but the line must not end.
    environment.filters["verbatim"] = lambda text: Markup(on_one_line(str(text)))
    environment.filters["in_html"] = lambda text: escape(on_one_line(str(text)))
    page = environment.get_template(f"{template}.{format_name}.jinja")
    return page.render(values, version=__version__)
