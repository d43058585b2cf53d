"""Pages that stand in for an article: they ask for consent or a login, or say that it is missing.

Most real articles carry a cookie banner and a login form too, so those count only where there is little else.
"""

import re
from dataclasses import dataclass
from itertools import islice

from lxml.html import HtmlElement

from crawler.content.article_text import names
from crawler.content.article_text.lengths import holders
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
_MISSING = re.compile(
    r"\W*(?:(?:error )?404\W*)?(?:(?:page |article )?not found|404)\W*(?:[-–|].*)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Signs:
    """Taken from the whole page, before the article is cut out of it."""

    titles: list[str]
    # For each gate: its password boxes or buttons, and all the elements around them.
    asking: dict[Gate, set[HtmlElement]]


def signs_in(page: HtmlElement) -> Signs:
    titles = [each.text_content() for each in page.xpath("(//title)[1] | (//h1)[1]")]
    passwords = [box for box in page.iter("input") if box.get("type", "").lower() == "password"]
    passwords = [box for box in passwords[:10] if not any(map(_is_on_every_page, box.iterancestors()))]
    buttons = page.xpath("//button | //input[@value] | //a[@role='button' or contains(@class, 'b')]")
    accepting = [each for each in buttons if _ACCEPTS.match(each.get("value") or "") or _says_accept(each)]
    return Signs(titles, {"consent": holders(accepting), "login": holders(passwords)})


def _is_on_every_page(element: HtmlElement) -> bool:
    called = names.class_words(element) | names.words(element.get("id", "")) if element.tag == "div" else ()
    return not _ON_EVERY_PAGE.isdisjoint({element.tag, *called})


def _says_accept(button: HtmlElement) -> bool:
    label = "".join(text[:100] for text in islice(button.itertext(), 10)).strip()
    return len(label) < 40 and _ACCEPTS.match(label) is not None


def stand_in(signs: Signs, body: HtmlElement, text: str, *, is_post: bool) -> str | None:
    """What the page is instead of an article, in words. `is_post`: its markup calls `body` a post."""
    for gate, subject in _SUBJECTS.items():
        mentions = len(subject.findall(text[:_LONGEST_IF_TITLED]))
        asks_in_body = body in signs.asking[gate]
        asks = asks_in_body or (bool(signs.asking[gate]) and not is_post)
        is_titled = any(gate_titled(title) == gate for title in signs.titles)
        if is_titled and len(text) <= _LONGEST_IF_TITLED and (asks or not is_post):
            return f"a {gate} page"
        # "We baked cookies" mentions them once. A request for consent goes on about them.
        if asks and len(text) <= _LONGEST_IF_ASKING and mentions >= (2 if gate == "consent" else 1):
            return f"a {gate} page"
        is_prompt = len(text) <= _LONGEST_PROMPT and (gate == "login" or mentions > 0)
        if asks_in_body and is_prompt:
            return f"a {gate} page"
    if len(text) <= _LONGEST_PROMPT and any(_MISSING.fullmatch(title[:200]) for title in signs.titles):
        return "a page that says that it was not found"
    return None
