"""Emoji that a site has turned into pictures. Only its style sheet kept them as small as the text."""

import re
from html import escape

from crawler.formats.html.tags import Tag

_SYMBOL = r"\u00a9\u00ae\u203c\u2049\u2122\u2139\u2194-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
_JOINER = r"\u200d\u20e3\ufe0f\U000e0020-\U000e007f"
_EMOJI = re.compile(rf"(?:[{_SYMBOL}]|[#*0-9](?=[{_JOINER}]))[{_SYMBOL}{_JOINER}]{{0,20}}")
_EMOJI_CLASS = re.compile(r"emoji|emoticon|smil[ei]", re.IGNORECASE)
# Emoji sets name each file by its code points: `26f5.png`, `emoji_u1f44d_1f3fd.svg`.
_FILE = re.compile(r"[/u]([0-9a-f]{2,5}(?:[-_][0-9a-f]{4,5}){0,9})(?:\.png|\.svg|\.gif|/\d+\.png)(?:\?|$)")
_AS_HIGH_AS_TEXT = re.compile(r"[01](?:\.\d+)?r?em|[12]\d(?:px)?|3[0-2](?:px)?")
_TEXT_HEIGHT = "16"


def mend_emoji(picture: Tag) -> bool:
    """Put the character in the picture's place, and say whether that was done.

    A photograph may have an emoji for its `alt` too, so there must be a second sign.
    """
    alt, has_class = picture.get("alt"), _EMOJI_CLASS.search(picture.get("class"))
    if not has_class and alt.isascii():
        return False
    style, spelt = picture.style(), _spelt_by(picture.get("src"))
    is_small = _AS_HIGH_AS_TEXT.fullmatch(style.get("height") or picture.get("height"))
    if _EMOJI.fullmatch(alt) and (has_class or is_small or spelt[:1] == alt[0]):
        picture.replace_with(escape(alt))
    elif has_class and _EMOJI.fullmatch(spelt):
        picture.replace_with(spelt)
    elif has_class and is_small and "height" not in picture.attributes:  # The site's own, with no character.
        picture.set("height", _TEXT_HEIGHT)
    return not picture.name


def _spelt_by(source: str) -> str:
    found = _FILE.search(source.lower())
    return "".join(chr(int(digits, 16)) for digits in re.split("[-_]", found[1])) if found else ""
