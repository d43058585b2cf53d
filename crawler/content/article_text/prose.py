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
from crawler.content.article_text.strip import SMALL_PRINT

# Shorter pieces of text get no label, which would change the lengths that Trafilatura judges them by.
_SHORTEST_LABELLED = 20
# A choice of fewer characters than this gives way to a longer run of at least so many short lines.
_LONGEST_DOUBTED, _FEWEST_LINES = 1000, 4
_INLINE = ("br", "span", "font", "b", "strong", "i", "em")
_LABEL = re.compile(r"⟦([0-9]{1,9})⟧")


@dataclass(frozen=True)
class Prose:
    lengths: Counter[HtmlElement]
    """For each element, how many characters of the chosen text are inside it."""
    paragraphs: list[str]
    """The chosen text. It may come from the page's JSON-LD, and so from no element."""


def find_prose(page: HtmlElement, surroundings: set[HtmlElement]) -> Prose:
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
    # Trafilatura passes over verse and short Chinese paragraphs, and then takes any longer line instead.
    lines = _short_lines(page, surroundings) if lengths.total() < _LONGEST_DOUBTED else Counter()
    if lines.total() > lengths.total():
        lengths = lines + Counter(
            {each: length for each, length in lengths.items() if not SMALL_PRINT.search(each.text or "")}
        )
    add_to_ancestors(lengths, page)
    return Prose(lengths, [_LABEL.sub("", block) for block in blocks])


def _short_lines(page: HtmlElement, surroundings: set[HtmlElement]) -> Counter[HtmlElement]:
    """The longest run of short lines in one element, by the elements that hold them. Links do not count."""
    longest: Counter[HtmlElement] = Counter()
    for parent in page.iter("body", "main", "article", "section", "div", "td", "p", "font"):
        if len(parent) < _FEWEST_LINES - 1 or parent in surroundings:
            continue
        pieces = [(parent, text) for text in _between_breaks(parent)]
        for each in parent:
            if _is_line(each) and each not in surroundings:
                is_stanza = each.find("br") is not None
                pieces += [
                    (each, text) for text in (_between_breaks(each) if is_stanza else [each.text_content()])
                ]
        lines = [(holder, text.strip()) for holder, text in pieces if text]
        lines = [(holder, text) for holder, text in lines if 0 < len(text) < _SHORTEST_LABELLED]
        run: Counter[HtmlElement] = Counter()
        for holder, text in lines:
            run[holder] += len(text.encode())  # In bytes, since a Chinese character says more than a letter.
        if len(lines) >= _FEWEST_LINES and run.total() > longest.total():
            longest = run
    return longest


def _between_breaks(element: HtmlElement) -> list[str | None]:
    return [element.text, *(each.tail for each in element.iterchildren("br"))]


def _is_line(element: HtmlElement) -> bool:
    """A paragraph of plain or emphasised words."""
    is_plain = all(child.tag in _INLINE and len(child) <= 1 for child in element)
    return element.tag in ("p", "div", "section") and is_plain and element.find(".//a") is None
