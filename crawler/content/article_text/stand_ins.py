"""Pages in place of an article: they ask for consent or a login, or say that it is missing or elsewhere.

Most real articles carry a cookie banner and a login form too, so those count only where there is little else.
"""

import re
from dataclasses import dataclass
from itertools import islice

from lxml.html import HtmlElement

from crawler.content.article_text import names
from crawler.content.article_text.lengths import holders
from crawler.formats.errors import Unreadable
from crawler.policy.gates import Gate, gate_titled

# With more characters of text than these, a page is an article whatever its title, or whatever its buttons.
_LONGEST_IF_TITLED, _LONGEST_IF_ASKING = 6000, 2500
# Beside a password's box, a text this short asks for the password in whatever language.
_LONGEST_PROMPT = 300

_ON_EVERY_PAGE = {"nav", "header", "footer", "aside", "dialog", "sidebar", "modal", "dropdown", "widget"}
_ACCEPTS = re.compile(
    r"\W*(?:(?:i|yes|ja|alle[ns]?|tout)\W+)?(?:j.)?(?:accept|agree|allow|consent|akzept|zustimm|einverstanden"
    r"|acept|accett|aceit|akkoord|godkänn|принять|同意|接受)",
    re.IGNORECASE,
)
_SUBJECTS: dict[Gate, re.Pattern[str]] = {
    "consent": re.compile(
        r"cookie|consent|personal data|privacy|tracking|datenschutz|données", re.IGNORECASE
    ),
    "login": re.compile(
        r"\b(?:log|sign)(?:ged|ed)?[ -]?in\b|passwor[dt]|anmeld|connectez|mot de passe|contraseña",
        re.IGNORECASE,
    ),
}
# A gate's own words, for one that has no title, button or box by which to tell it.
_REQUESTS: dict[Gate, re.Pattern[str]] = {
    "consent": re.compile(
        r"\b(?:we|wir|wij|nous)\b[^.]{0,40}?"
        r"\b(?:use|store|nutzen|verwenden|gebruiken|utilisons)\b[^.]{0,20}?\bcookies"
        r"|\b(?:usamos|utilizamos|utilizziamo)\b[^.]{0,20}?\bcookie",
        re.IGNORECASE,
    ),
    "login": re.compile(
        r"\b(?:log|sign)(?:ged|ed)?[ -]?in (?:or \w+ )?to (?:view|read|see|access|continue|your account)\b",
        re.IGNORECASE,
    ),
}
_SENDS_ON = re.compile(
    r"^redirecting\b|\byou(?: are|'re| will be)(?: now| not| being)* (?:redirected|forwarded)"
    r"|\b(?:page|article|post) has moved\b|\bsie werden\b.{0,40}weitergeleitet",
    re.IGNORECASE,
)
_MISSING = re.compile(
    r"\W*(?:(?:error )?404\W*)?(?:(?:page |article )?not found|404)\W*(?:[-–|].*)?", re.IGNORECASE
)


class SendsOn(Unreadable):
    """The page only says that the browser is being sent to another."""


@dataclass(frozen=True)
class Signs:
    """Taken from the whole page, before the article is cut out of it."""

    titles: list[str]
    # For each gate: its password boxes or buttons, and all the elements around them.
    asking: dict[Gate, set[HtmlElement]]
    # Is each button that accepts in a banner, which has its own words about cookies?
    has_only_banners: bool


def signs_in(page: HtmlElement) -> Signs:
    titles = [each.text_content() for each in page.xpath("(//title)[1] | (//h1)[1]")]
    passwords = [box for box in page.iter("input") if box.get("type", "").lower() == "password"]
    passwords = [box for box in passwords[:10] if not any(map(_is_on_every_page, box.iterancestors()))]
    buttons = page.xpath("//button | //input[@value] | //a[@role='button' or contains(@class, 'b')]")
    accepting = [each for each in buttons if _ACCEPTS.match(each.get("value") or "") or _says_accept(each)]
    asking: dict[Gate, set[HtmlElement]] = {"consent": holders(accepting), "login": holders(passwords)}
    return Signs(titles, asking, all(map(_is_in_banner, accepting[:10])))


def _is_in_banner(button: HtmlElement) -> bool:
    around = [each for each in islice(button.iterancestors(), 3) if each.tag not in ("body", "html", "main")]
    return bool(around) and _SUBJECTS["consent"].search(around[-1].text_content()) is not None


def _is_on_every_page(element: HtmlElement) -> bool:
    called = names.class_words(element) | names.words(element.get("id", "")) if element.tag == "div" else ()
    return not _ON_EVERY_PAGE.isdisjoint({element.tag, *called})


def _says_accept(button: HtmlElement) -> bool:
    label = "".join(text[:100] for text in islice(button.itertext(), 10)).strip()
    return len(label) < 40 and _ACCEPTS.match(label) is not None


def refuse_stand_in(signs: Signs, body: HtmlElement, text: str, *, is_post: bool) -> None:
    """Raises Unreadable, with what the page is instead. `is_post`: its markup calls `body` a post."""
    for gate in _SUBJECTS:
        if _is_gate(gate, signs, body, text, is_post=is_post):
            raise Unreadable(f"the link leads to a {gate} page")
    if len(text) > _LONGEST_PROMPT:
        return
    if any(_MISSING.fullmatch(title[:200]) for title in signs.titles):
        raise Unreadable("the link leads to a page that says that it was not found")
    if _SENDS_ON.search(text):
        raise SendsOn("the link leads to a page that only sends the browser on")


def _is_gate(gate: Gate, signs: Signs, body: HtmlElement, text: str, *, is_post: bool) -> bool:
    if len(text) > _LONGEST_IF_TITLED:
        return False
    asks_in_body = body in signs.asking[gate]
    if any(gate_titled(title) == gate for title in signs.titles) and (asks_in_body or not is_post):
        return True
    if len(text) > _LONGEST_IF_ASKING:
        return False
    is_prompt = len(text) <= _LONGEST_PROMPT
    mentions = len(_SUBJECTS[gate].findall(text))
    # In `text`, a heading runs into the next paragraph's first word.
    request = _REQUESTS[gate].search(" ".join(" ".join(body.itertext()).split()))
    asks_beside = bool(signs.asking[gate]) and not is_post
    if gate == "login":
        if asks_in_body:
            return is_prompt or mentions > 0
        if request:
            return is_prompt or asks_beside
        return is_prompt and asks_beside and mentions > 0
    if request and request.start() < _LONGEST_PROMPT and not is_post:
        return True
    # "We baked cookies" mentions them once. A request for consent goes on about them.
    if asks_in_body:
        return mentions >= (1 if is_prompt else 2)
    return asks_beside and not signs.has_only_banners and mentions >= 2
