"""Server-rendered pages. They load nothing from elsewhere."""

import secrets
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crawler.policy.words import count, duration, every, size, utc

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "count": count,
    "duration": duration,
    "every": every,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "size": size,
    "utc": utc,
}


def render(
    request: Request, template: str, status: int = 200, *, scripted: bool = False, **context: Any
) -> HTMLResponse:
    """Templates also get `path`, `product`, the `nonce` for a <style> element, and `root`.

    `root` is the relative way to the site's top, so that links hold behind a proxy that adds a prefix.
    Only a `scripted` page may run a <script>, which needs the nonce too.
    """
    nonce = secrets.token_urlsafe(16)
    path = request.url.path
    page = _templates.get_template(template).render(
        context,
        nonce=nonce,
        path=path,
        root="../" * (path.count("/") - 1) or "./",
        product=request.app.state.services.settings.product_name,
    )
    scripts = f"script-src 'nonce-{nonce}'; connect-src 'self'; " if scripted else ""
    headers = {
        "Content-Security-Policy": (
            f"default-src 'none'; style-src 'nonce-{nonce}'; img-src 'self' data:; {scripts}"
            "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(page, status, headers)
