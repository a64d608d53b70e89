"""The HTML pages. Each is a template with its styles and scripts written into it."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from lastcall.report.words import (
    as_entity,
    as_json,
    code_spans,
    inert_json,
    moment,
    printable,
    without_commands,
)

TEMPLATES = Path(__file__).with_name("templates")
ASSETS = {
    "audit": ["page.css", "audit.css", "page.js", "audit-rows.js", "audit.js"],
    "changes": ["page.css", "changes.css"],
    "run": ["page.css", "run.css", "page.js", "run.js"],
    "prove": ["page.css", "run.css", "prove.css", "page.js", "run.js"],
}


def fill(page: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(code_spans=code_spans, data=_data, moment=moment)
    script = _assets(page, ".js")
    document = environment.get_template(f"{page}.html").render(
        style=_assets(page, ".css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        **values,
    )
    return without_commands(document, as_entity) + "\n"


def _assets(page: str, suffix: str) -> Markup:
    names = [name for name in ASSETS[page] if name.endswith(suffix)]
    return Markup("".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names))


def _data(value: object) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(inert_json(orjson.dumps(value).decode()).replace("<", as_json("<")))
