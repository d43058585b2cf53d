"""All that we use of feedparser beyond `feedparser.parse`. None of it is public, so its version is capped.

`parse` would resolve guids, rewrite links, guess at dates, mix captions up with articles and keep one of
each `podcast:` element. So we drive two of its parts ourselves: the parser of tag soup, and the handlers
that know the many ways of writing a feed's version, language, image, authors and categories.
"""

import re
from typing import Any, Protocol

from feedparser.api import LooseFeedParser, StrictFeedParser

from crawler.formats.text import unescape

USUAL_PREFIXES: dict[str, str] = LooseFeedParser.namespaces
# The handlers never see any other element, so an extension cannot make them raise.
HANDLED = {
    "rss", "channel", "feed", "item", "entry", "source", "image", "textinput", "language", "dc:language",
    "author", "dc:creator", "dc:author", "itunes:author", "managingeditor", "name", "email", "url", "uri",
    "category", "dc:subject", "itunes:category", "itunes:keywords", "media:keywords",
}  # fmt: skip

_START = {name: f"_start_{name}".replace(":", "_") for name in HANDLED}
_END = {name: f"_end_{name}".replace(":", "_") for name in HANDLED}
_TAG_NAME = re.compile(r"<([^\s/>]+)")

# What the handlers made of the feed or of one entry.
Findings = dict[str, Any]


class _EntryFindings(Findings):
    """Quicker than a FeedParserDict. The handlers use it as a key too."""

    __hash__ = object.__hash__  # type: ignore[assignment]


class Handlers(StrictFeedParser):  # type: ignore[misc]
    """Is told of the HANDLED elements, in document order."""

    def __init__(self) -> None:
        super().__init__("", None, "utf-8")
        self.resolve_relative_uris = self.sanitize_html = False

    def declare(self, prefix: str | None, uri: str) -> None:
        self.track_namespace(prefix, uri)

    def start(self, name: str, attrs: dict[str, str], text: str) -> None:
        if "xml:lang" in attrs and name in ("rss", "channel", "feed"):
            self.feeddata["language"] = attrs["xml:lang"]
        before = len(self.elementstack)
        if handler := getattr(self, _START[name], None):
            handler(attrs)
        elif name.endswith("keywords"):
            self.push(name.replace(":", "_"), True)
        if text and len(self.elementstack) > before:
            self.elementstack[-1][2].append(text)

    def end(self, name: str) -> None:
        if handler := getattr(self, _END[name], None):
            handler()

    def start_entry(self, attrs: dict[str, str]) -> Findings:
        """The findings fill up until `end_entry`."""
        self.insource = self.inimage = self.intextinput = 0  # One that was never closed ends here.
        findings = _EntryFindings(id=attrs.get("rdf:about", ""))
        self.entries.append(findings)
        self.inentry = 1
        return findings

    def end_entry(self) -> None:
        """Leaves nothing of the entry behind, to be mixed up with the next or to fill memory."""
        self.property_depth_map.pop(self.entries.pop(), None)
        self.inentry = self.inauthor = 0

    def feed_findings(self) -> Findings:
        findings: Findings = self.feeddata
        return findings

    def format(self) -> str:
        return str(self.version)

    def pop(self, element: str, strip_whitespace: int = 1) -> str:
        # feedparser's own is a tenth of an entry's cost. It mends doubly encoded names, which ASCII is not.
        if self.inentry and self.elementstack:
            name, _, pieces = self.elementstack[-1]
            if name == element and (text := "".join(pieces)).isascii():
                self.elementstack.pop()
                return text
        return str(super().pop(element, strip_whitespace) or "")

    def _cdf_common(self, attrs: dict[str, str]) -> None:
        """Ignore the attributes of a format that is long dead."""

    def resolve_uri(self, uri: str) -> str:
        return uri

    def _add_tag(self, term: str | None, scheme: str | None, label: str | None) -> None:
        # feedparser's own looks for a repeat each time, which is quadratic.
        self._get_context().setdefault("tags", []).append({"term": term or label})

    def _save_author(self, key: str, value: str, prefix: str = "author") -> None:
        self._get_context().setdefault("authors", [{}])[-1][key] = value

    def _start_author(self, attrs: dict[str, str]) -> None:
        # feedparser's own makes a FeedParserDict, which is slow.
        self.inauthor = 1
        self.push("author", True)
        self._get_context().setdefault("authors", []).append({})

    def _end_author(self) -> None:
        # feedparser's own cuts e-mail addresses short, and is quadratic in looking for them.
        self._save_author("text", self.pop("author"))
        self.inauthor = 0

    _start_managingeditor = _start_author
    _end_managingeditor = _end_author


# A feed's findings are a FeedParserDict, whose own `get` is slow and tries other keys.


def people(findings: Findings) -> list[tuple[str, str, str]]:
    """The name, e-mail address and link of each author, as written."""
    return [
        (one.get("name") or one.get("text") or "", one.get("email") or "", one.get("href") or "")
        for one in dict.get(findings, "authors", ())
    ]


def categories(findings: Findings) -> list[str]:
    return [tag["term"] or "" for tag in dict.get(findings, "tags", ())]


def source(findings: Findings) -> Findings:
    """Of the feed that an entry was copied from."""
    found: Findings = dict.get(findings, "source", {})
    return found


def rdf_about(findings: Findings) -> str:
    return str(dict.get(findings, "id", ""))


def language(findings: Findings) -> str:
    return str(dict.get(findings, "language", ""))


def image_link(findings: Findings) -> str:
    return str(dict.get(findings, "image", {}).get("href") or "")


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
