"""Styles are not kept, so say in markup what they meant: drop hidden text, and mark what is struck out."""

import re
from typing import NamedTuple

from crawler.formats.html import sanitiser
from crawler.formats.html.tags import ANY_TAG, Tag, scan
from crawler.formats.limits import VOID_TAGS

# For each line of `text-decoration`: the tag that draws it, and the elements that have it anyway.
_LINES = {"line-through": ("s", ("s", "del", "strike")), "underline": ("u", ("u", "a", "ins"))}
# Text can stand only in their cells.
_TABLE_PARTS = ("table", "tbody", "tfoot", "thead", "tr")
_OFTEN_UNCLOSED = ("a", "dd", "dt", "li", "option", "p", "tbody", "td", "th", "thead", "tr")
# None of these ends an element that was left open.
_INLINE = {"b", "br", "em", "font", "i", "img", "small", "span", "strong", "u"}
# A parser drops one line break after `<pre>`, and there will be two parses.
_BLANK_FIRST_LINE = re.compile(r"(<pre(?: [^<>]*)?>)(?=\n)")

# What to put in place of the markup from one position to another.
_Edit = tuple[int, int, str]


class _Styled(NamedTuple):
    start: int
    tag: Tag
    is_hidden: bool
    # The tags that draw its lines.
    lines: list[str]


def apply_styles(markup: str, tags: list[Tag]) -> str | None:
    """The markup with its styles' meaning written out, or None if they have none. `tags` is its scan."""
    styled = _styled(tags)
    if not styled:
        return None
    edits = _edits(markup, styled, all_closed=False)
    if edits is None:  # Only a real parser knows where an element without an end tag stops.
        markup = _BLANK_FIRST_LINE.sub("\\1\n", sanitiser.close_elements(markup))
        edits = _edits(markup, _styled(scan(markup)), all_closed=True)
    parts: list[str] = []
    position = 0
    for start, end, replacement in sorted(edits or ()):
        if start >= position:
            parts += markup[position:start], replacement
            position = end
    return "".join(parts) + markup[position:]


def _styled(tags: list[Tag]) -> list[_Styled]:
    styled, position = [], 0
    for tag in tags:
        if "style" in tag.attributes or "hidden" in tag.attributes or "aria-hidden" in tag.attributes:
            style = tag.style()
            is_hidden, lines = _is_hidden(tag, style), _lines_of(tag, style)
            if is_hidden or lines:
                styled.append(_Styled(position, tag, is_hidden, lines))
        position += len(tag.written) + len(tag.after)
    return styled


def _is_hidden(tag: Tag, style: dict[str, str]) -> bool:
    if "hidden" in tag.attributes and tag.get("hidden").lower() != "until-found":
        return True
    # KaTeX gives each formula as MathML, and again as spans that are a jumble without its style sheet.
    if "aria-hidden" in tag.attributes and "katex-html" in tag.get("class"):
        return True
    if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    # How newsletters hide their preview text from mail programs that ignore `display`.
    return style.get("max-height") in ("0", "0px") and style.get("overflow") == "hidden"


def _lines_of(tag: Tag, style: dict[str, str]) -> list[str]:
    decorations = [
        value for name, value in style.items() if name in ("text-decoration", "text-decoration-line")
    ]
    if not decorations or tag.name in VOID_TAGS:
        return []
    return [
        drawn_by
        for line, (drawn_by, have_it) in _LINES.items()
        if line in decorations[-1] and tag.name not in have_it
    ]


def _edits(markup: str, styled: list[_Styled], *, all_closed: bool) -> list[_Edit] | None:
    """None if the end of a styled element is in doubt."""
    edits: list[_Edit] = []
    hidden_until = 0
    # Each line is drawn once, however many elements inside ask for it again.
    drawn_until = {"s": 0, "u": 0}
    for start, tag, is_hidden, asked_for in styled:
        lines = [line for line in asked_for if start >= drawn_until[line]]
        if start < hidden_until or not (is_hidden or lines):
            continue
        content_start = start + len(tag.written)
        end_tag = _end_tag(markup, tag.name, content_start, all_closed=all_closed)
        if end_tag is None:
            return None
        content_end, end = end_tag
        if is_hidden:
            edits.append((start, end, ""))
            hidden_until = end
            continue
        drawn_until |= dict.fromkeys(lines, end)
        opening = "".join(f"<{line}>" for line in lines)
        if tag.name in _TABLE_PARTS:  # The end of a cell also ends what was opened in it.
            inside = ANY_TAG.finditer(markup, content_start, content_end)
            cells = (each for each in inside if not each[1] and (each[2] or "").lower() in ("td", "th"))
            edits += [(cell.end(), cell.end(), opening) for cell in cells]
        elif content_start < content_end:
            closing = "".join(f"</{line}>" for line in reversed(lines))
            edits += (content_start, content_start, opening), (content_end, content_end, closing)
    return edits


def _end_tag(markup: str, name: str, content_start: int, *, all_closed: bool) -> tuple[int, int] | None:
    """Where the element's end tag starts and ends, or None if that is in doubt."""
    if name in VOID_TAGS:
        return content_start, content_start
    depth = 1
    for tag in ANY_TAG.finditer(markup, content_start):
        other = (tag[2] or "").lower()
        if other == name:
            depth += -1 if tag[1] else 1
        if not depth:
            return tag.span()
        if name in _OFTEN_UNCLOSED and other and other not in _INLINE and not all_closed:
            return None
    return (len(markup), len(markup)) if all_closed else None
