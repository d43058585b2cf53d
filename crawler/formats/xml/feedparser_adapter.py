"""All that we use of feedparser beyond `feedparser.parse`. None of it is public, so its version is capped.

`parse` would resolve guids, rewrite links, guess at dates, mix captions up with articles and keep one of
each `podcast:` element. So we drive two of its parts ourselves: the parser of tag soup, and the handlers
that know the many ways of writing a feed's version, language and image.
"""

import re
from typing import NamedTuple, Protocol

from feedparser.api import LooseFeedParser, StrictFeedParser

from crawler.formats.text import unescape

USUAL_PREFIXES: dict[str, str] = LooseFeedParser.namespaces
# The handlers never see any other element, so an extension cannot make them raise.
HANDLED = {"rss", "channel", "feed", "image", "url", "uri", "language", "dc:language"}

_TAG_NAME = re.compile(r"<([^\s/>]+)")


class Handlers(StrictFeedParser):  # type: ignore[misc]
    """Is told of a feed's own HANDLED elements, in document order."""

    def __init__(self) -> None:
        super().__init__("", None, "utf-8")
        self.resolve_relative_uris = self.sanitize_html = False

    def declare(self, prefix: str | None, uri: str) -> None:
        self.track_namespace(prefix, uri)

    def start(self, name: str, attrs: dict[str, str], text: str) -> None:
        if "xml:lang" in attrs and name in ("rss", "channel", "feed"):
            self.feeddata["language"] = attrs["xml:lang"]
        before = len(self.elementstack)
        getattr(self, f"_start_{name}".replace(":", "_"))(attrs)
        if text and len(self.elementstack) > before:
            self.elementstack[-1][2].append(text)

    def end(self, name: str) -> None:
        if handler := getattr(self, f"_end_{name}".replace(":", "_"), None):
            handler()

    def findings(self) -> "Findings":
        # A FeedParserDict's own `get` is slow, and tries other keys.
        image: dict[str, str] = dict.get(self.feeddata, "image", {})
        return Findings(self.version, dict.get(self.feeddata, "language", ""), dict.get(image, "href") or "")

    def _cdf_common(self, attrs: dict[str, str]) -> None:
        """Ignore the attributes of a format that is long dead."""

    def resolve_uri(self, uri: str) -> str:
        return uri


class Findings(NamedTuple):
    version: str
    language: str
    image: str


class SoupListener(Protocol):
    def start_tag(self, tag: str, attrs: dict[str, str]) -> None: ...
    def end_tag(self, tag: str) -> None: ...
    def text(self, text: str) -> None: ...


def parse_soup(text: str, listener: SoupListener) -> None:
    """Report each tag and each piece of text, with no regard to how they nest. `<a/>` is two tags."""
    _Soup(listener).feed(text)


class _Soup(LooseFeedParser):  # type: ignore[misc]
    def __init__(self, listener: SoupListener) -> None:
        super().__init__("", None, "utf-8", {})
        self.listener = listener

    def unknown_starttag(self, tag: str, attrs: list[tuple[str, str]]) -> None:
        in_its_own_case = _TAG_NAME.match(self.get_starttag_text())
        self.listener.start_tag(
            in_its_own_case[1] if in_its_own_case and in_its_own_case[1].lower() == tag else tag,
            {name: unescape(value) for name, value in attrs},
        )

    def unknown_endtag(self, tag: str) -> None:
        self.listener.end_tag(tag)

    def handle_data(self, text: str, escape: int = 1) -> None:
        self.listener.text(text)

    def handle_entityref(self, ref: str) -> None:
        self.listener.text(unescape(f"&{ref};"))

    def handle_charref(self, ref: str) -> None:
        self.handle_entityref(f"#{ref}")
