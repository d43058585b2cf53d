"""Give pictures, players and frames the addresses that a browser running the site's scripts would load."""

import re
from html import escape
from typing import NamedTuple

from crawler.formats.html import sanitiser, srcset
from crawler.formats.html.emoji import mend_emoji
from crawler.formats.html.tags import FRAMES, HOLDERS, PLAYERS, Tag
from crawler.formats.links import Place
from crawler.formats.text import unescape

_MENDED = {"img", "amp-img", *FRAMES, *HOLDERS, *PLAYERS}

# Where lazy loaders keep the real address: `data-src`, `data-lazy-src`, `nitro-lazy-src` and many more.
_LAZY_SOURCE = re.compile(
    r"(?:\w+-)?data-(?:src|original|orig(?:inal)?-?src|actualsrc|echo|ezsrc|cfsrc|layzr)"
    r"|.*lazy-?(?:load(?:ed)?)?-?(?:src|url|original|image|img)?"
)
# These may hold another picture, such as one to show on hovering, so they only replace a placeholder.
_POSSIBLE_SOURCE = re.compile(r"(?:.+src|.*(?:url|original|image|img|file|normal|large|full))(?:-\w+)?")
_PLACEHOLDER = re.compile(
    r"1x1|blank|dummy|empty|gr[ae]y|lazy|loading|^none\.|pixel|placeholder|spacer|transparent"
)
# Trackers are GIFs, or have no suffix.
_PHOTOGRAPH = re.compile(r"\.(?:jpe?g|png|webp|avif)\b", re.IGNORECASE)
# Programs that parse `<noscript>` as a browser does take its content for text, and write it out escaped.
_NOSCRIPT_TEXT = re.compile(r"<noscript>\s*&lt;(?:img|picture|iframe)\b[^<]*")
# Not `true` or `lazy`, markup or a template.
_ADDRESS = re.compile(r"(?!data:)[^{}<>./]*[./][^{}<>]+", re.IGNORECASE)
_ONLY_WRAPPERS = re.compile(r"(?:\s|<(?!/?(?:p|figure|li)[\s>])[^<>]*+>)*+")
_AT_MOST_A_PIXEL = ("0", "1", "0px", "1px")
_PLAIN_ATTRIBUTES = {
    "align", "alt", "border", "class", "decoding", "height", "loading", "src", "style", "title", "width",
}  # fmt: skip


class _Picture(NamedTuple):
    position: int
    in_noscript: bool
    needed_script: bool


def unescape_noscript(markup: str) -> str:
    """Raises Unreadable if the tags that come to light are past the limits."""
    unescaped, found = _NOSCRIPT_TEXT.subn(lambda text: unescape(text[0]), markup)
    return sanitiser.fit_to_parse(unescaped) if found else markup


def mend_pictures(tags: list[Tag], place: Place) -> None:
    pictures = []
    in_noscript = has_copies = False
    offered: str | None = None  # By a `<source>` of the open `<picture>`.
    for position, tag in enumerate(tags):
        if tag.name not in _MENDED or (tag.name == "img" and mend_emoji(tag)):
            continue
        if tag.name in FRAMES and not tag.is_end:
            _empty_frame(tags, position)
        if tag.name == "noscript":
            in_noscript, has_copies = not tag.is_end, True
            tag.remove()  # No script will run, so what it holds is shown.
        elif tag.is_end or tag.name == "picture":
            offered = None
        elif tag.name in PLAYERS:
            _mend_player(tag, place)
            offered = srcset.mend(tag, place) or offered
        elif not offered and _is_plain(tag):
            _make_absolute(tag, place)
            pictures.append(_Picture(position, in_noscript, False))
        else:
            pictures.append(_Picture(position, in_noscript, _mend_picture(tag, place, offered)))
    if has_copies:
        _remove_copies(tags, pictures)
    for picture in pictures:
        if tags[picture.position].name in FRAMES:
            _link_to_frame(tags[picture.position])


def _mend_player(tag: Tag, place: Place) -> None:
    tag.set("src", place.file(_source_in(tag, _LAZY_SOURCE) or tag.get("src")))
    tag.set("poster", place.file(tag.get("data-poster") or tag.get("poster")))
    # Without them nothing could start it, since neither `autoplay` nor the site's own player is kept.
    if tag.name != "source" and "controls" not in tag.attributes:
        tag.set("controls", "controls")


def _is_plain(tag: Tag) -> bool:
    """Most pictures name one address, and it is the real one."""
    if tag.name != "img" or not tag.attributes.keys() <= _PLAIN_ATTRIBUTES:
        return False
    return tag.attributes.get("src", "").startswith(('"http', '"/')) and not _is_speck(tag)


def _make_absolute(tag: Tag, place: Place) -> None:
    if not tag.attributes["src"].startswith(('"https://', '"http://')):
        tag.set("src", place.file(tag.get("src")))


def _mend_picture(tag: Tag, place: Place, offered: str | None) -> bool:
    """Returns whether its `src` was left for a script to fill."""
    if tag.name == "amp-img":
        tag.name, tag.written = "img", ""
    largest = srcset.mend(tag, place) or offered
    if _is_speck(tag):
        if not largest and not _PHOTOGRAPH.search(_source_in(tag, _LAZY_SOURCE)):
            tag.remove()
            return False
        # The size is the placeholder's, or the real one is left to the site's styles.
        tag.set("width", None)
        tag.set("height", None)
    # A frame becomes a link, which need not load and so gets no part of a private feed's path.
    resolve = place.link if tag.name in FRAMES else place.file
    written = tag.get("src")
    is_missing = not written or written.startswith(("data:", "about:"))
    is_placeholder = is_missing or _is_placeholder(written)
    lazy = resolve(_source_in(tag, _LAZY_SOURCE))
    if not lazy and (is_missing or (is_placeholder and not largest)):
        lazy = resolve(_source_in(tag, _POSSIBLE_SOURCE)) or largest
    inline = written if tag.name == "img" and sanitiser.INLINE_IMAGE.match(written) else None
    tag.set("src", lazy or inline or resolve(written) or largest)
    return is_placeholder or lazy is not None


def _is_placeholder(source: str) -> bool:
    return bool(_PLACEHOLDER.search(source.partition("?")[0].rpartition("/")[2].lower()))


def _source_in(tag: Tag, names: re.Pattern[str]) -> str:
    for name in tag.attributes:
        if name not in _PLAIN_ATTRIBUTES and len(name) < 40 and names.fullmatch(name):
            value = tag.get(name)
            if _ADDRESS.fullmatch(value):
                return value
    return ""


def _is_speck(tag: Tag) -> bool:
    """Too small to see, and there only to report who is reading."""
    style = tag.style()
    if (style.get("width") or tag.get("width")) not in _AT_MOST_A_PIXEL:
        return False
    return (style.get("height") or tag.get("height")) in _AT_MOST_A_PIXEL


def _remove_copies(tags: list[Tag], pictures: list[_Picture]) -> None:
    """A lazy picture usually has a copy for browsers without scripts. Keep one of the two."""
    outside = {tags[each.position].get("src") for each in pictures if not each.in_noscript}
    for index, picture in enumerate(pictures):
        copy = tags[picture.position]
        if not picture.in_noscript or not copy.name:
            continue
        if copy.get("src") in outside:
            copy.remove()
            continue
        # The two may name different sizes of the picture, or the lazy one none that we could find.
        for other in pictures[max(index - 1, 0) : index + 2]:
            twin = tags[other.position]
            is_lazy = other.needed_script or _is_placeholder(twin.get("src"))
            is_twin = is_lazy and not other.in_noscript and twin.name == copy.name
            if is_twin and _are_adjacent(tags, picture.position, other.position):
                twin.remove()
                break


def _are_adjacent(tags: list[Tag], one: int, other: int) -> bool:
    between = tags[min(one, other) : max(one, other)]
    if any(tag.name in ("p", "figure", "li") for tag in between):
        return False
    return all(_ONLY_WRAPPERS.fullmatch(tag.after) for tag in between)


def _link_to_frame(frame: Tag) -> None:
    """A frame cannot be kept, and an embedded player is often all that a post holds."""
    source, title = frame.get("src"), frame.get("title")
    frame.replace_with(f'<a href="{escape(source)}">{escape(title or source)}</a>' if source else "")


def _empty_frame(tags: list[Tag], position: int) -> None:
    """What a frame holds is for browsers that have no frames."""
    end = position + 1
    while end < len(tags) and tags[end].name not in _MENDED:
        end += 1
    if end < len(tags) and tags[end].name == "iframe" and tags[end].is_end:
        tags[position].after = ""
        for tag in tags[position + 1 : end]:
            tag.remove()
            tag.after = ""
