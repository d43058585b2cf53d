"""Between plain text and HTML, which feeds often put in each other's place."""

import re
from html import escape

from crawler.formats import faults, growth
from crawler.formats.html import sanitiser
from crawler.formats.notes import note
from crawler.formats.text import REFERENCE, one_line, scrub, unescape

_BREAK = re.compile(r"<(?=/?(?:p|br|div|li|tr|td|h[1-6]|blockquote)\b)", re.IGNORECASE)
# Any other start tag with no end tag, such as `<input type=date>`, is only being mentioned.
_SURELY_A_TAG = re.compile(
    r"</[a-z]\w*>|<br ?/?>|<p>|<(?:a|div|font|iframe|img|p|span)[\s/]+[\w-]+=", re.IGNORECASE
)
# Tags from end to end, a link or picture with a whole address, or a break that is not a word in a sentence.
_WHOLE_MARKUP = re.compile(
    r"""^<[a-z].*</[a-z]\w*>$|^<(?:p|div|img)[\s>]|<(?:a|img)\s[^<>]*=["']https?:"""
    r"""|(?<! )<br ?/?>|<br ?/?>(?![ .,])""",
    re.IGNORECASE | re.DOTALL,
)
_INLINE = "a|b|code|em|font|i|img|s|small|span|strong|sub|sup|u"
# What is left to open with `<` is text: `Vec<T>`, `<ann@example.com>` or `1 < 2`.
_OTHER_THAN_INLINE = re.compile(
    rf"<(?!/?(?:{_INLINE})[\s/>])(?:[!?]|/[a-z]|[a-z][\w:-]*(?:\s[^<>=]*=|\s*/>)"
    r"|(?:blockquote|br|center|dd|div|dl|dt|h[1-6r]|li|ol|p|pre|script|style|table|td|tr|ul)[\s>])",
    re.IGNORECASE,
)
_INLINE_TAG = re.compile(rf"(</?(?:{_INLINE})(?:[\s/][^<>]*)?>)", re.IGNORECASE)
# A blank line, or a line that starts with a time or a bullet, is not there by the accident of wrapping.
_DELIBERATE_LINES = re.compile(r"\n[ \t\r]*(?:\n|[(\[]?[0-9]{1,2}:[0-9]{2}|[-*•] )")
# A program that indents its XML has wrapped the text in the middle of a sentence.
_WRAPPED = re.compile(r"\n(?<=[a-z,]\n)[ \t]{4,}(?=[a-z])")
_BLOCK = "article|blockquote|center|div|figure|h[1-6]|ol|p|pre|section|table|ul"
# It starts as a post's HTML does, or is in tags from end to end, or has its lines broken by `<br>`.
# Or it is an excerpt whose paragraph was cut off, or has paragraphs after its first sentence.
_WHOLE_POST = re.compile(
    rf"^(?:<!--[^>]*>\s*)?<(?i:{_BLOCK})[\s>].*</(?i:{_BLOCK})>(?!\s+[a-z])|^<(?:{_INLINE})[\s>].*>$"
    r"""|^<(?:a|img)\s[^<>]*=["'](?:https?:)?/[^<>]*>(?![^<>]*</a> [a-z])"""
    r"""|[^\s"'`(]<br ?/?>(?!\s*[a-z,.])"""
    r"|^<p>[^\s<][^<]*+$|^[^<]*[.!?]\s*+<p>.*</p>$",
    re.DOTALL,
)
# As in "<p> opens a paragraph".
_TAG_AS_A_WORD = re.compile(r"(?:^| )<[a-z]+> [a-z]")
_BLANK_LINES = re.compile(r"\n{3,}")


def plain_text(markup: str) -> str:
    """The words of a fragment, on one line. Raises Unreadable if it is absurdly nested."""
    if "<" in markup:
        markup = sanitiser.strip_tags(sanitiser.fit_to_parse(_BREAK.sub(" <", markup)))
    return one_line(unescape(markup)) or ""


def text_as_html(text: str) -> str:
    markup = escape(scrub(text).strip(), quote=False).replace("\r\n", "\n").replace("\n", "<br>")
    growth.spend(len(markup) - len(text))
    return markup


def escaped_once(markup: str) -> str:
    """Undo a second escaping of a whole post. A post that only quotes markup stays as it is."""
    if "<" in markup or "&" not in markup:
        return markup
    unescaped = unescape(markup).strip()
    if "<" not in unescaped or not _WHOLE_POST.search(unescaped) or _TAG_AS_A_WORD.search(unescaped):
        return markup
    note(faults.ESCAPED_TWICE, markup)
    return unescaped


def untyped_as_text(value: str) -> str | None:
    """One line of plain text from a field that may or may not hold HTML. `Vec<T>` is not HTML."""
    if "<" not in value and "&" not in value:
        return one_line(value)
    if "<" in value and _SURELY_A_TAG.search(value):
        text = plain_text(value)
        note(faults.MARKUP_IN_TEXT if text else faults.NOTHING_TO_SHOW, value)
        return text or None
    return one_line(unescape(value))


def looks_like_html(value: str) -> bool:
    """For a field that may hold either."""
    return bool(_SURELY_A_TAG.search(value) or REFERENCE.search(value))


def is_plainly_html(value: str) -> bool:
    """For a field that should hold text: it has paragraphs, links or pictures, not the mention of a tag."""
    return bool(_WHOLE_MARKUP.search(value))


def keep_line_breaks(markup: str, *, declared_html: bool) -> str:
    """Turn line breaks into `<br>` if this is really plain text, perhaps with a few links in it.

    In real HTML a line break is a space. So where there are tags, or the publisher declared HTML, the
    lines must look deliberate.
    """
    markup = markup.strip()
    if markup.startswith(("<p>", "<div>")):  # Most real HTML says so at once.
        return markup
    if ("\n" not in markup and ("<" not in markup or "</" in markup)) or _OTHER_THAN_INLINE.search(markup):
        return markup
    parts = _INLINE_TAG.split(markup)  # Text and tags in turn.
    if (declared_html or len(parts) > 1) and not _DELIBERATE_LINES.search(markup):
        return markup
    parts[::2] = map(_with_breaks, parts[::2])
    return "".join(parts)


def _with_breaks(text: str) -> str:
    lines = _WRAPPED.sub(" ", text).replace("<", "&lt;").split("\n")
    lines[1:] = (line.lstrip(" \t") for line in lines[1:])
    lines[:-1] = (line.rstrip(" \t\r") for line in lines[:-1])
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).replace("\n", "<br>")
