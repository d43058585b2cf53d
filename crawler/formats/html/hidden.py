"""Drop what the publisher hid. Styles are not kept, so it would otherwise show."""

import re

from crawler.formats.html import sanitiser
from crawler.formats.html.tags import ANY_NAME, Tag, splitter, tag_pattern
from crawler.formats.limits import VOID_TAGS

_DISPLAY_NONE = re.compile(rb"display\s*:\s*none")
_HIDDEN = re.compile(rb"""hidden(?<=[\s"']hidden)(?:\s*=|[^<>]{0,500}>)""")
_suspects = splitter(ANY_NAME, having="hidden|none|collapse")
_ANY_TAG = tag_pattern(ANY_NAME)
_OFTEN_UNCLOSED = ("a", "dd", "dt", "li", "option", "p", "tbody", "td", "th", "thead", "tr")
# A parser drops one line break after `<pre>`, and there will be two parses.
_BLANK_FIRST_LINE = re.compile(r"(<pre(?: [^<>]*)?>)(?=\n)")


def without_hidden(markup: str) -> str:
    if not _may_hide(markup):
        return markup
    shown = _cut_out_hidden(markup, all_closed=False)
    if shown is None:  # Only a real parser knows where an element without an end tag stops.
        closed = _BLANK_FIRST_LINE.sub("\\1\n", sanitiser.close_elements(markup))
        shown = _cut_out_hidden(closed, all_closed=True)
    return shown or ""


def _cut_out_hidden(markup: str, *, all_closed: bool) -> str | None:
    """None if the end of a hidden element is in doubt."""
    parts, shown_from, start = [], 0, 0
    for tag in _suspects(markup):
        if start >= shown_from and _is_hidden(tag):
            end = _end_of_element(markup, tag.name, start + len(tag.written))
            if not all_closed and (end is None or tag.name in _OFTEN_UNCLOSED):
                return None
            parts.append(markup[shown_from:start])
            shown_from = end or len(markup)
        start += len(tag.written) + len(tag.after)
    return "".join(parts) + markup[shown_from:]


def style_of(tag: Tag) -> dict[str, str]:
    """The declarations of its `style`, of which the last for each property counts."""
    if "style" not in tag.attributes:
        return {}
    style = "".join(tag.get("style").lower().split()).replace("!important", "")
    declarations = (declaration.partition(":") for declaration in style.split(";"))
    return {name: value for name, _, value in declarations}


def _may_hide(markup: str) -> bool:
    """A quick look, which few fragments pass. Bytes are far quicker to lower and search than most text."""
    lowered = markup.encode("utf-8", "ignore").lower()
    if b"display" in lowered and _DISPLAY_NONE.search(lowered):
        return True
    if b"hidden" in lowered and (_HIDDEN.search(lowered) or b"katex-html" in lowered):
        return True
    return b"visibility" in lowered or b"max-height:0" in lowered or b"max-height: 0" in lowered


def _is_hidden(tag: Tag) -> bool:
    if "hidden" in tag.attributes and tag.get("hidden").lower() != "until-found":
        return True
    # KaTeX gives each formula as MathML, and again as spans that are a jumble without its style sheet.
    if "aria-hidden" in tag.attributes and "katex-html" in tag.get("class"):
        return True
    style = style_of(tag)
    if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    # How newsletters hide their preview text from mail programs that ignore `display`.
    return style.get("max-height") in ("0", "0px") and style.get("overflow") == "hidden"


def _end_of_element(markup: str, name: str, content_start: int) -> int | None:
    if name in VOID_TAGS:
        return content_start
    depth = 1
    for tag in _ANY_TAG.finditer(markup, content_start):
        if tag[2] and tag[2].lower() == name:
            depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return None
