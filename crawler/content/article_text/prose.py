"""Trafilatura's choice of text, traced back to the elements that it came from."""

import re
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass

from lxml import etree
from lxml.html import HtmlElement
from trafilatura import bare_extraction
from trafilatura.settings import Document

from crawler.content.article_text.lengths import add_to_ancestors

# Shorter pieces of text get no label, which would change the lengths that Trafilatura judges them by.
_SHORTEST_LABELLED = 20
_LABEL = re.compile(r"⟦([0-9]{1,9})⟧")


@dataclass(frozen=True)
class Prose:
    lengths: Counter[HtmlElement]
    """For each element, how many characters of the chosen text are inside it."""
    paragraphs: list[str]
    """The chosen text. It may come from the page's JSON-LD, and so from no element."""


def find_prose(page: HtmlElement) -> Prose:
    """Numbers each piece of text in a copy of the page, and sees which numbers Trafilatura gives back."""
    pieces: dict[str, tuple[HtmlElement, int]] = {}

    def labelled(text: str | None, holder: HtmlElement) -> str | None:
        length = len(text.strip()) if text else 0
        if length < _SHORTEST_LABELLED or holder.tag == "script":
            return text
        number = str(len(pieces))
        pieces[number] = (holder, length)
        return f"{text}⟦{number}⟧"

    copy = deepcopy(page)
    for original, copied in zip(page.iter(), copy.iter(), strict=True):
        copied.text = labelled(original.text, original)
        copied.tail = labelled(original.tail, original.getparent())
    # Neither has a say in where the article is, and they can be most of a page's elements.
    etree.strip_elements(copy, "math", with_tail=False)
    for listing in list(copy.iter("pre")):
        etree.strip_tags(listing, "*")

    found = bare_extraction(copy, include_comments=False)
    blocks = ["".join(block.itertext()) for block in found.body] if isinstance(found, Document) else []
    lengths: Counter[HtmlElement] = Counter()
    for number in pieces.keys() & _LABEL.findall("".join(blocks)):
        holder, length = pieces[number]
        lengths[holder] += length
    add_to_ancestors(lengths, page)
    return Prose(lengths, [_LABEL.sub("", block) for block in blocks])
