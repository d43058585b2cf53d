"""Characters, character references and attributes, as careless markup writes them."""

import html
import re
from html.entities import html5

_SHORT = 100  # Longer text is quicker to judge as bytes.
_CONTROLS = bytes({*range(32), 127} - set(b"\t\n\r"))
_C1_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
_SURROGATE_PAIR = re.compile(r"&#(5[56]\d{3}|[xX][dD][0-9a-fA-F]{3});&#(5[67]\d{3}|[xX][dD][0-9a-fA-F]{3});")
REFERENCE = re.compile(r"&(#[0-9]{1,10}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{0,31});")
# A quote ends a value only where the tag or another attribute follows: exports leave inner quotes bare.
_ATTRIBUTE = re.compile(
    r"""(?<![\w:.-])([\w:.-]+)\s*=\s*(?:(["'])(.*?)(?:\2(?=\s*(?:/?>|$)|\s*[\w:.-]+\s*=)|$)|([^\s>]*))""",
    re.DOTALL,
)


def scrub(text: str) -> str:
    """Drop what a database or a terminal would choke on: controls and lone surrogates."""
    if len(text) < _SHORT and text.isprintable():
        return text
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return scrub(text.encode("utf-8", "ignore").decode())
    kept = data.translate(None, _CONTROLS)
    if b"\xc2" in kept and _C1_CONTROL.search(kept):
        # These are Windows punctuation that was once taken for Latin-1.
        return _C1_CONTROL.sub(lambda found: found[0][1:].decode("cp1252", "ignore").encode(), kept).decode()
    return text if len(kept) == len(data) else kept.decode()


def one_line(text: str) -> str | None:
    """Scrubbed text with its white space collapsed, or None if nothing is left."""
    if "  " not in text and text.isprintable():  # Of all white space, only the space is printable.
        return text.strip() or None
    return " ".join(scrub(text).split()) or None


def join_surrogates(markup: str) -> str:
    """Turn an emoji that was written as two UTF-16 references into its character."""
    return _SURROGATE_PAIR.sub(_joined, markup)


def _joined(pair: re.Match[str]) -> str:
    halves = "".join(chr(int(half[1:], 16) if half[0] in "xX" else int(half)) for half in pair.groups())
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def character(reference: re.Match[str]) -> str:
    """What a match of REFERENCE stands for. An unknown name stays as it is written."""
    name = reference[1]
    if name[0] == "#":
        return html.unescape(reference[0]).replace("\ufffd", "")
    return html5.get(name + ";", reference[0])


def unescape(text: str) -> str:
    """Decode references. Unlike `html.unescape` it wants the semicolon, so `?a=1&copy=2` survives."""
    return REFERENCE.sub(character, join_surrogates(text)) if "&" in text else text


def attributes(tag: str) -> dict[str, str]:
    """The attributes of a start tag, by lower-case name. The first of a repeated name wins."""
    found = reversed(_ATTRIBUTE.findall(tag))
    return {name.lower(): unescape(quoted or bare) for name, _, quoted, bare in found}
