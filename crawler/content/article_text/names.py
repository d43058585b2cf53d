"""What sites call the parts of a page, in `class` and `id`. These names are English in any language."""

import re
from functools import lru_cache

from lxml.html import HtmlElement

_BODY = re.compile(
    r"(?:^|[-_])(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)(?:$|__?[a-z0-9]*[0-9])|^e-content$",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Classes that give a post's subject or an element's state, such as `tag-social-media` or `has-sidebar`.
_NOT_A_NAME = re.compile(r"(?:tag|category|has|is|no|with|language|lang)-")

ADVERTS = {"ad", "ads", "adsbygoogle", "advert", "advertisement", "advertising", "dfp", "sponsor"}
ADVERTS |= {"sponsored", "promo", "outbrain", "taboola", "cta", "newsletter", "signup", "subscribe"}
ADVERTS |= {"subscription", "donate", "cookie", "consent"}
ELSEWHERE = {"related", "relatedposts", "recommended", "recirculation", "recirc", "trending", "popular"}
ELSEWHERE |= {"nav", "navigation", "navbar", "menu", "breadcrumb", "breadcrumbs", "pagination", "pager"}
ELSEWHERE |= {"sidebar", "footer"}
ABOUT_THE_POST = {"byline", "author", "authors", "bio", "meta", "postmeta", "postmetadata", "timestamp"}
ABOUT_THE_POST |= {"tags", "categories"}
READERS = {"share", "sharing", "sharedaddy", "social", "likes", "comment", "comments", "disqus", "respond"}
BOILERPLATE = ADVERTS | ELSEWHERE | ABOUT_THE_POST | READERS

NOTE = {"footnote", "footnotes", "endnotes", "sidenote", "note", "admonition", "callout", "tip", "warning"}
CAPTION = {"caption", "figcaption"}
SUBHEADING = {"subhead", "subheading", "subheadline", "crosshead", "heading"}
FORMULA = {"math", "mathjax", "katex", "latex", "equation", "formula", "arithmatex"}

HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
# Inside these tags, a class names a part of the content, such as a `comment` in a program.
LEFT_AS_WRITTEN = {"pre", "code", "math", "blockquote"}


def class_words(element: HtmlElement) -> frozenset[str]:
    """`class="shareBar post__meta"` gives share, bar, post and meta."""
    return words(element.get("class", ""))


@lru_cache(maxsize=1024)
def words(names: str) -> frozenset[str]:
    kept = " ".join(name for name in names.split() if not _NOT_A_NAME.match(name))
    return frozenset(word.lower() for word in _WORD.findall(kept))


def body_name(element: HtmlElement) -> str | None:
    """The name by which the element says that it holds an article's text, such as `entry-content`."""
    names = f"{element.get('itemprop', '')} {element.get('class', '')} {element.get('id', '')}"
    return next((name for name in names.split() if _BODY.search(name)), None)


def is_post(element: HtmlElement) -> bool:
    """Does the markup call it, or something around it, a post?"""
    return any(each.tag == "article" or body_name(each) for each in (element, *element.iterancestors()))


def is_note(element: HtmlElement) -> bool:
    called = class_words(element) | words(element.get("role", ""))
    return not NOTE.isdisjoint(called) and BOILERPLATE.isdisjoint(called)


def is_caption(element: HtmlElement) -> bool:
    return element.tag == "figcaption" or not CAPTION.isdisjoint(class_words(element))
