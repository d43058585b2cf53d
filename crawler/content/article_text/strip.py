"""A page whose post is one picture, as a comic's is. Its text is often only the site's small print."""

import re
from itertools import islice
from urllib.parse import unquote

from lxml.html import HtmlElement

from crawler.content.article_text import names

# With more characters of text than this, the picture only illustrates it.
LONGEST_BESIDE_A_STRIP = 1000
# A text this short that has a copyright notice in it is that notice and its links.
_LONGEST_NOTICE = 400
# A picture that says it is narrower is a thumbnail or a badge.
_NARROWEST = 200

SMALL_PRINT = re.compile(
    r"©|\(c\)|copyright|all rights reserved|licen[sc]ed under|powered by|best viewed|版权所有", re.IGNORECASE
)
# Sizes of one picture: `strip-1024x512.png`, `strip_2x.png`, `strip@2x.webp`.
_SIZE_AND_TYPE = re.compile(r"(?:[-_@](?:\d+x\d*|scaled))?\.(?i:avif|gif|jpe?g|png|svg|webp)\b.*")
_LONGEST_ADDRESS = 2048
_MOST_PICTURES = 500
_SITES_OWN = re.compile(r"logo|avatar|banner|masthead|icon\b", re.IGNORECASE)


def find_strip(page: HtmlElement, image: str | None) -> list[HtmlElement]:
    """The `<img>` that shows the page's own picture (`og:image`), and any panels beside it."""
    name = _file_name(image or "")
    if not name or _SITES_OWN.search(name):
        return []
    showing = [each for each in islice(page.iter("img"), _MOST_PICTURES) if _shows(each, name)]
    strip = next(filter(_could_be_a_strip, showing[:10]), None)
    if strip is None:
        return []
    beside = [each for each in strip.getparent() if each.tag != "br"]
    are_panels = len(beside) <= _MOST_PICTURES and all(each.tag == "img" for each in beside)
    return list(filter(_could_be_a_strip, beside)) if are_panels else [strip]


def is_small_print(body: HtmlElement, text: str) -> bool:
    """Is a good part of its `text` in lines such as a copyright notice? A picture's credit is not enough."""
    notices = sum(len(line.strip()) for line in body.itertext() if SMALL_PRINT.search(line))
    is_one_notice = len(text) <= _LONGEST_NOTICE and notices > 0
    return is_one_notice or notices > len(text) / 4


def _file_name(address: str) -> str:
    """It is `tide` for `/c/tide_2x.png` and for `/resize?url=%2Fc%2Ftide.png`. A script keeps its query."""
    last_part = unquote(address[:_LONGEST_ADDRESS]).rpartition("/")[2]
    return _SIZE_AND_TYPE.sub("", last_part)


def _shows(picture: HtmlElement, name: str) -> bool:
    """Lazy loaders keep the address in attributes such as `data-src`, and `srcset` lists several."""
    sources = (value for key, value in picture.items() if "src" in key and name in unquote(value))
    return any(_file_name(address) == name for value in sources for address in (value, *value.split()))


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
