"""Drop what the publisher hid. Styles are not kept, so it would otherwise show."""

import re

from crawler.formats.html import sanitiser
from crawler.formats.html.tags import Tag, join, splitter
from crawler.formats.limits import VOID_TAGS

_DISPLAY_NONE = re.compile(rb"display\s*:\s*none")
_suspects = splitter(r"[a-z][^<>]*?(?:hidden|none|collapse)")
# A parser drops one line break after `<pre>`, and there will be two parses.
_BLANK_FIRST_LINE = re.compile(r"(<pre(?: [^<>]*)?>)(?=\n)")


def without_hidden(markup: str) -> str:
    if not _may_hide(markup):
        return markup
    tags = _suspects(markup)
    hidden = list(filter(_is_hidden, tags))
    if any(tag.name not in VOID_TAGS for tag in hidden):
        return _without_hidden_elements(sanitiser.close_elements(markup))
    for tag in hidden:
        tag.remove()
    return join(tags)


def _without_hidden_elements(markup: str) -> str:
    """Each element must have its end tag."""
    parts, shown_from, start = [], 0, 0
    for tag in _suspects(markup):
        if start >= shown_from and _is_hidden(tag):
            parts.append(markup[shown_from:start])
            shown_from = _end_of_element(markup, tag.name, start + len(tag.written))
        start += len(tag.written) + len(tag.after)
    parts.append(markup[shown_from:])
    return _BLANK_FIRST_LINE.sub("\\1\n", "".join(parts))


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
    return b"hidden" in lowered or b"visibility" in lowered or bool(_DISPLAY_NONE.search(lowered))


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


def _end_of_element(markup: str, name: str, content_start: int) -> int:
    if name in VOID_TAGS:
        return content_start
    depth = 1
    for tag in re.compile(rf"<(/?){re.escape(name)}(?: [^<>]*)?>").finditer(markup, content_start):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return len(markup)
