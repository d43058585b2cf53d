"""Telling that a site put consent, a login or its front page in place of the page that was asked for."""

import re
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from crawler.policy import urls

Gate = Literal["consent", "login"]

# A whole label of the host, or a whole segment of the path less its suffix: `consent.example`, `/login.php`.
_NAMES: dict[Gate, re.Pattern[str]] = {
    "consent": re.compile(
        r"(?:cookies?|privacy|gdpr|collect|data)?consent(?:page|wall|manager)?|guce|gdpr|zustimmung"
        r"|(?:cookies?|privacy)(?:wall|gate|check|muur|absent)|myprivacy"
    ),
    "login": re.compile(
        r"(?:wp|user|service)?(?:log|sign)(?:in|on)|sso|o?auth2?|authori[sz]e|authwall|anmelden"
    ),
}
_HEADLINES: dict[Gate, re.Pattern[str]] = {
    "consent": re.compile(
        r"(?:before you continue|bevor (?:sie|du) (?:zu|fortf|weiter)|avant d.accéder|antes de ir a).*"
        r"|(?:we (?:value|respect|care about) )?your privacy(?: choices| matters)?|we use cookies|consent"
        r"|(?:cookies?|privacy|datenschutz)[ -]?"
        r"(?:consent|settings|gate|wall|notice|einstellungen|instellingen)"
    ),
    "login": re.compile(
        r"(?:please |member |user |account )?(?:log|sign) ?(?:in|on)(?: required| (?:to|or) .{1,40})?"
        r"|anmeld(?:en|ung)|connexion|se connecter|iniciar sesión|inloggen|accedi|вход|登录|ログイン"
    ),
}
_TITLE_PARTS = re.compile(r" [-–—·»‹›:] |\|")
_NOT_A_LETTER = re.compile(r"[-_]|\.\w+$")
# The parameter in which a gate keeps the address to go back to.
_WAY_BACK = re.compile(
    r"continue|next|done|goto|dest(?:ination)?|ur[il]"
    r"|(?:return|redirect|callback|back|target|forward|original)[_-]?(?:to|ur[il]|path)?",
    re.IGNORECASE,
)


def gate_at(asked: str, answered: str) -> Gate | None:
    """The gate that the address `answered` names, if a request for `asked` was redirected there."""
    new_names = _names_in(answered) - _names_in(asked)
    for gate, pattern in _NAMES.items():
        if any(map(pattern.fullmatch, new_names)):
            return gate
    return None


def _names_in(url: str) -> set[str]:
    labels = urls.hostname(url).removesuffix(urls.budget_host_of(url)).split(".")
    return {_NOT_A_LETTER.sub("", name) for name in labels + urlsplit(url).path.lower().split("/")}


def keeps_way_back(asked: str, answered: str) -> bool:
    """Is `answered` like `/welcome?next=/story`, which holds `/story` back until something is done?"""
    before, after = urlsplit(asked), urlsplit(answered)
    if (before.netloc, before.path) == (after.netloc, after.path):
        return False
    wanted = before.netloc if before.path == "/" else before.path
    # The path is still escaped, and `parse_qsl` undoes only the escaping that the gate added.
    return any(_WAY_BACK.fullmatch(name) and wanted in value for name, value in parse_qsl(after.query))


def gate_titled(title: str) -> Gate | None:
    """The gate that a title such as "Log in | The Courier" names."""
    parts = [" ".join(part.split()).strip(".!…") for part in _TITLE_PARTS.split(title[:300].lower())]
    return next((gate for gate, pattern in _HEADLINES.items() if any(map(pattern.fullmatch, parts))), None)


def was_sent_home(asked: str, answered: str) -> bool:
    """Many sites answer for a missing page or feed with their front page."""
    before, after = urlsplit(asked), urlsplit(answered)
    same_site = (before.hostname or "").removeprefix("www.") == (after.hostname or "").removeprefix("www.")
    return same_site and after.path == "/" and before.path != "/"
