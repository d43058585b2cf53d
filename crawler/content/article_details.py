"""What a page states of its article, in JSON-LD, Open Graph, microdata or plain tags. Nothing is guessed."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lxml.html import HtmlElement

from crawler.formats.dates import parse_date
from crawler.formats.links import absolute_url
from crawler.formats.text import one_line, unescape
from crawler.model import Author

_LONGEST_TITLE, _LONGEST_NAME, _LONGEST_URL, _MOST_AUTHORS = 1000, 200, 4096, 50
_ARTICLE_TYPE = re.compile(r"Article|Posting|Report|Review|Recipe|ComicStory")
# Each is the `property`, `name` or `itemprop` of a `<meta>`, in lower case. Best first.
_DATES = (
    "article:published_time", "datepublished", "citation_publication_date", "dc.date.issued", "dc.date",
    "dcterms.created", "pubdate", "publishdate", "parsely-pub-date", "sailthru.date", "date",
)  # fmt: skip
_DATES_IN_TEXT = (
    "//time[@itemprop='datePublished' or @pubdate or contains(@class, 'published')]/@datetime"
    " | //*[@itemprop='datePublished']/@content | (//article)[1]//header//time/@datetime"
)
_AUTHORS = ("citation_author", "author", "article:author", "dc.creator", "parsely-author", "byl")
_IMAGES = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src")
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]{2,8}){0,3}", re.IGNORECASE)
_BYLINE_START = re.compile(r"^by\s+", re.IGNORECASE)
_SEPARATORS = "-–—·»:|"


@dataclass(frozen=True, slots=True)
class Details:
    title: str | None
    authors: tuple[Author, ...]
    published_at: float | None
    language: str | None
    image: str | None
    canonical_url: str | None


def details_of(page: HtmlElement, base: str, language_header: str = "") -> Details:
    """Relative addresses are resolved against `base`."""
    meta, data = _Meta(page), _LinkedData(page)
    dates = [*data.values("datePublished"), *meta.values(*_DATES), *page.xpath(_DATES_IN_TEXT)]
    languages = [page.get("lang"), page.get("xml:lang"), *meta.values("content-language", "og:locale")]
    languages += [*data.values("inLanguage"), language_header]
    canonical = [
        link.get("href", "") for link in page.iter("link") if link.get("rel", "").lower() == "canonical"
    ]
    return Details(
        title=_title(page, meta, data),
        authors=_authors(page, meta, data, base),
        published_at=next(filter(None, (parse_date(date[:100]) for date in dates[:5])), None),
        language=next(
            (each.replace("_", "-") for each in languages if _LANGUAGE.fullmatch(each or "")), None
        ),
        image=_first_url([*meta.values(*_IMAGES), *data.values("image", inner="url")], base),
        canonical_url=_first_url([*canonical, *meta.values("og:url")], base),
    )


class _Meta:
    def __init__(self, page: HtmlElement) -> None:
        self._contents: dict[str, list[str]] = {}
        for tag in page.iter("meta"):
            names = {tag.get(key, "").lower() for key in ("property", "name", "itemprop", "http-equiv")}
            if content := one_line(tag.get("content", "")):
                for name in names:
                    self._contents.setdefault(name, []).append(content)

    def values(self, *names: str) -> list[str]:
        return [content for name in names for content in self._contents.get(name, ())]


class _LinkedData:
    """The first article in the page's JSON-LD."""

    def __init__(self, page: HtmlElement) -> None:
        nodes = [node for script in page.iter("script") for node in _nodes_in(script)]
        self._by_id = {name: node for node in nodes if (name := _text_of(node, "@id"))}
        self._article = next((node for node in nodes if _is_article(node)), {})

    def things(self, key: str) -> list[Any]:
        """A field's one value or many. A reference such as `{"@id": "#ann"}` gives the node that it names."""
        return [
            self._by_id.get(_text_of(each, "@id") or "", {}) | each if isinstance(each, dict) else each
            for each in _as_list(self._article.get(key))[:_MOST_AUTHORS]
        ]

    def values(self, key: str, inner: str = "name") -> list[str]:
        return [text for thing in self.things(key) if (text := _text_of(thing, inner))]


def _nodes_in(script: HtmlElement) -> Iterator[dict[str, Any]]:
    if "ld+json" not in script.get("type", "").lower():
        return
    try:
        found = json.loads(script.text or "", strict=False)
    except (ValueError, RecursionError):
        return
    for top in _as_list(found):
        if isinstance(top, dict):
            yield from (node for node in [top, *_as_list(top.get("@graph"))] if isinstance(node, dict))


def _is_article(node: dict[str, Any]) -> bool:
    return any(isinstance(kind, str) and _ARTICLE_TYPE.search(kind) for kind in _as_list(node.get("@type")))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text_of(thing: Any, key: str) -> str | None:
    """JSON-LD gives a text as it is, or as a field of an object: "Ann" or `{"name": "Ann"}`."""
    value = thing.get(key) if isinstance(thing, dict) else thing
    return one_line(unescape(value)) if isinstance(value, str) else None


def _title(page: HtmlElement, meta: _Meta, data: _LinkedData) -> str | None:
    """Without the site's name, as in "Flood | The Courier"."""
    headings = [text for heading in page.xpath("(//h1)[position() <= 5]") if (text := _words(heading))]
    stated = [*meta.values("og:title"), *data.values("headline"), *meta.values("twitter:title")]
    stated += filter(None, map(_words, page.xpath("(//title)[1]")))
    if not stated and not headings:
        return None
    title = (stated or headings)[0][:_LONGEST_TITLE]
    sites = [*meta.values("og:site_name"), *data.values("publisher")]
    for site in sites:
        rest = title.removesuffix(site).rstrip()
        if rest != title and rest.endswith(tuple(_SEPARATORS)):
            return rest.rstrip(_SEPARATORS + " ") or title
    for heading in headings:
        rest = title.removeprefix(heading)
        if heading not in sites and rest.startswith(tuple(f" {each} " for each in _SEPARATORS)):
            return heading
    return title


def _authors(page: HtmlElement, meta: _Meta, data: _LinkedData, base: str) -> tuple[Author, ...]:
    """From the first source that names any. They spell one name in different ways, so they are not mixed."""
    sources: list[Sequence[tuple[str | None, str | None]]] = [
        [(_text_of(each, "name"), _text_of(each, "url")) for each in data.things("author")],
        *([(name, None) for name in meta.values(key)] for key in _AUTHORS),
        [(_words(link), link.get("href")) for link in page.xpath("(//a[@rel='author'])[1]")],
        [(_words(name), None) for name in page.xpath("(//*[@itemprop='author']//*[@itemprop='name'])[1]")],
    ]
    for source in sources:
        people: dict[str, Author] = {}
        for written, link in source[:_MOST_AUTHORS]:
            name = _BYLINE_START.sub("", written or "")
            # `article:author` is often the address of a profile.
            if name and len(name) <= _LONGEST_NAME and "://" not in name:
                url = _first_url([link], base) if link and link != written else None
                people.setdefault(name, Author(name, url=url))
        if people:
            return tuple(people.values())
    return ()


def _words(element: HtmlElement) -> str | None:
    return one_line(element.get("content") or element.text_content())


def _first_url(links: Iterable[str], base: str) -> str | None:
    found = (absolute_url(link, base) for link in links)
    return next((url for url in found if url and len(url) <= _LONGEST_URL), None)
