"""Mend a fragment so that it reads as published without its site's scripts and styles, then sanitise it."""

import re

from crawler.formats.html import sanitiser, tags
from crawler.formats.html.anchors import mend_links
from crawler.formats.html.hidden import without_hidden
from crawler.formats.html.pictures import mend_pictures
from crawler.formats.links import Base, absolute_url

# Most fragments show none of these signs, and need only the sanitiser. Missing one is no danger: the
# strict cleaner drops whatever needs vetting. Each pattern starts with plain text, which is quick to find.
_TELLING_WORDS = ("<iframe", "<embed", "<noscript", "<amp-img", "hidden", "poster")
_TELLING_PATTERNS = tuple(
    map(
        re.compile,
        (
            r"""href(?!=["']https?://)""",
            r"""src(?!=["']https?://)""",
            r"display\s*:\s*none",
            r"visibility\s*:",
            r"""width\s*[=:]\s*["']?[01](?![0-9])""",
            r"<(?:img|video|audio|source)\s[^<>]*?(?:data-|lazy(?![\"'])|original)",
        ),
    )
)
_LINK_TO_A_PART = re.compile(r"""href=["'][^"'#<>]*#""")


def clean_html(markup: str, base: Base | str, *, page: str | None = None, scope: str = "") -> str:
    """A safe fragment with absolute links. Raises Unreadable if it is absurdly nested.

    `page` is where the fragment is published, and `scope` tells its ids from those of any other entry.
    A `base` that is a plain URL stands for all three.
    """
    if isinstance(base, str):
        page, base = absolute_url(base, ""), Base.of(base)
    if "<" not in markup or not _needs_mending(markup.lower()):
        return sanitiser.run(sanitiser.STRICT, markup).strip()
    shown = without_hidden(tags.split(markup))
    mend_pictures(shown, base)
    mend_links(shown, base, page, f"{scope or page} {markup}")
    mended = tags.join(shown)
    if 'src="data:' in mended:
        return sanitiser.AFTER_VETTING_WITH_INLINE_IMAGES.clean(mended).strip()
    return sanitiser.AFTER_VETTING.clean(mended).strip()


def _needs_mending(markup: str) -> bool:
    if any(word in markup for word in _TELLING_WORDS):
        return True
    if any(pattern.search(markup) for pattern in _TELLING_PATTERNS):
        return True
    return bool(_LINK_TO_A_PART.search(markup)) and ("id=" in markup or "name=" in markup)
