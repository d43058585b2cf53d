"""Make a document's links absolute, without copying a private feed's address into them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urljoin

from crawler.formats.text import scrub

_WEB_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#\s][^/?#]*)([^?#]*)", re.IGNORECASE)
_LINE_BREAKS = re.compile(r"[\t\n\r]")
_MAX_BASE = 2048  # It is copied into every relative link.


def absolute_url(link: str, base_url: str) -> str | None:
    """`link` as an absolute http or https URL, or None if it is blank or of another kind."""
    link = link.strip()
    if not link.isprintable():
        link = _LINE_BREAKS.sub("", scrub(link)).strip()
    if not link or _WEB_URL.match(link):
        return link or None
    try:
        link = urljoin(base_url, link)
    except ValueError:
        return None
    return link if _WEB_URL.match(link) else None


def origin_of(url: str) -> str | None:
    """The front page of the URL's site."""
    parts = _WEB_URL.match(url)
    return f"{parts[1]}{parts[2]}/" if parts else None


def site_of(url: str | None) -> str | None:
    """The URL's host and port, with or without `www.` alike."""
    parts = _WEB_URL.match(url or "")
    return parts[2].lower().removeprefix("www.") if parts else None


@dataclass(frozen=True, slots=True)
class Base:
    """What relative addresses are resolved against.

    Any part of a private feed's path or query may be its secret. Its links therefore start from the
    root of its site. Only its pictures and enclosures, which must load, start from its path.
    """

    url: str
    for_links: str
    # The host and path of the feed, if it is private.
    secret: str | None = None
    # Whether the publisher set it, with `xml:base`.
    declared: bool = False

    @classmethod
    def of(cls, url: str, *, private: bool = False) -> "Base":
        origin = origin_of(url)
        return cls(url, origin, _host_and_path(url)) if private and origin else cls(url, url)

    def link(self, written: str) -> str | None:
        """The address of a page."""
        return absolute_url(written, self.for_links)

    def file(self, written: str) -> str | None:
        """The address of a picture, an enclosure or the like."""
        if self.secret is None or _WEB_URL.match(written):
            return absolute_url(written, self.url)
        parts = _WEB_URL.match(self.url)
        bare = "".join(parts.groups()) if parts else ""
        url = absolute_url(written, bare)
        # `#x` and its like name the document itself, which is no file.
        return None if url and url.partition("#")[0].rstrip("?") == bare else url

    def page_of_feed(self, written: str) -> str | None:
        """The address of another part of the feed. It may hold the feed's secret, so is never shown."""
        return absolute_url(written, self.url)

    def within(self, written: str, *, declared: bool = True) -> "Base":
        """The base inside an element with this `xml:base`, or else inside the post at this link."""
        url, for_links = absolute_url(written, self.url), self.link(written)
        if not url or not for_links or len(url) > _MAX_BASE:
            return self
        if self.secret and _host_and_path(for_links) == self.secret:
            # Some feeds give the address that they were asked at as their `xml:base`.
            for_links = Base.of(for_links, private=True).for_links
        return Base(url, for_links, self.secret, declared)


@dataclass(frozen=True, slots=True)
class Post:
    """Where an entry's HTML is published."""

    # Its own page, and the link to that as it was written. A link post, about another site, has neither.
    page: str | None
    link: str | None
    # What sets it apart from every other post.
    scope: str

    @classmethod
    def of(
        cls, feed: Base, url: str | None, written: str, site_url: Callable[[], str | None], names: object
    ) -> "Post":
        """`url` is its own page if that is on the feed's host, or on the site that the feed names."""
        scope = f"{feed.for_links.partition('?')[0]} {written} {names}"
        site = site_of(url)
        if not url or len(url) > _MAX_BASE or (site != site_of(feed.url) and site != site_of(site_url())):
            return cls(None, None, scope)
        return cls(url, written if written and not _WEB_URL.match(written) else url, scope)

    def base(self, outer: Base) -> Base:
        """What its HTML's links are relative to. An `xml:base` comes before its page."""
        return outer if outer.declared or not self.link else outer.within(self.link, declared=False)


def _host_and_path(url: str) -> str:
    parts = _WEB_URL.match(url)
    return parts[2].lower() + (parts[3] or "/") if parts else ""
