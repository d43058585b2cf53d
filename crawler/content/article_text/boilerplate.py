"""Removes what a site puts among an article's paragraphs: advertisements, buttons and boxes."""

from collections import Counter

from lxml.html import HtmlElement

from crawler.content.article_text import names
from crawler.content.article_text.lengths import holders, text_lengths
from crawler.content.article_text.teasers import leads_to_another_story

_NEVER_THE_ARTICLE = {"nav", "form", "button", "label", "dialog", "menu", "aside", "footer"}
_MEDIA = ("img", "picture", "video", "audio", "iframe")
# Trafilatura often passes over these, so its silence says nothing against them.
_SPECIAL_CONTENT = ("math", "pre", "code", "table", "blockquote", "dl", "details")
_AUTHORS_OWN = names.CAPTION | names.SUBHEADING | names.FORMULA
_HIDING_CLASSES = {"hidden", "hide", "d-none", "sr-only", "visually-hidden", "screen-reader-text"}
_HIDING_CLASSES |= {"off-screen", "offscreen", "visuallyhidden"}
# Captions that agree in this many characters are the same one.
_CAPTION_START = 60


def remove_boilerplate(body: HtmlElement, prose: Counter[HtmlElement], url: str) -> None:
    """`prose` gives the length of the text that Trafilatura took for the article, in each element."""
    lengths = text_lengths(body)
    # A body that was joined from parts is a new element, with no count of its own.
    whole = prose[body] or sum(prose[child] for child in body)
    special = holders(body.iter(*_SPECIAL_CONTENT))
    # Where each paragraph has a wrapper of its own, that of a very short one holds no prose.
    wrappers = {each.get("class") for each in body.iter("div") if prose[each]}
    waiting = list(body)
    while waiting:
        element = waiting.pop()
        # Whatever it is called, an element with half of the article in it is no boilerplate.
        is_main = prose[element] > whole / 2 if whole else lengths[element] > lengths[body] / 2
        is_passed_over = lengths[element] and not prose[element] and element not in special
        if element.tag in names.LEFT_AS_WRITTEN:
            continue
        if is_main:
            _reveal(element)
            waiting.extend(element)
        elif names.is_note(element):
            continue
        elif _is_named_as_boilerplate(element, has_prose=prose[element] > 0):
            element.drop_tree()
        elif is_passed_over and _is_box(element) and element.get("class") not in wrappers:
            _strip_box(element, url)
        else:
            waiting.extend(element)


def remove_headline(body: HtmlElement) -> None:
    """The entry has the title already. Several `h1` are the headings of sections."""
    headlines = body.findall(".//h1")
    if len(headlines) == 1 and headlines[0].find(".//img") is None:
        headlines[0].drop_tree()


def _reveal(element: HtmlElement) -> None:
    """Some sites hide the whole text until their script has run."""
    element.attrib.pop("hidden", None)
    element.attrib.pop("style", None)


def _is_named_as_boilerplate(element: HtmlElement, *, has_prose: bool) -> bool:
    if element.tag == "button" and element.find(".//img") is not None:
        return False  # It enlarges the picture.
    if element.tag in _NEVER_THE_ARTICLE:
        return True
    if element.tag == "noscript":
        return element.find(".//img") is None  # It only asks for scripts to be turned on.
    if "embed" in element.get("class", "").lower() and element.find(".//blockquote") is not None:
        return False  # A post from a social network, which the article quotes.
    if not has_prose and not _HIDING_CLASSES.isdisjoint(element.get("class", "").split()):
        return element.find(".//math") is None
    if element.tag in ("a", "span", "em", "strong", "td", "th") and _is_in_a_sentence(element):
        return False
    called = names.class_words(element)
    # The id of a heading or a section is made from its title, which can be "Related work".
    if element.tag == "div" and not has_prose:
        called |= names.words(element.get("id", ""))
    return not names.BOILERPLATE.isdisjoint(called)


def _is_in_a_sentence(element: HtmlElement) -> bool:
    return element.tag in ("td", "th") or bool((element.tail or "").strip())


def _is_box(element: HtmlElement) -> bool:
    """A part of the site's design, such as a date line, a player or a slide show."""
    if element.tag != "div" or not element.get("class") or names.body_name(element):
        return False
    if not _AUTHORS_OWN.isdisjoint(names.class_words(element)):
        return False
    if next(element.iterancestors("figure", "table", "li"), None) is not None:
        return False
    wraps_a_heading = len(element) == 1 and element[0].tag in names.HEADINGS
    return not wraps_a_heading


def _strip_box(box: HtmlElement, url: str) -> None:
    """Keep its pictures and their captions. Without its script, a slide show spills counters and buttons."""
    has_media = next(box.iter(*_MEDIA), None) is not None
    links = [link.get("href", "") for link in box.iter("a") if link.text_content().strip()]
    if not has_media or any(leads_to_another_story(link, url) for link in links):
        box.drop_tree()
        return
    captions = _distinct_captions(box)
    in_captions = {each for caption in captions for each in caption.iterdescendants()}
    for element in box.iter():
        if element not in in_captions and element is not box:
            element.tail = None
        if element not in in_captions and element not in captions:
            element.text = None


def _distinct_captions(box: HtmlElement) -> set[HtmlElement]:
    """A slide show has each caption several times, whole and cut short. The longest is kept."""
    captions = [each for each in box.iter() if names.is_caption(each)]
    outer = {each for caption in captions for each in caption.iterancestors()}
    texts = {each: each.xpath("normalize-space()") for each in captions if each not in outer}
    shortest_first = sorted(texts, key=lambda each: len(texts[each]))
    return set({texts[each][:_CAPTION_START]: each for each in shortest_first}.values())
