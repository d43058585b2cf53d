"""The element that holds a page's article, with as little else as possible."""

from collections import Counter

from lxml.html import Element, HtmlElement

from crawler.content.article_text import names

# The search goes on into a child that holds this share of the prose; less will do if it is named as the body.
_MOST, _MOST_IF_NAMED = 0.85, 0.6
# Trafilatura takes a text of under 250 characters for a failure, and then adds whatever the page has.
_SHORT_POST = 400

_HEADINGS = names.HEADINGS - {"h1"}
_TEXT_BLOCKS = {"p", "pre", "blockquote", "ul", "ol", "dl", "figure", "details", "h1"} | _HEADINGS
_BETWEEN_PARTS = {"figure", "picture", "img", "math", "pre", "table", "blockquote"} | _HEADINGS
_AROUND_THE_ARTICLE = {"nav", "aside", "footer"}


def find_body(
    page: HtmlElement, prose: Counter[HtmlElement], surroundings: set[HtmlElement]
) -> HtmlElement | None:
    """`prose` gives the length of the article's text in each element. The result stays in the page."""
    named = [each for each in page.iter("div", "section", "article", "main") if names.body_name(each)]
    named = [each for each in named if each not in surroundings]
    posts = named or _posts(page, surroundings)
    parts = _parts(posts[0], named, surroundings) if named else posts[:1]
    if not parts or not _is_short_post(page, parts, prose, surroundings):
        if not prose[page]:
            return None
        parts = _parts(_narrowest_holder(page, prose), named, surroundings)
    return _joined(parts, surroundings) if len(parts) > 1 else parts[0]


def add_footnotes(body: HtmlElement) -> None:
    """Some themes put them after the element that holds the text."""
    wanted = {link[1:] for link in body.xpath(".//a/@href[starts-with(., '#')]")}
    wanted -= set(body.xpath(".//@id"))
    if not wanted:
        return
    lists = [each for each in body.xpath("following::*[@class or @role]") if names.is_note(each)]
    found = next((each for each in lists if not wanted.isdisjoint(each.xpath(".//@id"))), None)
    if found is not None:
        found.tail = None
        body.append(found)


def find_surroundings(page: HtmlElement) -> set[HtmlElement]:
    """Every element in the menus, sidebars, comments and the like."""
    # A wrapper of the whole page may well be called `sidebar-right`.
    wrappers = {ancestor for title in page.iterfind(".//main") for ancestor in title.iterancestors()}
    wrappers |= {ancestor for title in page.iterfind(".//h1") for ancestor in title.iterancestors()}
    found: set[HtmlElement] = set()
    for element in page.iterfind("body//*"):
        if element.getparent() in found or (element not in wrappers and _is_around(element)):
            found.add(element)
    return found


def _is_around(element: HtmlElement) -> bool:
    called = names.class_words(element) | names.words(element.get("id", ""))
    if element.tag in _AROUND_THE_ARTICLE or not called.isdisjoint(names.BOILERPLATE):
        return True
    return element.tag == "li" and _is_another_post(element)


def _is_another_post(item: HtmlElement) -> bool:
    """Themes list other posts in the same markup as the page's own, but each under a linked title."""
    titles = (link for heading in item.iterchildren(*_HEADINGS) for link in heading.iterchildren("a"))
    return next(titles, None) is not None and any(map(names.body_name, item.iterchildren("div")))


def _posts(page: HtmlElement, surroundings: set[HtmlElement]) -> list[HtmlElement]:
    """Where a post is if nothing is named as its text, from the narrowest sign to the widest."""
    entries = [each for each in page.iter("div") if "entry" in each.get("class", "").split()]
    columns = page.xpath("//div[@role='main' or @id='content' or @id='main']")
    found = [*entries, *page.iter("article"), *page.iter("main"), *reversed(columns)]
    return [each for each in found if each not in surroundings]


def _is_short_post(
    page: HtmlElement, parts: list[HtmlElement], prose: Counter[HtmlElement], surroundings: set[HtmlElement]
) -> bool:
    """A post of a sentence or a picture is outweighed by its theme, so only the markup can point to it."""
    length = _text_length(parts[0])
    has_media = parts[0].xpath("boolean(.//img | .//video | .//audio | .//iframe)")
    if length > _SHORT_POST or not (length or has_media):
        return False
    # With a longer text elsewhere on the page, this is only a summary or a teaser.
    around = sum(prose[each] for each in surroundings if each.getparent() not in surroundings)
    links = sum(prose[each] for each in page.iter("a") if each not in surroundings)
    return prose[page] - around - links - sum(prose[part] for part in parts) <= _SHORT_POST


def _narrowest_holder(page: HtmlElement, prose: Counter[HtmlElement]) -> HtmlElement:
    holder = page
    while len(holder):
        child = max(holder, key=prose.__getitem__)
        if not _holds_the_article(child, holder, prose):
            break
        holder = child
    # Rows and cells make sense only in their table.
    while holder.tag in ("tr", "tbody"):
        holder = holder.getparent()
    return holder


def _holds_the_article(child: HtmlElement, parent: HtmlElement, prose: Counter[HtmlElement]) -> bool:
    share = prose[child] / prose[parent]
    if child.tag in _TEXT_BLOCKS:
        return False
    if names.body_name(child):
        return share >= _MOST_IF_NAMED
    if share < _MOST:
        return False
    if names.body_name(parent):
        return False
    rest = [each for each in parent if each is not child and prose[each]]
    return not any(each.tag in _TEXT_BLOCKS - {"h1"} or _look_alike(each, child) for each in rest)


def _look_alike(one: HtmlElement, other: HtmlElement) -> bool:
    return bool(one.tag == other.tag and one.get("class") == other.get("class"))


def _parts(body: HtmlElement, named: list[HtmlElement], surroundings: set[HtmlElement]) -> list[HtmlElement]:
    """Sites cut an article into like elements, to put advertisements between. Trafilatura reads only one."""
    if name := names.body_name(body):
        alike = [each for each in named if names.body_name(each) == name]
    elif body.get("class") and body.getparent() is not None:
        alike = [each for each in body.getparent() if _look_alike(each, body) and each.find("p") is not None]
    else:
        return [body]
    article = _article_around(body)
    candidates = {each for each in alike if each not in surroundings and _article_around(each) is article}
    candidates.add(body)

    # Another headline starts another article, on a page that shows several.
    stories: list[list[HtmlElement]] = [[]]
    inside_a_part: set[HtmlElement] = set()
    for element in body.getroottree().iter():
        if element.getparent() in inside_a_part:
            inside_a_part.add(element)
        elif element in candidates:
            inside_a_part.add(element)
            stories[-1].append(element)
        elif element.tag == "h1":
            stories.append([])
    parts = next((story for story in stories if body in story), [body])
    # Some pages hold the text twice, for wide screens and for narrow ones.
    by_text = {each.xpath("normalize-space()") or each: each for each in parts}
    distinct = set(by_text.values())
    return [each for each in parts if each in distinct]


def _article_around(element: HtmlElement) -> HtmlElement | None:
    return element if element.tag == "article" else next(element.iterancestors("article"), None)


def _joined(parts: list[HtmlElement], surroundings: set[HtmlElement]) -> HtmlElement:
    """The parts in a new element, with the pictures and headings that stood between them."""
    all_parts = set(parts)
    pieces: list[HtmlElement] = []
    taken: set[HtmlElement] = set()
    for element in parts[0].getroottree().iter():
        if element.getparent() in taken:
            taken.add(element)
        elif element in all_parts or (pieces and _belongs_between(element, surroundings)):
            taken.add(element)
            pieces.append(element)
        if element is parts[-1]:
            break
    whole = Element("div")
    parts[0].addprevious(whole)
    for piece in pieces:
        piece.tail = None
        whole.append(piece)
    return whole


def _belongs_between(element: HtmlElement, surroundings: set[HtmlElement]) -> bool:
    is_banner = element.getparent() is not None and element.getparent().tag == "a"
    return element.tag in _BETWEEN_PARTS and element not in surroundings and not is_banner


def _text_length(element: HtmlElement) -> int:
    return int(element.xpath("string-length(normalize-space())"))
