"""Which page a post's link leads to, however it is written, and the keys that are made of that.

`https://www.Example.com/a/?utm_source=x#top` and `http://example.com/a` are both `example.com/a`. The keys
are stored and apps keep them, so a change here that gives a link another key needs a migration.
"""

import re
from base64 import urlsafe_b64decode
from collections import Counter
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlencode, urlsplit

from crawler.policy.hashing import digest
from crawler.policy.links import without_session

# Addresses that only pass the reader on, by host and path, and the parameters that may name the page.
_WRAPPERS = [
    (re.compile(address), names)
    for address, names in (
        (r"(news\.)?google(\.com?)?(\.[a-z]{2})?/(news/)?url", ("url", "q")),
        (r"bing\.com/news/apiclick\.aspx", ("url",)),
        (r"(lm?\.)?(facebook|instagram)\.com(/l\.php)?", ("u",)),
        (r"out\.reddit\.com(/.*)?", ("url",)),
        (r"youtube\.com/redirect", ("q",)),
        (r"duckduckgo\.com/l", ("uddg",)),
        (r"t\.umblr\.com/redirect", ("z",)),
        (r"[\w.]+\.safelinks\.protection\.outlook\.com", ("url",)),
    )
]
# Google News writes the address in base 64. Its newer links hold only a token, which takes a request.
_GOOGLE_NEWS = re.compile(r"news\.google\.com/(?:__i/rss/rd/|rss/)?articles/([\w-]+)", re.ASCII)
_ADDRESS_IN_BYTES = re.compile(rb"https?://[!-~]+")
MOST_WRAPPERS = 3

_TRACKING = re.compile(
    # `amp;` is what is left of an `&` that was escaped twice.
    r"(amp;)?((utm|mtm|pk|at|ns|mc|itm|hsa|gad)_\w*|(fb|g|d|ms|y|tw|tt)clid|[gw]braid|igshid|_hsenc|_hsmi|_ga"
    r"|_gl|mkt_tok|xtor|ocid|cmpid|cmp|ito|smid|smtyp|ncid|mbid|icid|wt[._]\w*|ref_src|traffic_source|srsltid"
    r"|maca|ftag|\.tsrc|guccounter|guce_\w*|feedtype|feedname|mwrsm|postshare)=.*"
    # These have other uses too, so they count only if they name a feed, or a place where links are shared.
    r"|(ref|referrer|source|src|from|via|mod|partner|emc|track|origin|campaign)"
    r"=.*(rss|feed|atom|twitter|facebook|newsletter|share).*|cid=rss.*|rss=(1|true|yes|)",
    re.IGNORECASE | re.DOTALL,
)
_HOME = re.compile(r"[^/?]*(/(index|default)\.\w+)?")


class Page(NamedTuple):
    # Such as `example.com/a?page=2`.
    address: str
    fragment: str

    @property
    def link_key(self) -> int:
        return digest("page", self.address)


def page_of(link: str | None) -> Page | None:
    """None for anything but a link to the web."""
    for _ in range(MOST_WRAPPERS + 1):
        try:
            parts = urlsplit(without_session((link or "").strip()))
            host, port = parts.hostname, parts.port
        except ValueError:
            return None
        if not host or parts.scheme not in ("http", "https"):
            return None
        place = _site(host, port) + _path(parts.path)
        if (link := _wrapped(place, parts.query)) is None:
            break
    parameters = (
        parse_qsl(parts.query, keep_blank_values=True, errors="surrogateescape") if parts.query else ()
    )
    kept = sorted(pair for pair in parameters if not _TRACKING.fullmatch("=".join(pair)))
    address = f"{place}?{urlencode(kept, errors='surrogateescape')}" if kept else place
    if parts.fragment.startswith(("/", "!")):  # A script's route, as in `/#/posts/7`, is part of the address.
        return Page(f"{address}/#{parts.fragment.strip('!/')}", "")
    return Page(address, "" if _TRACKING.fullmatch(parts.fragment) else parts.fragment)


def pasted(text: str) -> Page | None:
    """`page_of` for a link as a person gives it, perhaps in brackets or with no scheme."""
    text = text.strip().strip("<>\"'")
    return page_of(text if re.match(r"https?://", text, re.IGNORECASE) else "https://" + text.lstrip("/"))


def story_keys(pages: Mapping[int, Page], taken: Container[int], site: Page | None) -> dict[int, int | None]:
    """The story keys of some entries of one feed, by id. Its other entries have those that are `taken`.

    A page that several entries link to names none of them, though `log#a` and `log#b` may name one each.
    """
    wanted = {entry_id: possible_story_keys(page, site) for entry_id, page in pages.items()}
    claims = Counter(key for keys in wanted.values() for key in keys)
    return {
        entry_id: next((key for key in keys if claims[key] == 1 and key not in taken), None)
        for entry_id, keys in wanted.items()
    }


def possible_story_keys(page: Page, site: Page | None = None) -> list[int]:
    is_home = _HOME.fullmatch(page.address) or (site and page.address == site.address)
    keys = [] if is_home else [page.link_key]
    return [*keys, digest("page", *page)] if page.fragment and not is_home else keys


def _site(host: str, port: int | None) -> str:
    host = host.removeprefix("www.").rstrip(".")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    return host if port in (None, 80, 443) else f"{host}:{port}"


def _path(path: str) -> str:
    """With one spelling for each character, so that `/münchen` is `/m%C3%BCnchen`."""
    if "%" not in path and path.isascii():
        return quote(path).rstrip("/")
    segments = (unquote(segment, errors="surrogateescape") for segment in path.split("/"))
    return "/".join(quote(segment, safe="", errors="surrogateescape") for segment in segments).rstrip("/")


def _wrapped(place: str, query: str) -> str | None:
    if found := _GOOGLE_NEWS.fullmatch(place):
        with suppress(ValueError):
            address = _ADDRESS_IN_BYTES.search(urlsafe_b64decode(found[1] + "=="))
            return address[0].decode() if address else None
    for wrapper, names in _WRAPPERS if query else ():
        if wrapper.fullmatch(place):
            values = (value for name in names for value in parse_qs(query).get(name, ()))
            return next((value for value in values if value.startswith(("http://", "https://"))), None)
    return None
