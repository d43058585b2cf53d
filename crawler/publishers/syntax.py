"""The first place where a strict parser stops in a document, why, and how to mend it."""

import json
import re
from dataclasses import dataclass
from xml.parsers import expat
from xml.parsers.expat import errors

# Characters. A strict parser can be made to use a hundred times as much memory.
STRICTLY_PARSED = 2_000_000

END_THE_DOCUMENT = "Look for a time or memory limit, or a crash, in whatever writes the feed."
A_JSON_FEED_HAS = 'A JSON Feed has "version": "https://jsonfeed.org/version/1.1", a "title" and "items": […].'
_USE_A_LIBRARY = "Write the feed with a JSON library rather than a template."
_NOTHING_BEFORE = "Send nothing before <?xml, not even a blank line. A plugin may be printing it."
_NOTHING_BEFORE_JSON = "Send nothing before the opening brace. A plugin may be printing it."

_XML_FIXES = {
    errors.XML_ERROR_UNDEFINED_ENTITY: "XML lacks HTML's names, such as &nbsp;. Write the character itself.",
    errors.XML_ERROR_TAG_MISMATCH: "Close every element in order, and escape HTML or put it in CDATA.",
    errors.XML_ERROR_MISPLACED_XML_PI: _NOTHING_BEFORE,
    errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "Send nothing outside the feed's outermost element.",
    errors.XML_ERROR_UNBOUND_PREFIX: "Declare this prefix with an xmlns attribute on the outermost element.",
    errors.XML_ERROR_DUPLICATE_ATTRIBUTE: "Give each attribute once.",
    errors.XML_ERROR_BAD_CHAR_REF: "Leave this character out: XML forbids it, even as a number.",
    errors.XML_ERROR_UNCLOSED_CDATA_SECTION: "End the CDATA section with ]]>.",
}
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
_OPEN_REFERENCE = re.compile(r"&#?[\w.:-]*\Z")
_LONGEST_REFERENCE = 200
# The longest thing besides a string that a cut can leave unfinished: \ud83d\ude00.
_LONGEST_TOKEN = 12


@dataclass(frozen=True, slots=True)
class SyntaxFault:
    # The place and the cause, as in "line 3, column 9: mismatched tag".
    description: str
    fix: str
    # Nothing is wrong up to there, but the document ends.
    ends_early: bool = False


def first_fault(text: str, *, is_json: bool) -> SyntaxFault | None:
    examined = text[:STRICTLY_PARSED]
    fault = _json_fault(examined) if is_json else _xml_fault(examined)
    is_our_cut = fault and fault.ends_early and len(examined) < len(text)
    return None if is_our_cut else fault


def place_of(text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    return f"line {line}, column {column}"


def _xml_fault(text: str) -> SyntaxFault | None:
    parser = expat.ParserCreate(namespace_separator=" ")
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = errors.messages[error.code]
        position = len(text.encode()[: max(parser.ErrorByteIndex, 0)].decode(errors="ignore"))
        return _explain_xml(text, position, cause)
    return None


def _explain_xml(text: str, position: int, cause: str) -> SyntaxFault:
    place = place_of(text, position)
    if cause in _XML_FIXES or cause in _XML_ENDS_EARLY:
        fix = _XML_FIXES.get(cause, "Close every element.")
        return SyntaxFault(f"{place}: {cause}", fix, ends_early=cause in _XML_ENDS_EARLY)
    # Expat calls all the rest an invalid token. What stands at that place tells them apart.
    if ampersand := _OPEN_REFERENCE.search(text, max(position - _LONGEST_REFERENCE, 0), position):
        return SyntaxFault(
            f"{place_of(text, ampersand.start())}: a bare &", "Write it as &amp;, in URLs too."
        )
    character = text[position : position + 1]
    if (character and not character.isprintable() and not character.isspace()) or character in ("\v", "\f"):
        return SyntaxFault(f"{place}: the control character U+{ord(character):04X}", "Leave it out.")
    if "<" not in text[:position]:
        return SyntaxFault(f"{place}: text before the feed starts", _NOTHING_BEFORE)
    return SyntaxFault(
        f"{place}: {cause}", "Write a < in text as &lt;, and put attributes' values in quotes."
    )


def _json_fault(text: str) -> SyntaxFault | None:
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        return SyntaxFault("a value that is nested too deeply", "Nest the feed's extensions less deeply.")
    except json.JSONDecodeError as error:
        return _explain_json(text, error)
    return None


def _explain_json(text: str, error: json.JSONDecodeError) -> SyntaxFault:
    stop = f"{place_of(text, error.pos)}: {error.msg.removesuffix(' at').removesuffix(' starting')}"
    before = text[: error.pos].rstrip()
    if not before:
        return SyntaxFault(f"{place_of(text, error.pos)}: text before the feed starts", _NOTHING_BEFORE_JSON)
    # Newer Pythons point at the comma, and older ones at the bracket after it.
    if "trailing comma" in error.msg:
        return SyntaxFault(stop, "Remove that comma.")
    if before.endswith(",") and text.startswith(("}", "]"), error.pos):
        comma = place_of(text, len(before) - 1)
        return SyntaxFault(f"{comma}: a trailing comma (parsing stops at {stop})", "Remove that comma.")
    rest = text[error.pos :].strip()
    is_last_token = len(rest) <= _LONGEST_TOKEN and not rest.endswith("}") and error.msg != "Extra data"
    if is_last_token or error.msg.startswith("Unterminated string"):
        return SyntaxFault(stop, END_THE_DOCUMENT, ends_early=True)
    fix = next((fix for start, fix in _JSON_FIXES.items() if error.msg.startswith(start)), _USE_A_LIBRARY)
    return SyntaxFault(stop, fix)
