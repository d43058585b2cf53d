"""What a person gets at an address that no route has."""

import re

from fastapi import Request
from fastapi.responses import Response

from crawler.web.pages import render

_FOR_PROGRAMS = re.compile(r"/(v\d+|websub|\.well-known)(/|$)")


def page_for(request: Request) -> Response | None:
    """None if a program is asking, which gets the API's error."""
    accept = request.headers.get("accept", "")
    wants_json = "json" in accept and "html" not in accept
    if wants_json or request.method not in ("GET", "HEAD") or _FOR_PROGRAMS.match(request.url.path):
        return None
    return render(request, "not_found.html", 404)
