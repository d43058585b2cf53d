"""Shows and episodes, from Apple's `itunes:` and Podcasting 2.0's `podcast:`."""

from collections.abc import Iterator

from crawler.formats import faults, values
from crawler.formats.html import untyped_as_text
from crawler.formats.notes import note
from crawler.formats.text import one_line
from crawler.formats.xml.nodes import Node, first_file, target
from crawler.formats.xml.tree import Element
from crawler.model import Attachment, Category, Funding, Person, Podcast, Show, Soundbite

READ_IN_FEED = {
    "itunes:author", "itunes:block", "itunes:category", "itunes:complete", "itunes:explicit", "itunes:image",
    "itunes:new-feed-url", "itunes:summary", "itunes:title", "itunes:type",
    "podcast:funding", "podcast:guid", "podcast:locked", "podcast:medium", "podcast:person",
}  # fmt: skip
READ_IN_ENTRY = {
    "itunes:author", "itunes:block", "itunes:category", "itunes:duration", "itunes:episode",
    "itunes:episodetype", "itunes:explicit", "itunes:image", "itunes:keywords", "itunes:season",
    "itunes:subtitle", "itunes:summary", "itunes:title",
    "podcast:chapters", "podcast:episode", "podcast:person", "podcast:season", "podcast:soundbite",
    "podcast:transcript",
}  # fmt: skip

_ANSWERS = {"yes": True, "true": True, "explicit": True, "no": False, "false": False, "clean": False}
_DEEPEST_CATEGORY = 5  # Apple's go two deep.
_NO_PODCAST = Podcast()


def read_show(feed: Node) -> Show | None:
    if not _is_podcast(feed):
        return None
    # One with an `id` blocks a single platform, and is left among the extensions.
    blocks = [each.text for each in feed.all("podcast:block") if "id" not in each.attrs]
    return Show(
        guid=one_line(feed.text("podcast:guid")),
        type=_keyword(feed.text("itunes:type")),
        author=untyped_as_text(feed.text("itunes:author")),
        categories=_categories(_outermost(feed, "itunes:category"), _DEEPEST_CATEGORY),
        funding=tuple(_funding(feed)),
        persons=tuple(_persons(feed)),
        medium=one_line(feed.text("podcast:medium")),
        explicit=_answer(feed.text("itunes:explicit")),
        block=any(map(_is_yes, (feed.text("itunes:block"), *blocks))),
        complete=_is_yes(feed.text("itunes:complete")),
        locked=_is_yes(feed.text("podcast:locked")),
    )


def artwork(node: Node) -> str | None:
    """Of a show or an episode. `podcast:image` may also be a banner or a video, which are not wanted."""
    pictures = [each for each in node.all("podcast:image") if not each.type.startswith("video")]
    pictures.sort(key=_rank_as_artwork)
    return first_file([*node.all("itunes:image"), *pictures])


def _rank_as_artwork(picture: Element) -> tuple[bool, bool]:
    purposes = picture.attrs.get("purpose", "artwork").lower().split()
    width, _, height = picture.attrs.get("aspect-ratio", "1/1").replace(" ", "").partition("/")
    return "artwork" not in purposes, width != (height or "1")


def new_feed_url(feed: Node) -> str | None:
    element = feed.first("itunes:new-feed-url")
    return element.base.link(element.text) if element else None


def read_episode(entry: Node) -> Podcast | None:
    if not _is_podcast(entry):
        return None
    # Apple allows only whole numbers, so where both are given the other is the exact one.
    numbers = (values.number(entry.text(name)) for name in ("podcast:episode", "itunes:episode"))
    podcast = Podcast(
        duration_seconds=values.duration(entry.text("itunes:duration")),
        episode=next((number for number in numbers if number is not None), None),
        season=values.whole_number(entry.text("itunes:season", "podcast:season")),
        artwork=artwork(entry),
        explicit=_answer(entry.text("itunes:explicit")),
        transcripts=tuple(_attachments(entry, "podcast:transcript")),
        chapters=next(_attachments(entry, "podcast:chapters"), None),
        type=_keyword(entry.text("itunes:episodetype")),
        block=_is_yes(entry.text("itunes:block")),
        persons=tuple(_persons(entry)),
        soundbites=tuple(_soundbites(entry)),
    )
    return None if podcast == _NO_PODCAST else podcast


def _is_podcast(node: Node) -> bool:
    names = " ".join(node.by_name)
    return "itunes:" in names or "podcast:" in names


def _answer(text: str) -> bool | None:
    answer = _ANSWERS.get(text.lower())
    if answer is None and text:
        note(faults.NOT_YES_OR_NO, text)
    return answer


def _is_yes(text: str) -> bool:
    return bool(_answer(text))


def _keyword(text: str) -> str | None:
    return one_line(text.lower())


def _outermost(node: Node, name: str) -> list[Element]:
    depth = min((element.depth for element in node.all(name)), default=0)
    return [element for element in node.all(name) if element.depth == depth]


def _categories(elements: list[Element], levels: int) -> tuple[Category, ...]:
    return tuple(
        Category(name, _categories(element.children, levels - 1))
        for element in (elements if levels else ())
        if element.name == "itunes:category"
        and (name := untyped_as_text(element.attrs.get("text") or element.text))
    )


def _funding(feed: Node) -> Iterator[Funding]:
    for element in feed.all("podcast:funding"):
        if url := element.base.link(element.attrs.get("url", "")):
            yield Funding(url, untyped_as_text(element.text))


def _persons(node: Node) -> Iterator[Person]:
    for element in node.all("podcast:person"):
        if name := untyped_as_text(element.text):
            attrs = element.attrs
            yield Person(
                name,
                # The specification's defaults.
                role=_keyword(attrs.get("role", "")) or "host",
                group=_keyword(attrs.get("group", "")) or "cast",
                url=element.base.link(attrs.get("href", "")),
                image=element.base.file(attrs.get("img", "")),
            )


def _soundbites(entry: Node) -> Iterator[Soundbite]:
    for element in entry.all("podcast:soundbite"):
        start = values.number(element.attrs.get("starttime", ""))
        duration = values.number(element.attrs.get("duration", ""))
        if start is not None:
            yield Soundbite(start, duration, untyped_as_text(element.text))


def _attachments(entry: Node, name: str) -> Iterator[Attachment]:
    for element in entry.all(name):
        if url := element.base.file(target(element)):
            yield Attachment(url, one_line(element.type), one_line(element.attrs.get("language", "")))
