"""A page whose post is one picture, as a comic's is. Its text is often only the site's small print."""

import re
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from crawler.content.article_text import names

# With more characters of text than this, the picture only illustrates it.
LONGEST_BESIDE_A_STRIP = 1000
# A picture that says it is narrower is a thumbnail or a badge.
_NARROWEST = 200

SMALL_PRINT = re.compile(
    r"©|\(c\)|copyright|all rights reserved|licen[sc]ed under|powered by|best viewed|版权所有", re.IGNORECASE
)
# Sizes of one picture: `strip-1024x512.png`, `strip_2x.png`, `strip@2x.webp`.
_SIZE_AND_TYPE = re.compile(r"(?:[-_@](?:\d+x\d*|scaled))?\.\w+$")
_SITES_OWN = re.compile(r"logo|avatar|banner|masthead|icon\b", re.IGNORECASE)


def find_strip(page: HtmlElement, image: str | None) -> HtmlElement | None:
    """The `<img>` that shows the picture which the page gives as its own (`og:image`)."""
    name = _file_name(image or "")
    if not name or _SITES_OWN.search(name):
        return None
    showing = [each for each in page.iter("img") if _shows(each, name)]
    return next(filter(_could_be_a_strip, showing[:10]), None)


def _file_name(address: str) -> str:
    try:
        return _SIZE_AND_TYPE.sub("", urlsplit(address).path.rpartition("/")[2])
    except ValueError:
        return ""


def _shows(picture: HtmlElement, name: str) -> bool:
    """Lazy loaders keep the address in attributes such as `data-src`, and `srcset` lists several."""
    sources = (value for key, value in picture.items() if "src" in key and name in value)
    return any(_file_name(address) == name for value in sources for address in value.split())


def _could_be_a_strip(picture: HtmlElement) -> bool:
    width = picture.get("width", "")
    if re.fullmatch(r"[0-9]{1,3}", width) and int(width) < _NARROWEST:
        return False
    if _SITES_OWN.search(" ".join(picture.get(key, "") for key in ("class", "id", "alt"))):
        return False
    return not any(map(_is_site_furniture, picture.iterancestors()))


def _is_site_furniture(element: HtmlElement) -> bool:
    is_link_home = element.tag == "a" and element.get("href") == "/"
    is_named_so = element.tag == "div" and not names.ADVERTS.isdisjoint(names.class_words(element))
    return is_link_home or is_named_so or element.tag in ("nav", "aside", "footer")
