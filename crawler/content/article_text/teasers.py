"""Removes the blocks in an article that do nothing but link to the site's other stories."""

import re
from collections import Counter
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from crawler.content.article_text import names
from crawler.content.article_text.lengths import add_to_ancestors, text_lengths
from crawler.formats.links import absolute_url

# A block is a teaser if this share of its text is links to the site's other pages.
_LINK_SHARE = 0.75
_SHORTEST_TEASER = 15
# As in "Related:" or "You may also like…".
_LONGEST_LABEL = 50
_NEVER_TEASERS = names.LEFT_AS_WRITTEN | {"table", "figure"}
_FILE = re.compile(r"\.(?!html?$|php$|aspx?$|cms$|ece$)[a-z][a-z0-9]{1,3}$", re.IGNORECASE)


def remove_teasers(body: HtmlElement, url: str) -> None:
    lengths = text_lengths(body)
    linked: Counter[HtmlElement] = Counter()
    for link in body.iter("a"):
        if leads_to_another_story(link.get("href", ""), url):
            linked[link] = lengths[link]
    add_to_ancestors(linked, body)
    # In a digest or an index, the links are the article.
    if linked[body] > lengths[body] / 2:
        return
    waiting = list(body)
    while waiting:
        element = waiting.pop()
        is_removed = element.getparent() is None
        is_exempt = element.tag in _NEVER_TEASERS or names.is_note(element)
        if is_removed or is_exempt or not linked[element]:
            continue
        if _is_teaser(element, lengths[element], linked[element]):
            _remove_with_label(element, lengths)
        elif element.tag not in ("ul", "ol"):
            waiting.extend(element)


def _is_teaser(element: HtmlElement, length: int, linked: int) -> bool:
    if linked < _SHORTEST_TEASER:
        return False
    if element.tag == "span":
        # A card of links that opens when the pointer rests on a name. In a sentence, words would part them.
        links = element.findall("a")
        return len(links) >= 3 and not any((link.tail or "").strip() for link in links)
    if linked < _LINK_SHARE * length:
        return False
    if element.tag == "p":
        return length - linked <= _LONGEST_LABEL
    return element.tag in ("div", "section", "ul", "ol")


def _remove_with_label(teaser: HtmlElement, lengths: Counter[HtmlElement]) -> None:
    before = teaser.getprevious()
    if teaser.tag != "span" and before is not None and not (before.tail or "").strip():
        introduces = before.text_content().rstrip().endswith((":", "…", "..."))
        if lengths[before] > _LONGEST_LABEL and introduces:
            return  # The author's own sentence leads up to these links.
        is_list = teaser.tag in ("ul", "ol")
        if introduces or (is_list and before.tag in names.HEADINGS):
            before.drop_tree()
    teaser.drop_tree()


def leads_to_another_story(href: str, url: str) -> bool:
    try:
        target, here = urlsplit(absolute_url(href, url) or url), urlsplit(url)
    except ValueError:
        return False
    same_site = target.netloc.removeprefix("www.") == here.netloc.removeprefix("www.")
    same_page = (target.path, target.query) == (here.path, here.query)
    return same_site and not same_page and not _FILE.search(target.path)
