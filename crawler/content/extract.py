"""From a web page to its article, or to the publisher's word that it is not free."""

import re

from lxml import etree
from lxml.html import HtmlElement, HTMLParser, tostring
from trafilatura import bare_extraction
from trafilatura.settings import Document
from w3lib.encoding import html_to_unicode

from crawler.formats.errors import Unreadable
from crawler.formats.html import absolute_url, clean_html
from crawler.formats.limits import refuse_if_costly
from crawler.formats.text import character, scrub

MOST_ELEMENTS = 30_000
# With more characters of text than this, a page is not taken for a challenge, or for an app's empty shell.
LONGEST_CHALLENGE, LONGEST_SHELL = 1500, 200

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
_PLACEHOLDER = re.compile(r"^loading\W*$|\b(?:enable|requires?) javascript", re.IGNORECASE)

# Trafilatura knows an image by its extension, which many addresses lack.
_IMAGE_SIGN = "#.png"
_TAGS = {"graphic": "img", "item": "li", "lb": "br", "quote": "blockquote", "ref": "a", "row": "tr"}
_TAGS |= {"cell": "td", "head": "h3", "hi": "span", "list": "ul"}
_RENDITIONS = {
    "#b": "strong",
    "#i": "em",
    "#t": "code",
    "#u": "u",
    "#sub": "sub",
    "#sup": "sup",
    "head": "th",
}
_RENDITIONS |= {tag: tag for tag in ("h1", "h2", "h3", "h4", "h5", "h6", "ol", "pre")}


def read_page(body: bytes, content_type: str) -> HtmlElement | None:
    """None if this is something else, such as a PDF."""
    if content_type and "html" not in content_type.lower():
        return None
    text = html_to_unicode(content_type, body)[1]
    refuse_if_costly(text)
    # lxml reads control characters, and then refuses to copy them.
    text = _NUMBERED.sub(lambda found: found[0] if scrub(character(found)) else "", scrub(text))
    text = text.replace("\ufffe", "").replace("\uffff", "")
    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(text.encode(), parser)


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


def article_html(page: HtmlElement, url: str, *, like_challenge: bool = False) -> str:
    """The article alone, sanitised, with absolute links. Raises Unreadable if there is none."""
    if page.xpath("count(//*)") > MOST_ELEMENTS:
        raise Unreadable(f"the page has more than {MOST_ELEMENTS:,} elements")
    base = absolute_url(page.xpath("string(//base/@href)"), url) or url
    # Real pages carry the scripts of bot defences too, and real articles can be short.
    like_challenge = like_challenge and page.find(".//article") is None
    scripted = page.xpath("boolean(//script | //noscript)")
    has_prose = any(not _PLACEHOLDER.search(each.text_content().strip()) for each in _PROSE(page))
    _prepare(page, base)
    found = bare_extraction(
        page, include_comments=False, include_formatting=True, include_images=True, include_links=True
    )
    if not isinstance(found, Document):
        raise Unreadable("no article was found in the page")
    text = found.body.xpath("normalize-space()")
    if like_challenge and len(text) <= LONGEST_CHALLENGE:
        raise Unreadable("the site answered with a JavaScript challenge page")
    if scripted and not has_prose and len(text) <= LONGEST_SHELL and found.body.find(".//graphic") is None:
        raise Unreadable("no article was found in the page, which gets its text from scripts")
    return clean_html(_as_html(found.body), base)


def _prepare(page: HtmlElement, base: str) -> None:
    """Put into a form that Trafilatura keeps what it would drop or mistake."""
    for image in page.iter("img"):
        # Lazy loaders keep the real address aside, and a placeholder in `src`.
        written = [image.get(name, "") for name in ("data-src", "data-lazy-src", "data-original", "src")]
        written += image.get("srcset", "").split()[:1]
        source = next(filter(None, (absolute_url(link, base) for link in written)), None)
        image.attrib.pop("data-src", None)
        image.set("src", source + _IMAGE_SIGN if source else "")
    for caption in page.iter("figcaption"):
        caption.tag = "p"
    for block in list(page.iter("pre")):
        for line_break in block.iter("br"):
            line_break.text = "\n"
        etree.strip_tags(block, "*")


def _as_html(body: HtmlElement) -> str:
    """Trafilatura's own HTML output would make a block of inline code, and a quotation of a block."""
    for element in body.iter(etree.Element):
        if element.tag == "code" and (element.getparent() is body or "\n" in (element.text or "").strip()):
            element.tag = "pre"
        rendition = element.get("rend") or element.get("role")
        element.tag = _RENDITIONS.get(rendition) or _TAGS.get(element.tag, element.tag)
        if element.tag == "a":
            element.set("href", element.get("target", ""))
        elif element.tag == "img":
            element.set("src", element.get("src", "").removesuffix(_IMAGE_SIGN))
    return str(tostring(body, encoding="unicode"))
