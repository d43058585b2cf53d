"""Name an element by its namespace, whatever prefix the document gave that.

The readers ask for `itunes:image` or `media:content`: lower case, under the namespace's usual prefix.
RSS's and Atom's own elements have none.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from crawler.formats.xml.feedparser_adapter import USUAL_PREFIXES

ATOM = ("http://www.w3.org/2005/Atom", "http://purl.org/atom/ns#")
AUTHORS = frozenset({"author", "dc:creator", "dc:author", "itunes:author", "managingeditor"})
CATEGORIES = frozenset({"category", "dc:subject", "itunes:category", "itunes:keywords", "media:keywords"})

_INCIDENTAL = re.compile(r"^https?://(?:www\.)?|[/#]+$")


def _essence(uri: str) -> str:
    """Publishers copy a namespace's URI with another scheme, case or ending."""
    return _INCIDENTAL.sub("", uri.strip().lower())


_PREFIXES = {
    _essence(uri): prefix.lower()
    for uri, prefix in {
        **USUAL_PREFIXES,
        "http://backend.userland.com/rss2": "",
        "http://www.rssboard.org/media-rss": "media",
        "https://podcastindex.org/namespace/1.0": "podcast",
        "https://github.com/Podcastindex-org/podcast-namespace/blob/main/docs/1.0.md": "podcast",
        "http://news.yandex.ru": "yandex",
        "http://turbo.yandex.ru": "turbo",
        "http://purl.org/atompub/tombstones/1.0": "at",
        "http://www.sitemaps.org/schemas/sitemap/0.9": "",
        "http://www.google.com/schemas/sitemap-news/0.9": "news",
        "http://www.google.com/schemas/sitemap-image/1.1": "image",
    }.items()
    if uri
}
# Under an unknown URI a prefix is taken at its word, as URIs are often misspelt. These must at least
# name the namespace's owner, or they are some other vocabulary.
_OWNERS = {"itunes": ("itunes", "apple.com"), "podcast": ("podcastindex",), "at": ("tombstones",)}
_UNDECLARED_ATOM = ("atom", "atom10", "a10")


class Name(NamedTuple):
    usual: str
    # As written. A prefix that was never declared has no namespace.
    namespace: str | None
    prefix: str
    local: str
    is_known: bool


@lru_cache(maxsize=2048)
def name_of(expanded: str) -> Name:
    """From expat's `local`, `uri local` or `uri local prefix`."""
    if " " not in expanded:
        return Name(expanded.lower(), None, "", expanded, True)
    uri, local, *rest = expanded.split(" ")
    written = "".join(rest)
    known = _PREFIXES.get(_essence(uri))
    prefix = _presumed(written.lower(), uri.lower()) if known is None else known
    usual = f"{prefix}:{local.lower()}" if prefix else local.lower()
    return Name(usual, uri or None, written, local, known is not None)


def _presumed(prefix: str, uri: str) -> str:
    if "prismstandard.org/namespaces/" in uri and "basic" in uri:  # Each of its many versions has a URI.
        return "prism"
    if not uri:
        return "" if prefix in _UNDECLARED_ATOM else prefix
    if prefix in _OWNERS and not any(owner in uri for owner in _OWNERS[prefix]):
        return "other"
    return prefix
