"""Make a document's links absolute, without copying a private feed's address into them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from crawler.formats import faults, growth
from crawler.formats.notes import note
from crawler.formats.text import scrub
from crawler.policy.secrets import has_plain_path

_WEB_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#\s][^/?#]*)([^?#]*)", re.IGNORECASE)
# Most addresses are whole, and in printable ASCII, so that nothing about them needs mending.
_USUAL_URL = re.compile(r"https?://[a-z0-9][!-~]*+")
# What may be a host name, at the start of an address that has no scheme.
_HOST_FIRST = re.compile(r"[\w-]++(?:\.[\w-]++)++(?::\d++)?(?=[/?#]|$)")
_HAS_NO_BARE_HOST = ("https://", "http://", "/")
_PAGE_SUFFIXES = (".asp", ".aspx", ".atom", ".cgi", ".htm", ".html", ".json", ".jsp", ".php", ".rss", ".xml")
_LINE_BREAKS = re.compile(r"[\t\n\r]")
_MAX_BASE = 2048  # It is copied into every relative link.


def absolute_url(link: str, base_url: str) -> str | None:
    """`link` as an absolute http or https URL, or None if it is blank or of another kind."""
    if _USUAL_URL.fullmatch(link):
        return link
    link = link.strip()
    if not link.isprintable():
        link = _LINE_BREAKS.sub("", scrub(link)).strip()
    if not link or _WEB_URL.match(link):
        return link or None
    url = _joined(base_url, link)
    if url:
        growth.spend(growth.size_of(url) - len(link))
    return url


def _joined(base_url: str, link: str) -> str | None:
    is_from_root = link[0] == "/" and link[1:2] != "/" and "/." not in link
    if is_from_root and (origin := origin_of(base_url)):  # The commonest kind, and urljoin is slow.
        return origin + link[1:]
    try:
        url = urljoin(base_url, link)
    except ValueError:
        return None
    return url if _WEB_URL.match(url) else None


def origin_of(url: str) -> str | None:
    """The front page of the URL's site."""
    parts = _WEB_URL.match(url)
    return f"{parts[1]}{parts[2]}/" if parts else None


def site_of(url: str | None) -> str | None:
    """The URL's host and port, with or without `www.` alike."""
    parts = _WEB_URL.match(url or "")
    return parts[2].lower().removeprefix("www.") if parts else None


def with_scheme(written: str, own_site: Callable[[], str | None]) -> str:
    """By the standard `blog.example/a` is a path, but not if it starts with the site's host or `www.`."""
    if written.startswith(_HAS_NO_BARE_HOST) or not (host := _HOST_FIRST.match(written)):
        return written
    site = own_site()
    if site and site_of(f"http://{host[0]}") == site_of(site):
        scheme = site.partition(":")[0]
    elif host[0].lower().startswith("www.") and host[0].count(".") > 1:
        scheme = "https"
    else:
        return written
    note(faults.NO_SCHEME, written)
    return f"{scheme}://{written}"


@dataclass(slots=True)
class Base:
    """What relative addresses are resolved against.

    Any part of a private feed's path or query may be its secret. Its links therefore start from the
    root of its site. Only its pictures and enclosures, which must load, start from its path. A feed whose
    secret is plainly in its query, as in `/members/feed?token=…`, keeps its folder for links too.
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
        if not private or not origin:
            return cls(url, url)
        folder = urlsplit(url).path.rpartition("/")[0] + "/" if has_plain_path(url) else "/"
        return cls(url, origin.removesuffix("/") + folder, _host_and_path(url))

    def link(self, written: str) -> str | None:
        """The address of a page, from a field that should hold one."""
        if _USUAL_URL.fullmatch(written):
            return written
        return self._noted(written, self.link_in_html(written))

    def file(self, written: str) -> str | None:
        """The address of a picture, an enclosure or the like, from a field that should hold one."""
        if _USUAL_URL.fullmatch(written):
            return written
        return self._noted(written, self.file_in_html(written))

    def home_page(self, written: str) -> str | None:
        """Like `link`, but `blog.example` is a host wherever the feed is, as no other site is known yet."""
        host = _HOST_FIRST.match(written)
        is_host = host and not host[0].lower().endswith(_PAGE_SUFFIXES) and site_of(self.url) != host[0]
        return self.link(with_scheme(written, lambda: f"https://{written}") if is_host else written)

    def link_in_html(self, written: str) -> str | None:
        """Notes nothing, since HTML may well hold `#note` or `mailto:`."""
        return absolute_url(with_scheme(written, lambda: self.url), self.for_links)

    def file_in_html(self, written: str) -> str | None:
        written = with_scheme(written, lambda: self.url)
        if self.secret is None or _WEB_URL.match(written):
            return absolute_url(written, self.url)
        parts = _WEB_URL.match(self.url)
        bare = "".join(parts.groups()) if parts else ""
        url = absolute_url(written, bare)
        # `#x` and its like name the document itself, which is no file.
        return None if url and url.partition("#")[0].rstrip("?") == bare else url

    def _noted(self, written: str, url: str | None) -> str | None:
        if not url and written.strip():
            note(faults.NOT_A_WEB_ADDRESS, written)
        elif " " in written.strip():
            note(faults.SPACE_IN_ADDRESS, written)
        elif url and not self.declared and not _WEB_URL.match(written.strip()):
            note(faults.RELATIVE_ADDRESS, written)
        return url

    def page_of_feed(self, written: str) -> str | None:
        """The address of another part of the feed. It may hold the feed's secret, so is never shown."""
        return absolute_url(written, self.url)

    def within(self, written: str, *, declared: bool = True) -> "Base":
        """The base inside an element with this `xml:base`, or else inside the post at this link."""
        url = absolute_url(written, self.url)
        for_links = absolute_url(written, self.for_links) if self.secret else url
        if not url or not for_links or len(url) > _MAX_BASE:
            return self
        if self.secret and _host_and_path(for_links) == self.secret:
            # Some feeds give the address that they were asked at as their `xml:base`.
            for_links = Base.of(for_links, private=True).for_links
        return Base(url, for_links, self.secret, declared)


@dataclass(slots=True)
class Post:
    """An entry, as far as the links in its HTML depend on it."""

    feed: Base
    url: str | None
    written_link: str
    # The site that the feed names. Finding it costs a parse of the feed's own fields.
    site_url: Callable[[], str | None]
    # What sets it apart from the feed's other posts.
    names: tuple[str | None, ...]

    def own_page(self) -> str | None:
        """Its URL, if that is on the feed's host or site. A link post's is about another site."""
        if not self.url or len(self.url) > _MAX_BASE:
            return None
        site = site_of(self.url)
        return self.url if site == site_of(self.feed.url) or site == site_of(self.site_url()) else None


@dataclass(slots=True)
class Place:
    """Where a piece of HTML was published. Most has no relative link, so nothing is worked out unasked."""

    post: Post
    # The base of the element that holds it.
    outer: Base
    _base: Base | None = None

    @classmethod
    def of_page(cls, url: str) -> "Place":
        base = Base.of(url)
        return cls(Post(base, absolute_url(url, ""), url, lambda: None, ()), base)

    def link(self, written: str) -> str | None:
        written = with_scheme(written, self.post.site_url)
        return self._base_for(written).link_in_html(written) if written else None

    def file(self, written: str) -> str | None:
        if _USUAL_URL.fullmatch(written):
            return written
        written = with_scheme(written, self.post.site_url)
        return self._base_for(written).file_in_html(written) if written else None

    def page(self) -> str | None:
        """The post's own page, without a fragment."""
        page = self.post.own_page()
        return page and page.partition("#")[0]

    def scope(self) -> str:
        """Text that no other post has, and that is no secret."""
        return f"{self.post.feed.for_links.partition('?')[0]} {self.post.written_link} {self.post.names}"

    def _base_for(self, written: str) -> Base:
        """An `xml:base` comes before the post's own page, and that before the feed."""
        if self.outer.declared or written.startswith(("https://", "http://")):
            return self.outer
        if self._base is None:
            if not written.startswith(("//", "data:", "about:")):
                note(faults.RELATIVE_IN_HTML, written)
            page, link = self.post.own_page(), self.post.written_link
            # A relative link is followed afresh, as the post's pictures may need a private feed's path.
            link = link if link and not _WEB_URL.match(link) else page or ""
            self._base = self.outer.within(link, declared=False) if page else self.outer
        return self._base


def _host_and_path(url: str) -> str:
    parts = _WEB_URL.match(url)
    return parts[2].lower() + (parts[3] or "/") if parts else ""
