"""From an entry's link to its article as it is stored, and from there to the article as apps see it."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any

from crawler.content.visit import public_address, require_success
from crawler.fetch.messages import Response
from crawler.formats.errors import Unreadable
from crawler.model import FeedwrightError
from crawler.policy import gates
from crawler.policy.answers import is_challenge
from crawler.store.dialects import Row
from crawler.store.shapes import JSON, Article
from crawler.store.views import rfc3339

# `ParseLimiter.parsing`, or its like.
Guard = Callable[[bytes], AbstractContextManager[None]]

MOST_REFRESHES = 3
# Seconds. A page that waits longer is meant to be read first, like one that reloads every ten minutes.
LONGEST_REFRESH_DELAY = 15

_NO_DETAILS: dict[str, Any] = dict.fromkeys(("title", "published_at", "language", "image", "canonical_url"))
_BLOCKS = {"p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "tr", "blockquote", "pre", "hr"}
_BLOCKS |= {"figure", "figcaption", "caption", "summary", "section", "article"}
# Sanitised HTML has no control characters, so these can mark where a paragraph and a line end.
_PARAGRAPH_END, _LINE_END = "\x00", "\x01"


def read_article(url: str, get: Callable[[str], Response], parsing: Guard) -> JSON:
    """The columns of an article that is `ok` or `not_free`. Any other page raises FeedwrightError.

    `get` makes one request. It is called again if the page only sends the browser on.
    """
    address = url
    for _ in range(MOST_REFRESHES + 1):
        response = get(address)
        body = response.body.take()
        with parsing(body):
            found = _read_page(url, response, body)
        if not isinstance(found, str):
            return found
        address = found
    raise FeedwrightError(f"more than {MOST_REFRESHES} pages refresh to one another")


def without_article(status: str, error: str | None = None) -> JSON:
    return {"status": status, "content_html": None, "details": None, "error": error}


def _read_page(asked: str, response: Response, body: bytes) -> JSON | str:
    """The article's columns, or the address that the page refreshes to."""
    # These are slow to import, so only once there is a page.
    from crawler.content import extract
    from crawler.content.article_text.stand_ins import SendsOn
    from crawler.formats.discovery import refresh_of

    headers = response.headers
    page = extract.read_page(body, headers.get("content-type", ""))
    # Before the status, because paywalls also come with a 402 or a 403.
    if page is not None and extract.is_paywalled(page):
        return without_article("not_free")
    require_success(response)
    if page is None:
        raise FeedwrightError("the link does not lead to a web page")

    # A challenge refreshes too, to its next step.
    like_challenge = is_challenge(headers, body)
    refresh = None if like_challenge else refresh_of(body, response.url, headers.get("refresh", ""))
    if refresh and refresh.seconds <= LONGEST_REFRESH_DELAY:
        target = public_address(refresh.url)
        # A live page may reload itself.
        if target.partition("?")[0] != response.url.partition("?")[0] or refresh.seconds == 0:
            return target

    language = headers.get("content-language", "")
    try:
        article = extract.article_in(
            page, response.url, like_challenge=like_challenge, language_header=language
        )
    except SendsOn:
        if refresh is None:
            raise
        return public_address(refresh.url)
    _refuse_detour(asked, response.url, is_dated=article.details.published_at is not None)
    details = json.dumps(asdict(article.details))
    return {"status": "ok", "content_html": article.html, "details": details, "error": None}


def _refuse_detour(asked: str, answered: str, *, is_dated: bool) -> None:
    # `/?p=12` may lead to a post at `/consent/`, which then has a date.
    if (gate := gates.gate_at(asked, answered)) and not is_dated:
        raise Unreadable(f"the link leads to a {gate} page")
    if gates.keeps_way_back(asked, answered):
        raise Unreadable("the link leads to a consent or login page")
    if gates.was_sent_home(asked, answered) and "?" not in answered:
        raise Unreadable("the link leads to the site's front page")


def shown(url: str | None, row: Row) -> Article:
    """`url` is the entry's own link."""
    details = json.loads(row["details"]) if row["details"] else _NO_DETAILS
    return {
        "status": row["status"],
        "url": url,
        "title": details["title"],
        "authors": details.get("authors", []),
        "published_at": rfc3339(details["published_at"]),
        "language": details["language"],
        "image": details["image"],
        "canonical_url": details["canonical_url"],
        "content_html": row["content_html"],
        "text": None if row["content_html"] is None else _as_text(row["content_html"]),
        "error": row["error"],
    }


def _as_text(html: str) -> str:
    """With a blank line between paragraphs. It is made when shown, so that the words are stored once."""
    from lxml import etree

    root = etree.fromstring(f"<body>{html}".encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    pieces = []
    listings = 0  # How many `pre` elements are open. Only in those does a line break count.
    for event, element in etree.iterwalk(root, events=("start", "end")):
        is_start = event == "start"
        if element.tag in _BLOCKS:
            pieces.append(_PARAGRAPH_END)
        elif is_start and element.tag in ("br", "td", "th"):
            pieces.append(_LINE_END if element.tag == "br" else " ")
        if element.tag == "pre":
            listings += 1 if is_start else -1
        text = (element.text if is_start else element.tail) or ""
        pieces.append(text.replace("\n", _LINE_END) if listings else text)
    paragraphs = []
    for paragraph in "".join(pieces).split(_PARAGRAPH_END):
        lines = (" ".join(line.split()) for line in paragraph.split(_LINE_END))
        paragraphs.append("\n".join(lines).strip())
    return "\n\n".join(filter(None, paragraphs))
