"""Publishers' HTML and links, made safe to store and to show."""

import re
from functools import lru_cache
from html import escape

import nh3

from crawler.formats.limits import refuse_if_costly
from crawler.formats.links import Base, absolute_url
from crawler.formats.text import REFERENCE, attributes, join_surrogates, one_line, scrub, unescape

__all__ = ["absolute_url", "clean_html", "looks_like_html", "plain_text", "text_as_html", "untyped_as_text"]

_TAGS = nh3.ALLOWED_TAGS | {"audio", "picture", "section", "source", "tfoot", "video"}
_DROPPED_WHOLE = {"script", "style", "iframe", "template", "title"}
# nh3 does not check the address in `cite`.
_ATTRIBUTES = {tag: names - {"cite"} for tag, names in nh3.ALLOWED_ATTRIBUTES.items()} | {
    "*": {"dir", "lang", "title"},
    "audio": {"controls", "src"},
    "source": {"src", "type"},
    "time": {"datetime"},
    "video": {"controls", "height", "poster", "src", "width"},
}
_SCHEMES = {"http", "https", "ftp", "magnet", "mailto", "tel"}
_STRIPPER = nh3.Cleaner(tags=set(), clean_content_tags=_DROPPED_WHOLE)

_IFRAME = re.compile(r"<iframe\s([^<>]*)>")
_BREAK = re.compile(r"<(?=/?(?:p|br|div|li|tr|td|h[1-6]|blockquote)\b)", re.IGNORECASE)
_SURELY_A_TAG = re.compile(r"</[a-z]\w*>|<br ?/?>|<p>|<[a-z]\w*[\s/]+[\w-]+=", re.IGNORECASE)
_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpe?g|gif|webp|avif)[;,]", re.IGNORECASE)
_DATA_URL = re.compile(r"[\x00-\x20]*d\s*a\s*t\s*a\s*:", re.IGNORECASE)
_WEB_URL = re.compile(r"https?://[^/?#\s]", re.IGNORECASE)


def clean_html(markup: str, base_url: Base | str) -> str:
    """Sanitise a fragment and make its links absolute. Raises Unreadable if it is absurdly nested."""
    if "<iframe" in markup:
        markup = _IFRAME.sub(_link_to_frame, markup)
    base = Base.of(base_url) if isinstance(base_url, str) else base_url
    return _run(_cleaner(base, "data:image/" in markup), markup).strip()


def plain_text(markup: str) -> str:
    """The words of a fragment, on one line. Raises Unreadable if it is absurdly nested."""
    if "<" in markup:
        markup = _run(_STRIPPER, _BREAK.sub(" <", markup))
    return one_line(unescape(markup)) or ""


def text_as_html(text: str) -> str:
    return escape(scrub(text).strip(), quote=False).replace("\r\n", "\n").replace("\n", "<br>")


def untyped_as_text(value: str) -> str | None:
    """One line of plain text from a field that may or may not hold HTML. `Vec<T>` is not HTML."""
    if "<" in value and _SURELY_A_TAG.search(value):
        return plain_text(value) or None
    return one_line(unescape(value))


def looks_like_html(value: str) -> bool:
    return bool(_SURELY_A_TAG.search(value) or REFERENCE.search(value))


def _run(cleaner: nh3.Cleaner, markup: str) -> str:
    refuse_if_costly(markup)
    # Scrubbed twice: nh3 takes no lone surrogate, and turns references into controls.
    return scrub(cleaner.clean(scrub(join_surrogates(markup))))


def _link_to_frame(frame: re.Match[str]) -> str:
    """The frame itself will be dropped, and an embedded player is often all that a post holds."""
    found = attributes(frame[1])
    if not (source := found.get("src")):
        return frame[0]
    return f'<a href="{escape(source)}">{escape(found.get("title") or source)}</a>{frame[0]}'


@lru_cache(maxsize=128)
def _cleaner(base: Base, inline_images: bool) -> nh3.Cleaner:
    def vet(tag: str, name: str, value: str) -> str | None:
        if name in ("src", "poster") and not _DATA_URL.match(value):
            return base.file(value)
        return _no_data_but_images(tag, name, value)

    base_url = base.for_links
    try:
        return nh3.Cleaner(
            tags=_TAGS,
            clean_content_tags=_DROPPED_WHOLE,
            attributes=_ATTRIBUTES,
            # The filter calls back into Python for every attribute, so most fragments go without.
            attribute_filter=vet if inline_images or base.secret else None,
            url_schemes=_SCHEMES | {"data"} if inline_images else _SCHEMES,
            url_relative=("rewrite_with_base", base_url) if _WEB_URL.match(base_url) else "deny",
        )
    except ValueError:  # The base is not a URL after all.
        return _cleaner(Base.of(""), inline_images)


def _no_data_but_images(tag: str, name: str, value: str) -> str | None:
    is_image = (tag, name) == ("img", "src") and _INLINE_IMAGE.match(value)
    return value if is_image or not _DATA_URL.match(value) else None
