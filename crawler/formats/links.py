"""Make a document's links absolute, without copying a private feed's address into them."""

import re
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

    def __repr__(self) -> str:
        return repr(self.url)  # Entries that cannot be sliced are hashed by their repr.

    @classmethod
    def of(cls, url: str, *, private: bool = False) -> "Base":
        parts = _WEB_URL.match(url)
        if not (private and parts):
            return cls(url, url)
        return cls(url, f"{parts[1]}{parts[2]}/", _host_and_path(url))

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

    def within(self, written: str, *, declared: bool = False) -> "Base":
        """The base inside an element with this `xml:base`, or inside the post at this link."""
        url, for_links = absolute_url(written, self.url), self.link(written)
        if not url or not for_links or len(url) > _MAX_BASE:
            return self
        if self.secret and _host_and_path(for_links) == self.secret:
            # Some feeds give the address that they were asked at as their `xml:base`.
            for_links = Base.of(for_links, private=True).for_links
        return Base(url, for_links, self.secret, declared)


def _host_and_path(url: str) -> str:
    parts = _WEB_URL.match(url)
    return parts[2].lower() + (parts[3] or "/") if parts else ""
