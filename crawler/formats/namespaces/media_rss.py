"""Media RSS: the pictures, videos and sounds that belong to an entry."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.formats import growth, values
from crawler.formats.text import one_line
from crawler.formats.xml import prose
from crawler.formats.xml.nodes import Node, target
from crawler.formats.xml.tree import Element
from crawler.model import Media

READ_IN_FEED: set[str] = set()
READ_IN_ENTRY = {
    "media:content", "media:description", "media:group", "media:keywords", "media:thumbnail", "media:title",
}  # fmt: skip

_MEDIA = ("image", "video", "audio")
_SUFFIXES = {
    "audio": "aac aif aiff amr flac m3u m4a m4b mid mka mp2 mp3 oga ogg opus spx wav weba wma",
    "video": "3g2 3gp asf avi f4v flv m3u8 m4v mkv mov mp4 mpd mpeg mpg ogv swf webm wmv",
    "document": "doc docx epub exe htm html pdf ppt pptx srt torrent txt vtt xls xlsx zip",
}
_BY_SUFFIX = {suffix: medium for medium, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_VIDEO_TYPES = ("shockwave-flash", "mpegurl", "dash+xml")
# A title or description may stand once for many files. Bounds the characters that are copied to them all.
_MOST_INHERITED = 64 * 1024


class _Caption(NamedTuple):
    title: str | None = None
    description: str | None = None


def read_media(entry: Node) -> tuple[Media, ...]:
    """In document order, each address once."""
    count = len(entry.all("media:content")) + len(entry.all("media:thumbnail"))
    if not count:
        return ()
    by_url: dict[str, Media] = {}
    for media in _media_in(entry.element, _Caption(), _MOST_INHERITED // count):
        earlier = by_url.get(media.url)
        if earlier is None:
            by_url[media.url] = media
        elif earlier.type or earlier.description:
            by_url[media.url] = values.filled_in(earlier, media)
        else:  # A thumbnail often repeats a picture's address, and says less of it.
            by_url[media.url] = values.filled_in(media, earlier)
    return tuple(by_url.values())


def pictures(entry: Node) -> list[Element]:
    """Those that could stand for the entry. A thumbnail is the publisher's own choice, so comes first."""
    images = [element for element in entry.all("media:content") if _medium(element) == "image"]
    return [*entry.all("media:thumbnail"), *images]


def playable(entry: Node) -> list[Element]:
    """Those that the publisher marked as sound or video."""
    return [
        element
        for element in entry.all("media:content")
        if element.type.startswith(("audio", "video")) or element.attrs.get("medium") in ("audio", "video")
    ]


def _media_in(parent: Element, outer: _Caption, longest_inherited: int) -> Iterator[Media]:
    inherited = _captioned(outer, parent)
    if len(inherited.title or "") + len(inherited.description or "") > longest_inherited:
        inherited = outer
    has_files = any(child.name in ("media:content", "media:group") for child in parent.children)
    for child in parent.children:
        if child.name == "media:content":
            yield from _file(child, _medium(child), inherited)
        elif child.name == "media:thumbnail" and parent.name != "media:content":
            yield from _file(child, "image", _Caption() if has_files else inherited)
        if child.children:
            yield from _media_in(child, inherited, longest_inherited)


def _file(element: Element, medium: str, inherited: _Caption) -> Iterator[Media]:
    attrs = element.attrs
    url = element.base.file(target(element)) or _child_file(element, "media:player")
    if url and medium in _MEDIA:
        if inherited.title or inherited.description:
            growth.spend(growth.size_of(inherited.title or "") + growth.size_of(inherited.description or ""))
        caption = _captioned(inherited, element)
        yield Media(
            url,
            medium,
            type=one_line(element.type),
            size=values.whole_number(attrs.get("filesize", "")) or None,
            width=values.whole_number(attrs.get("width", "")) or None,
            height=values.whole_number(attrs.get("height", "")) or None,
            duration_seconds=values.duration(attrs.get("duration", "")),
            title=caption.title,
            description=caption.description,
            thumbnail=_child_file(element, "media:thumbnail"),
        )


def _captioned(outer: _Caption, element: Element) -> _Caption:
    if not element.children:
        return outer
    title, description = outer
    for child in element.children:
        if child.name == "media:title":
            title = prose.as_text(child) or title
        elif child.name == "media:description":
            description = prose.as_text(child) or description
    return _Caption(title, description)


def _child_file(element: Element, name: str) -> str | None:
    return next((child.base.file(target(child)) for child in element.children if child.name == name), None)


def _medium(element: Element) -> str:
    """By what the publisher says, else by the file's suffix. What gives no sign is mostly a picture."""
    family = element.type.partition("/")[0]
    if family in _MEDIA:
        return family
    if medium := element.attrs.get("medium", "").strip().lower():
        return medium
    if element.type.endswith(_VIDEO_TYPES):
        return "video"
    path = target(element).partition("#")[0].partition("?")[0]
    if medium := _BY_SUFFIX.get(path.rpartition(".")[2].lower(), ""):
        return medium
    if element.type:
        return "document"
    return "video" if "duration" in element.attrs or not path else "image"
