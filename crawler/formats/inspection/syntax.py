"""The first place where a strict parser stops in a document, why, and how to mend it."""

import json
import re
from typing import NamedTuple
from xml.parsers import expat
from xml.parsers.expat import errors

from crawler.formats.errors import Unreadable
from crawler.formats.limits import MAX_TAGS_AT_ONCE, refuse_costly_xml

END_THE_DOCUMENT = "Look for a time or memory limit, or a crash, in whatever writes the feed."
A_JSON_FEED_HAS = 'A JSON Feed has "version": "https://jsonfeed.org/version/1.1", a "title" and "items": […].'
_USE_A_LIBRARY = "Write the feed with a JSON library rather than a template."
_NOTHING_BEFORE = "Send nothing before <?xml, not even a blank line. A plugin may be printing it."
_NOTHING_BEFORE_JSON = "Send nothing before the opening brace. A plugin may be printing it."

_CLOSE_IN_ORDER = "Close every element in order, and escape HTML or put it in CDATA."
_XML_FIXES = {
    errors.XML_ERROR_UNDEFINED_ENTITY: "XML lacks HTML's names, such as &nbsp;. Write the character itself.",
    errors.XML_ERROR_MISPLACED_XML_PI: _NOTHING_BEFORE,
    errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "Send nothing outside the feed's outermost element.",
    errors.XML_ERROR_UNBOUND_PREFIX: "Declare this prefix with an xmlns attribute on the outermost element.",
    errors.XML_ERROR_DUPLICATE_ATTRIBUTE: "Give each attribute once.",
    errors.XML_ERROR_BAD_CHAR_REF: "Leave this character out: XML forbids it, even as a number.",
    errors.XML_ERROR_UNCLOSED_CDATA_SECTION: "End the CDATA section with ]]>.",
}
# These leave the elements as they were meant.
_XML_SLIPS = set(_XML_FIXES) - {errors.XML_ERROR_UNCLOSED_CDATA_SECTION}
_XML_ENDS_EARLY = (
    errors.XML_ERROR_NO_ELEMENTS,
    errors.XML_ERROR_UNCLOSED_TOKEN,
    errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)
# By how Python's message starts.
_JSON_FIXES = {
    "Expecting ',' delimiter": 'Write a quote inside a string as \\", and put a comma between values.',
    "Expecting property name": "Put each name in double quotes. JSON has no comments.",
    "Invalid control character": "Write a line break inside a string as \\n, and a tab as \\t.",
    "Invalid \\": "Write a backslash inside a string as \\\\.",
    "Extra data": "Send nothing after the closing brace.",
}
_TAG_NAME = re.compile(rb"</?([^\s/<>]{0,80})")
_OPEN_REFERENCE = re.compile(rb"&#?[\w.:\x80-\xff-]*\Z")
_LONGEST_REFERENCE = 200
# The longest thing besides a string that a cut can leave unfinished: \ud83d\ude00.
_LONGEST_TOKEN = 12


class SyntaxFault(NamedTuple):
    offset: int  # In bytes.
    cause: str
    fix: str
    # Nothing is wrong up to there, but the document ends.
    ends_early: bool = False
    # What follows it may be read as something else than was meant.
    hides_the_rest: bool = False


def first_fault(data: bytes, *, is_json: bool) -> SyntaxFault | None:
    """Of UTF-8. JSON is decoded whole, so it must be short or have passed the reader's limits."""
    data = _as_valid_utf8(data)
    return _json_fault(data.decode()) if is_json else _xml_fault(data)


def parents_of(name: str, data: bytes) -> dict[str, int]:
    """Each element that holds one called `name`, and where the first is. `data` has passed `first_fault`."""
    parser = expat.ParserCreate("utf-8")
    open_names = [""]
    parents: dict[str, int] = {}

    def start(tag: str, _attributes: object) -> None:
        if tag == name:
            parents.setdefault(open_names[-1], parser.CurrentByteIndex)
        open_names.append(tag)

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: open_names.pop()
    parser.Parse(_as_valid_utf8(data), True)
    return parents


def _as_valid_utf8(data: bytes) -> bytes:
    """An invalid byte is a fault of the encoding. It becomes one `?`, so that all else keeps its place."""
    return data.decode("utf-8", "surrogateescape").encode("utf-8", "replace")


def place_of(data: bytes, offset: int) -> str:
    line = data.count(b"\n", 0, offset) + 1
    column = len(data[data.rfind(b"\n", 0, offset) + 1 : offset].decode("utf-8", "replace")) + 1
    return f"line {line}, column {column}"


def _xml_fault(data: bytes) -> SyntaxFault | None:
    parser = expat.ParserCreate("utf-8", " ", intern=None)
    open_tags: list[int] = []

    def start(_name: str, _attributes: object) -> None:
        open_tags.append(parser.CurrentByteIndex)
        if len(open_tags) > MAX_TAGS_AT_ONCE:
            raise Unreadable("its XML is nested too deeply")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: open_tags.pop()
    try:
        refuse_costly_xml(data)
        parser.Parse(data, True)
    except Unreadable as error:
        return SyntaxFault(0, str(error), "Write less of it.", hides_the_rest=True)
    except expat.ExpatError as error:
        offset, cause = max(parser.ErrorByteIndex, 0), errors.messages[error.code]
        if open_tags and cause in (errors.XML_ERROR_TAG_MISMATCH, errors.XML_ERROR_NO_ELEMENTS):
            return _unclosed(data, offset, open_tags, ends_early=cause == errors.XML_ERROR_NO_ELEMENTS)
        return _explain_xml(data, offset, cause)
    return None


def _unclosed(data: bytes, offset: int, open_tags: list[int], *, ends_early: bool) -> SyntaxFault:
    """expat stops at the end tag that does not fit, which may be far from the element at fault."""
    innermost = _name_at(data, open_tags[-1])
    if not ends_early:
        end_tag = data.rfind(b"</", 0, offset)
        name = _name_at(data, end_tag)
        if all(_name_at(data, start) != name for start in open_tags):
            cause = f"</{name}> closes nothing, since <{innermost}> is the element that is open"
            return SyntaxFault(end_tag, cause, _CLOSE_IN_ORDER, hides_the_rest=True)
    cause = f"<{innermost}> is never closed"
    return SyntaxFault(open_tags[-1], cause, _CLOSE_IN_ORDER, ends_early, hides_the_rest=not ends_early)


def _name_at(data: bytes, offset: int) -> str:
    found = _TAG_NAME.match(data, offset)
    return found[1].decode("utf-8", "replace") if found else ""


def _explain_xml(data: bytes, offset: int, cause: str) -> SyntaxFault:
    if cause == errors.XML_ERROR_UNCLOSED_CDATA_SECTION:
        offset = data.find(b"<![CDATA[", max(data.rfind(b"]]>"), 0))
    if cause in _XML_FIXES or cause in _XML_ENDS_EARLY:
        fix = _XML_FIXES.get(cause, "Close every element.")
        return SyntaxFault(offset, cause, fix, cause in _XML_ENDS_EARLY, cause not in _XML_SLIPS)
    # expat calls all the rest an invalid token. What stands at that place tells them apart.
    if ampersand := _OPEN_REFERENCE.search(data, max(offset - _LONGEST_REFERENCE, 0), offset):
        return SyntaxFault(ampersand.start(), "a bare &", "Write it as &amp;, in URLs too.")
    character = data[offset : offset + 4].decode("utf-8", "ignore")[:1]
    if (character and not character.isprintable() and not character.isspace()) or character in ("\v", "\f"):
        return SyntaxFault(offset, f"the control character U+{ord(character):04X}", "Leave it out.")
    if data.find(b"<", 0, offset) < 0:
        return SyntaxFault(offset, "text before the feed starts", _NOTHING_BEFORE)
    fix = "Write a < in text as &lt;, and put attributes' values in quotes."
    return SyntaxFault(offset, cause, fix, hides_the_rest=True)


def _json_fault(text: str) -> SyntaxFault | None:
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        return SyntaxFault(0, "a value that is nested too deeply", "Nest the feed's extensions less deeply.")
    except json.JSONDecodeError as error:
        return _explain_json(text, error)
    return None


def _explain_json(text: str, error: json.JSONDecodeError) -> SyntaxFault:
    offset, cause = len(text[: error.pos].encode()), error.msg.removesuffix(" at").removesuffix(" starting")
    before = text[: error.pos].rstrip()
    if not before:
        return SyntaxFault(offset, "text before the feed starts", _NOTHING_BEFORE_JSON)
    # Newer Pythons point at the comma, and older ones at the bracket after it.
    if "trailing comma" in error.msg:
        return SyntaxFault(offset, "a trailing comma", "Remove that comma.")
    if before.endswith(",") and text.startswith(("}", "]"), error.pos):
        return SyntaxFault(len(before.encode()) - 1, "a trailing comma", "Remove that comma.")
    rest = text[error.pos :].strip()
    is_last_token = len(rest) <= _LONGEST_TOKEN and not rest.endswith("}") and error.msg != "Extra data"
    if is_last_token or error.msg.startswith("Unterminated string"):
        return SyntaxFault(offset, cause, END_THE_DOCUMENT, ends_early=True)
    fix = next((fix for start, fix in _JSON_FIXES.items() if error.msg.startswith(start)), _USE_A_LIBRARY)
    return SyntaxFault(offset, cause, fix)
