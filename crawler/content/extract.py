"""From a web page to its article, or to the publisher's word that it is not free."""

import re
from dataclasses import dataclass
from html import escape

from lxml import etree
from lxml.html import Element, HtmlElement, HTMLParser, tostring
from w3lib.encoding import html_to_unicode

from crawler.content.article_details import Details, details_of
from crawler.content.article_text import names
from crawler.content.article_text.body import add_footnotes, find_body, find_surroundings
from crawler.content.article_text.boilerplate import remove_boilerplate, remove_headline
from crawler.content.article_text.prose import find_prose
from crawler.content.article_text.stand_ins import refuse_stand_in, signs_in
from crawler.content.article_text.strip import LONGEST_BESIDE_A_STRIP, find_strip, is_small_print
from crawler.content.article_text.teasers import remove_teasers
from crawler.content.page_limits import refuse_costly_page
from crawler.formats.errors import Unreadable
from crawler.formats.html import clean_html, show_formulas
from crawler.formats.links import absolute_url
from crawler.formats.text import character, scrub

# Drawings and menus of options aside. A page of this size takes a few seconds.
MOST_ELEMENTS = 50_000
# With more characters of text than this, a page is not taken for a challenge, or for an app's empty shell.
LONGEST_CHALLENGE, LONGEST_SHELL = 1500, 200
LONGEST_COPYRIGHT_LINE = 120

_FALSE = r"(?:(?:https?:[\\/]+(?:www\.)?schema\.org[\\/]+|schema:)?false|no|0)\b"
# A pattern, since JSON-LD is often invalid, or escaped inside another script that inserts it.
_QUOTE = r"""(?:[\s\\"']|&quot;)*+"""
_NOT_FREE_IN_JSON = re.compile(
    rf"isAccessibleForFree{_QUOTE}:[\s\[]*+(?:\{{[^{{}}]{{0,200}}?@(?:value|id){_QUOTE}:)?{_QUOTE}{_FALSE}",
    re.IGNORECASE,
)
_IS_FALSE = re.compile(rf"\s*{_FALSE}", re.IGNORECASE)
_NUMBERED = re.compile(r"&(#[0-9]{1,10}|#[xX][0-9a-fA-F]{1,8});?")
_LABELS = etree.XPath("//@itemprop | //@property | //meta/@name")
_PROSE = etree.XPath("(//article | //p)[normalize-space()][not(ancestor::noscript)]")
_PLACEHOLDER = re.compile(r"^loading\W*$|^redirecting\b|\b(?:enable|requires?) javascript", re.IGNORECASE)

# None of these shows any of an article's text.
_NEVER_SHOWN = ("style", "svg", "select", "datalist", "textarea", "template")


@dataclass(frozen=True, slots=True)
class Extracted:
    # The article alone, sanitised, with absolute links.
    html: str
    details: Details


def read_page(body: bytes, content_type: str) -> HtmlElement | None:
    """None if this is something else, such as a PDF."""
    if content_type and "html" not in content_type.lower():
        return None
    text = html_to_unicode(content_type, body)[1]
    # lxml reads control characters, and then refuses to copy them.
    text = _NUMBERED.sub(lambda found: found[0] if scrub(character(found)) else "", scrub(text))
    text = text.replace("\ufffe", "").replace("\uffff", "")
    markup = show_formulas(text).encode()  # Now, or TeX would go with the page's other scripts.
    refuse_costly_page(markup)
    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(markup, parser)


def is_paywalled(page: HtmlElement) -> bool:
    """Does it say `isAccessibleForFree: false` of itself or a part, in JSON-LD, microdata or RDFa?"""
    for script in page.iter("script"):
        text = script.text or ""
        is_data = "ld+json" in script.get("type", "").lower() or "schema.org" in text
        if is_data and _NOT_FREE_IN_JSON.search(text):
            return True
    for label in _LABELS(page):
        if "isaccessibleforfree" in label.lower():
            tag = label.getparent()
            if _IS_FALSE.match(tag.get("content") or tag.get("href") or tag.get("value") or tag.text or ""):
                return True
    return False


def article_in(
    page: HtmlElement, url: str, *, like_challenge: bool = False, language_header: str = ""
) -> Extracted:
    """Raises Unreadable if the page has no article. The page is taken apart."""
    etree.strip_elements(page, *_NEVER_SHOWN, with_tail=False)
    if page.xpath("count(//*)") > MOST_ELEMENTS:
        raise Unreadable(f"the page has more than {MOST_ELEMENTS:,} elements")
    base = absolute_url(page.xpath("string(//base/@href)"), url) or url
    # Real pages carry the scripts of bot defences too, and real articles can be short.
    like_challenge = like_challenge and page.find(".//article") is None
    like_shell = page.xpath("boolean(//script | //noscript)") and not _has_paragraphs(page)
    details = details_of(page, base, language_header)
    signs = signs_in(page)
    strip = find_strip(page, details.image)

    article = _cut_out_article(page, url)
    text = article.xpath("normalize-space()")
    is_post = names.is_post(article)
    if like_challenge and len(text) <= LONGEST_CHALLENGE:
        raise Unreadable("the site answered with a JavaScript challenge page")
    refuse_stand_in(signs, article, text, is_post=is_post)
    is_short = len(text) <= LONGEST_BESIDE_A_STRIP
    only_small_print = is_short and not is_post and is_small_print(article, text)
    if strip and is_short:
        article = _with_strip(Element("div") if only_small_print else article, strip)

    if not article.xpath("boolean(.//img | .//video | .//audio | .//iframe)"):
        if like_shell and len(text) <= LONGEST_SHELL:
            raise Unreadable("no article was found in the page, which gets its text from scripts")
        if not text or (only_small_print and len(text) <= LONGEST_COPYRIGHT_LINE):
            raise Unreadable("no article was found in the page")
    return Extracted(clean_html(_inner_html(article), base), details)


def _with_strip(article: HtmlElement, strip: list[HtmlElement]) -> HtmlElement:
    if article in strip[0].iterancestors():
        return article
    whole = Element("div")
    for part in [*strip, article] if len(article) or article.text else strip:
        part.tail = None
        whole.append(part)
    return whole


def _has_paragraphs(page: HtmlElement) -> bool:
    return any(not _PLACEHOLDER.search(each.text_content().strip()) for each in _PROSE(page))


def _cut_out_article(page: HtmlElement, url: str) -> HtmlElement:
    """An element with the article in it, which is empty if the page has none."""
    surroundings = find_surroundings(page)
    prose = find_prose(page, surroundings)
    etree.strip_elements(page, "script", with_tail=False)
    body = find_body(page, prose.lengths, surroundings)
    if body is None:
        body = Element("div")
        for paragraph in prose.paragraphs:
            etree.SubElement(body, "p").text = paragraph
        return body
    add_footnotes(body)
    remove_boilerplate(body, prose.lengths, url)
    remove_teasers(body, url)
    remove_headline(body)
    return body


def _inner_html(element: HtmlElement) -> str:
    if element.tag == "table":
        return str(tostring(element, encoding="unicode", with_tail=False))
    children = "".join(tostring(child, encoding="unicode") for child in element)
    return escape(element.text or "", quote=False) + children
