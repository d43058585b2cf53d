"""Choose the picture that stands for an RSS or Atom entry, among those that its elements offer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crawler.formats.namespaces import media_rss
from crawler.formats.xml.nodes import Node, target
from crawler.formats.xml.tree import Element
from crawler.model import Author

# A narrower picture is too small for a card. One of unknown width is taken to be just wide enough.
_WIDE_ENOUGH = 300
_MOST_RANKED = 100
# WordPress lists the author's Gravatar with every post.
_GRAVATAR = re.compile(r"https?://(?:[\w-]+\.)*(?:gravatar\.com|libravatar\.org)/", re.IGNORECASE)
_AVATAR_FOLDER = re.compile(r"//avatars?\d*\.|/(?:user_)?(?:gr)?avatars?/|/profile_images/", re.IGNORECASE)
_WIDTH_IN_ADDRESS = re.compile(r"[?&](?:w|width)=(\d{2,4})\b|[-_/](\d{2,4})x\d{2,4}[./]")
_PIXELS = re.compile(r"\s*([0-9]{1,6})(?:\.[0-9]*)?\s*(?:px)?\s*")
# Its group is empty for a size such as `150x150`.
_WORD = re.compile(r"\d+x\d+|([^\W\d_]+|\d+)")
_SIZE_WORDS = {"", "thumb", "thumbs", "thumbnail", "small", "medium", "large", "full", "original", "scaled"}
_PICTURE_SUFFIXES = (".avif", ".gif", ".jpeg", ".jpg", ".png", ".webp")


class _Candidate(NamedTuple):
    url: str
    width: int
    # Width by height, if both are stated.
    shape: float | None
    # The words of its address, less those for its size. Versions of one picture have the same.
    picture: list[str]
    # The `media:group` or `media:content` that it is in, or is. Each holds versions of one thing.
    group: int
    is_avatar: bool


def entry_image(entry: Node, attached: Sequence[Element], authors: Sequence[Author]) -> str | None:
    """The largest version of the first picture, where avatars and small pictures count as last.

    If all are small, it is the widest.
    """
    elements = [*media_rss.pictures(entry), *filter(_is_image, attached)][:_MOST_RANKED]
    offered = [
        (element, url)
        for element in elements
        if (url := element.base.file(target(element))) and not _GRAVATAR.match(url)
    ]
    if len({url for _, url in offered}) < 2:
        return offered[0][1] if offered else None
    groups = {
        id(member): id(group)
        for group in (*entry.all("media:content"), *entry.all("media:group"))
        for member in (group, *group.children)
    }
    names = {author.name for author in authors}
    candidates = [_candidate(each, url, groups.get(id(each), id(each)), names) for each, url in offered]
    versions = [_largest_version(each, candidates) for each in candidates]
    return min(versions, key=lambda each: (each.is_avatar, -min(each.width, _WIDE_ENOUGH))).url


def _is_image(enclosure: Element) -> bool:
    return enclosure.type.startswith("image") or enclosure.attrs.get("medium") == "image"


def _largest_version(one: _Candidate, candidates: list[_Candidate]) -> _Candidate:
    """Of two that are equally wide, `one` itself."""
    versions = [each for each in candidates if _are_versions(each, one)]
    return max([one, *versions], key=lambda each: each.width)


def _are_versions(one: _Candidate, other: _Candidate) -> bool:
    if one.picture == other.picture or one.group == other.group:
        return True
    # Some hosts name each size by a letter or a hash. Then only the shape and a leap in width tell.
    narrower, wider = sorted((one.width, other.width))
    if not (one.shape and other.shape) or one.is_avatar != other.is_avatar:
        return False
    return abs(one.shape - other.shape) < 0.01 and wider >= 2 * narrower


def _pixels(element: Element, side: str) -> int | None:
    found = _PIXELS.fullmatch(element.attrs.get(side, ""))
    return int(found[1]) if found else None


def _candidate(element: Element, url: str, group: int, authors: set[str | None]) -> _Candidate:
    width, height = _pixels(element, "width"), _pixels(element, "height")
    shape = width / height if width and height else None
    if not width and (named := _WIDTH_IN_ADDRESS.search(url)):
        width = int(named[1] or named[2])
    path = url.lower().partition("?")[0]
    # Behind a script such as `/image.php?id=7`, the query names the picture.
    words = _WORD.findall(path if path.endswith(_PICTURE_SUFFIXES) else url.lower())
    own_size = {size for size in (str(width), element.attrs.get("height", "")) if len(size) > 1}
    picture = [word for word in words if word not in own_size and word not in _SIZE_WORDS]
    captions = {each.text for each in element.children if each.name in ("media:title", "media:category")}
    is_avatar = _AVATAR_FOLDER.search(url) or not captions.isdisjoint({"author", *authors})
    return _Candidate(url, width or _WIDE_ENOUGH, shape, picture, group, bool(is_avatar))
