"""Give pictures, players and frames the addresses that a browser running the site's scripts would load."""

import re
from html import escape

from crawler.formats.html import sanitiser, srcset
from crawler.formats.html.hidden import style_of
from crawler.formats.html.tags import Tag
from crawler.formats.links import Base

# Where lazy loaders keep the real address: `data-src`, `data-lazy-src`, `nitro-lazy-src` and many more.
_LAZY_SOURCE = re.compile(
    r"(?:\w+-)?data-(?:src|original|orig-?src|actualsrc|echo|ezsrc|cfsrc|layzr)|.*lazy-?(?:load(?:ed)?)?-?(?:src|url)?"
)
# These may hold another picture, such as one to show on hovering, so they only replace a placeholder.
_POSSIBLE_SOURCE = re.compile(r".+(?:src|url|original|image|img|-file)(?:-\w+)?")
_PLACEHOLDER = re.compile(
    r"^data:|(?:1x1|blank|dummy|empty|gr[ae]y|lazy|loading|pixel|placeholder|spacer|transparent)[^/]*$",
    re.IGNORECASE,
)
# Not `true` or `lazy`, a caption or a template.
_ADDRESS = re.compile(r"(?!data:)[^{}<>./]*[./][^{}<>]+", re.IGNORECASE)
_AT_MOST_A_PIXEL = re.compile(r"[01](?:px)?")


def mend_pictures(tags: list[Tag], base: Base) -> None:
    """Afterwards every `src`, `poster` and `srcset` that the allow-list keeps has been vetted."""
    # Each picture or frame, whether it is in a `<noscript>`, and whether it needed a script.
    pictures: list[tuple[int, bool, bool]] = []
    noscript_depth = 0
    offered: str | None = None  # By a `<source>` of the open `<picture>`.
    for position, tag in enumerate(tags):
        if tag.name == sanitiser.NOSCRIPT:
            noscript_depth += -1 if tag.is_end else 1
        elif tag.is_end:
            offered = None
        elif tag.name in ("img", "amp-img", "embed"):
            needed_script = _mend_picture(tag, base, offered)
            pictures.append((position, noscript_depth > 0, needed_script))
        elif tag.name in ("audio", "video", "source"):
            tag.set("src", base.file(_lazy_source(tag) or tag.get("src")))
            tag.set("poster", base.file(tag.get("data-poster") or tag.get("poster")))
            offered = srcset.mend(tag, base) or offered
    _remove_copies(tags, pictures)
    for position, _, _ in pictures:
        if tags[position].name == "embed":
            _link_to_frame(tags[position])


def _mend_picture(tag: Tag, base: Base, offered: str | None) -> bool:
    """Returns whether its `src` was left for a script to fill."""
    if tag.name == "amp-img":
        tag.name = "img"
    written = tag.get("src")
    is_placeholder = not written or bool(_PLACEHOLDER.search(written[:500]))
    largest = srcset.mend(tag, base) or offered
    # A frame becomes a link, which need not load and so gets no part of a private feed's path.
    resolve = base.link if tag.name == "embed" else base.file
    lazy = resolve(_lazy_source(tag))
    if is_placeholder and not lazy and (not written or written.startswith("data:") or not largest):
        lazy = resolve(_source_in(tag, _POSSIBLE_SOURCE)) or largest
    inline = written if tag.name == "img" and sanitiser.INLINE_IMAGE.match(written) else None
    tag.set("src", lazy or inline or resolve(written) or largest)
    if _is_speck(tag):
        if largest:  # Some frameworks write a size of 0, and leave the real one to their styles.
            tag.set("width", None)
            tag.set("height", None)
        else:
            tag.remove()
    return is_placeholder or lazy is not None


def _lazy_source(tag: Tag) -> str:
    return _source_in(tag, _LAZY_SOURCE)


def _source_in(tag: Tag, names: re.Pattern[str]) -> str:
    for name in tag.attributes:
        if 6 < len(name) < 40 and names.fullmatch(name):
            value = tag.get(name)
            if len(value) < 4096 and _ADDRESS.fullmatch(value):
                return value
    return ""


def _is_speck(tag: Tag) -> bool:
    """Too small to see, and there only to report who is reading."""
    style = style_of(tag)
    return all(_AT_MOST_A_PIXEL.fullmatch(style.get(side) or tag.get(side)) for side in ("width", "height"))


def _remove_copies(tags: list[Tag], pictures: list[tuple[int, bool, bool]]) -> None:
    """A lazy picture usually has a copy for browsers without scripts. Keep one of the two."""
    outside = {tags[position].get("src") for position, in_noscript, _ in pictures if not in_noscript}
    for index, (position, in_noscript, _) in enumerate(pictures):
        copy = tags[position]
        if not in_noscript or not copy.name:
            continue
        if copy.get("src") in outside:
            copy.remove()
            continue
        # The two may name different sizes of the picture, or the lazy one none that we could find.
        for other, other_in_noscript, needed_script in pictures[max(index - 1, 0) : index + 2]:
            is_twin = needed_script and not other_in_noscript and tags[other].name == copy.name
            if is_twin and _are_adjacent(tags, position, other):
                tags[other].remove()
                break


def _are_adjacent(tags: list[Tag], one: int, other: int) -> bool:
    between = tags[min(one, other) : max(one, other)]
    return not any(tag.text_after.strip() or tag.name in ("p", "figure", "li") for tag in between)


def _link_to_frame(tag: Tag) -> None:
    """A frame cannot be kept, and an embedded player is often all that a post holds."""
    source, title = tag.get("src"), tag.get("title")
    tag.remove()
    if source:
        tag.text_after = f'<a href="{escape(source)}">{escape(title or source)}</a>{tag.text_after}'
