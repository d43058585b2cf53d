"""What a web page points to: its feeds, its icon, and the page that it refreshes to."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from requests.utils import parse_header_links
from w3lib.encoding import html_to_unicode

from crawler.formats.links import absolute_url
from crawler.formats.text import attributes, one_line, scrub, unescape
from crawler.model import InvalidInput, Listed
from crawler.policy import urls
from crawler.policy.known_sites import known_feeds
from crawler.policy.words import printable

# Comments and scripts are matched only to be passed over.
_TAG = re.compile(
    r"""<(?:!--.*?(?:-->|\Z)|(script|style|textarea)\b.*?(?:</\1|\Z)|(?P<noscript>/?noscript)\b"""
    r"""|(?P<name>link|base|meta|a)"""
    r"""(?P<rest>\s(?:[^<>"=]+|='data:[^']*+'|=|"data:[^"]*+"|"[^"]{0,2000}"|"){0,200}>?)"""
    r"""(?=(?P<content>(?:[^<]{1,80}+|<(?!/?a[\s>])){0,12}+)))""",
    re.IGNORECASE | re.DOTALL,
)
_FEED_ROOT = re.compile(r"\s*(?:<\?[^<>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]|\s*\{")
_FEED_TYPES = {"application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json"}
# Pages also use these for their APIs, so the link must call itself a feed.
_VAGUE_TYPES = {"application/json", "application/xml", "text/xml"}
_FEED_WORD = re.compile(r"feed|rss|atom|index\.xml", re.IGNORECASE)
_ICON_RELATIONS = {"icon", "apple-touch-icon", "apple-touch-icon-precomposed"}
_COMMENTS = re.compile(
    r"\b(?:comments|kommentare?r?|commentaires|coment[aá]rios|commenti|reacties|komentarz\w*)\b"
    r"|комментари|コメント|评论|評論",
    re.IGNORECASE,
)
# WordPress gives only a post or a page such a link. The feed under that address is its comments.
_ONE_POST = re.compile(r"/\?p=\d+$|/wp/v2/(?:posts|pages)/\d+$")
_ADDRESS_WORD = re.compile(r"[^/?&=.]+")
# These say that an address is a feed's, and nothing of which feed.
_FORMAT_WORDS = {"feed", "feeds", "rss", "rss2", "atom", "xml", "json", "index", "php", "format", "type"}

# `/tag/rss` is a page about RSS.
_FEED_ADDRESS = re.compile(
    r"(?<!/tag)(?<!/tags)(?<!/category)/(?:feed|rss2?|atom)(?:\.(?:xml|json|php))?/?(?:\?|$)"
    r"|(?:\.rss|\.atom|/index\.xml|/(?:feeds?|rss)/[^?]*\.xml|/feeds/posts/default)(?:\?|$)"
    r"|[?&](?:feed|format)=(?:rss2?|atom)\b",
    re.IGNORECASE,
)
_FEED_LABEL = re.compile(r"(?:subscribe (?:via|by|with) )?(?:rss|atom)(?:[ -]feed)?", re.IGNORECASE)
_INNER_TAG = re.compile(r"<[^<>]*>?")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
# RSS 2.0's way to move a feed from a server that cannot redirect.
_NEW_LOCATION = re.compile(
    r"\s*(?:<[?!][^<>]*>\s*)*<redirect\b[^<>]*>\s*<newLocation>\s*+(?:<!\[CDATA\[)?([^<>]+?)(?:]]>|<)",
    re.IGNORECASE,
)
_TITLE = re.compile(r"<title\b[^<>]{0,200}>([^<]{1,300})", re.IGNORECASE)
_LONGEST_HEADER = 8192


@dataclass(frozen=True)
class Refresh:
    url: str
    seconds: int


@dataclass(frozen=True)
class _Link:
    """A `<link>`, an `<a>`, or one link of a `Link` header."""

    tag: str
    url: str
    relations: list[str]
    media_type: str
    title: str | None


def feed_links(body: bytes, url: str, link_header: str = "") -> list[Listed]:
    """The page's feeds, of the surest kind only: its section's first, comments last, else in its order."""
    links = _Page(body, url).links() + _header_links(link_header, url)
    found = (
        [Listed(link.url, link.title) for link in links if _is_declared_feed(link)]
        or known_feeds(url, body)
        or _feeds_of_canonical_address(links, url)
        or _plainly_linked_feeds(links, url)
    )
    distinct: dict[str, Listed] = {}
    for feed in found:
        distinct.setdefault(feed.url, feed)
    is_one_post = any(link.tag == "link" and _ONE_POST.search(link.url) for link in links)
    section = [] if is_one_post else _words_of(url)
    return sorted(distinct.values(), key=lambda feed: (is_for_comments(feed), -_closeness(feed.url, section)))


def is_for_comments(feed: Listed) -> bool:
    return _COMMENTS.search(f"{feed.title} {feed.url}") is not None


def _closeness(feed_url: str, section: list[str]) -> int:
    """For the page `/tag/boats/`, it is 2 for `/tag/boats/feed/`, and 0 for `/feed/` or `/tag/cars/feed/`.

    It is 1 for `/out/rss/topics/boats`, whose path only ends in the same name.
    """
    words = set(_words_of(feed_url))
    if words <= set(section):
        return len(words)
    return int(bool(section) and _words_of(feed_url.partition("?")[0])[-1:] == section[-1:])


def _words_of(url: str) -> list[str]:
    after_host = url.partition("#")[0].partition("://")[2].partition("/")[2]
    return [word for word in _ADDRESS_WORD.findall(unquote(after_host).lower()) if word not in _FORMAT_WORDS]


def title_of(body: bytes) -> str:
    found = _TITLE.search(html_to_unicode(None, body)[1])
    return unescape(found[1]) if found else ""


def icon_links(body: bytes, url: str) -> list[str]:
    """The page's icons, as web or `data:` addresses: bitmaps before SVGs, favicons before touch icons."""
    icons = [link for link in _Page(body, url).links() if _ICON_RELATIONS.intersection(link.relations)]
    icons.sort(key=lambda icon: (_is_svg(icon), "icon" not in icon.relations))
    return list(dict.fromkeys(icon.url for icon in icons))


def _is_svg(link: _Link) -> bool:
    return "svg" in link.media_type or ".svg" in link.url or link.url.startswith("data:image/svg")


def refresh_of(body: bytes, url: str, refresh_header: str = "") -> Refresh | None:
    """Where `<meta http-equiv="refresh">`, its header or RSS's `<newLocation>` sends a reader."""
    page = _Page(body, url)
    if page.new_location and (moved_to := absolute_url(page.new_location, url)):
        return Refresh(moved_to, 0)
    found = _REFRESH.match(printable(refresh_header, limit=_LONGEST_HEADER) or page.refresh)
    target = absolute_url(found[2], page.base) if found else None
    return Refresh(target, int(found[1])) if found and target else None


def _is_declared_feed(link: _Link) -> bool:
    if link.url.startswith("data:"):
        return False
    if "feed" in link.relations and "html" not in link.media_type:
        return True
    if link.media_type in _VAGUE_TYPES:
        is_feed = bool(_FEED_WORD.search(f"{link.title} {link.url.rpartition('/')[2]}"))
    else:
        is_feed = link.media_type in _FEED_TYPES
    return is_feed and "alternate" in link.relations


def _feeds_of_canonical_address(links: list[_Link], url: str) -> list[Listed]:
    """A YouTube channel that is reached by its handle gives its id this way."""
    canonical = next((link.url for link in links if "canonical" in link.relations), None)
    with suppress(InvalidInput):
        if canonical and _same_site(canonical, url):
            return known_feeds(urls.normalise(canonical))
    return []


def _plainly_linked_feeds(links: list[_Link], url: str) -> list[Listed]:
    anchors = [link for link in links if link.tag == "a" and link.url.partition("#")[0] != url]
    own = [link for link in anchors if _looks_like_a_feed(link) and _same_site(link.url, url)]
    own.sort(key=lambda link: link.url.rstrip("/").count("/"))  # The whole site's feed before its sections'.
    labelled = {link.url: link for link in anchors if _FEED_LABEL.fullmatch(link.title or "")}
    # Several links called "RSS" are a list of other people's feeds.
    chosen = own or (list(labelled.values()) if len(labelled) == 1 else [])
    return [Listed(link.url, link.title) for link in chosen]


def _looks_like_a_feed(link: _Link) -> bool:
    address = link.url.partition("://")[2].partition("#")[0]
    return link.media_type in _FEED_TYPES or _FEED_ADDRESS.search(address) is not None


def _same_site(one: str, other: str) -> bool:
    return urls.budget_host_of(one) == urls.budget_host_of(other)


def _header_links(header: str, url: str) -> list[_Link]:
    written = parse_header_links(printable(header, limit=_LONGEST_HEADER))
    named = [
        {name.lower(): value for name, value in each.items()} | {"href": each["url"]} for each in written
    ]
    return [link for each in named if (link := _link("link", each, url))]


def _link(tag: str, found: dict[str, str], base: str) -> _Link | None:
    href, relations = found.get("href", "").strip(), found.get("rel", "").lower().split()
    if tag == "link" and href[:5].lower() == "data:" and _ICON_RELATIONS.intersection(relations):
        url: str | None = "data:" + scrub(href[5:])
    else:  # `feed://host` is left relative to the page's own scheme.
        url = absolute_url(href.removeprefix("feed:"), base)
    if url is None:
        return None
    media_type = found.get("type", "").partition(";")[0].strip().lower()
    return _Link(tag, url, relations, media_type, one_line(found.get("title", "")))


def _labelled(anchor: dict[str, str], content: str) -> dict[str, str]:
    """With a `title` from its words, or else from what stands for its icon."""
    words = unescape(_INNER_TAG.sub("", content)).strip()
    label = words or anchor.get("aria-label") or attributes(content).get("alt", "")
    return {"title": label} | anchor


class _Page:
    """The few tags that point elsewhere, found without building the page's tree."""

    def __init__(self, body: bytes, url: str) -> None:
        self.refresh = ""
        self._tags: list[tuple[str, dict[str, str]]] = []
        text = html_to_unicode(None, body)[1]
        moved = _NEW_LOCATION.match(text)
        self.new_location = unescape(moved[1]) if moved else ""
        if not _FEED_ROOT.match(text):
            self._scan(text)
        bases = (found["href"] for name, found in self._tags if name == "base" and "href" in found)
        self.base = absolute_url(next(bases, ""), url) or url

    def links(self) -> list[_Link]:
        linking = ((name, found) for name, found in self._tags if name != "base")
        return [link for name, found in linking if (link := _link(name, found, self.base))]

    def _scan(self, text: str) -> None:
        in_noscript = False
        for tag in _TAG.finditer(text):
            name = (tag["name"] or "").lower()
            if tag["noscript"]:
                in_noscript = not tag["noscript"].startswith("/")
            elif name in ("link", "base"):
                self._tags.append((name, attributes(tag["rest"])))
            elif name == "a" and _FEED_WORD.search(tag[0] + tag["content"]):
                self._tags.append((name, _labelled(attributes(tag["rest"]), tag["content"])))
            # In `noscript`, a refresh leads to the site's page about turning scripts on.
            elif name == "meta" and not in_noscript and not self.refresh:
                found = attributes(tag["rest"])
                if found.get("http-equiv", "").lower() == "refresh":
                    self.refresh = found.get("content", "")
