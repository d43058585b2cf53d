"""The faults that the reader notes, each with the words in which a publisher is told of it."""

from typing import Literal, NamedTuple


class Fault(NamedTuple):
    code: str
    # Completes a sentence that starts as in: “34 MB” in the length of <enclosure> on line 9 ...
    says: str
    fix: str
    # A warning costs the publisher or their readers something. A note is advice.
    level: Literal["warning", "note"] = "warning"


_FULL_ADDRESS = "Give the full address, starting with https://, with spaces as %20."

# Values that are dropped.
NOT_A_NUMBER = Fault(
    "value_invalid", "is not a number, so we leave it out", "Write digits alone, as in 3400."
)
NOT_A_DURATION = Fault(
    "value_invalid", "is not a duration, so we leave it out", "Write seconds, as in 3723, or 1:02:03."
)
NOT_YES_OR_NO = Fault("value_invalid", "is neither yes nor no, so we leave it out", "Write true or false.")
NOT_A_DATE = Fault(
    "date_format",
    "cannot be read as a date, so we leave it out",
    "Write a real time, as Tue, 05 Mar 2024 14:30:00 +0000 in <pubDate> and 2024-03-05T14:30:00Z elsewhere.",
)
NOT_A_WEB_ADDRESS = Fault(
    "link_invalid", "is not an http:// or https:// URL, so we leave it out", _FULL_ADDRESS
)
NOT_A_STRING = Fault("value_invalid", "is not a string, so we leave it out", "Write text in double quotes.")
NOT_AN_OBJECT = Fault(
    "value_invalid", "holds something other than objects, which we leave out", "Write each one in braces."
)
NOT_STRINGS = Fault(
    "value_invalid", "holds something other than strings, which we leave out", 'Write ["one", "two"].'
)
ITEMS_NOT_AN_ARRAY = Fault("member_missing", "is not an array, so we find no entries", 'Write "items": [ ].')
NAMELESS_AUTHOR = Fault("value_invalid", "has no name or url, so we leave it out", 'Add a "name".')
NOT_TEXT = Fault("value_invalid", "has a type that is not text, so we leave it out", 'Write type="html".')
EXTENSION_TOO_LARGE = Fault(
    "extension_too_large", "is too large or too deep for us to pass on to apps", "Link to such data.", "note"
)
NOTHING_TO_SHOW = Fault(
    "text_lost",
    "is empty once scripts, styles and hidden parts are taken out",
    "Give text that can be read without scripts.",
)

# Values that are repaired or guessed at.
RELATIVE_ADDRESS = Fault(
    "link_invalid", "is not a full URL, so readers must guess where it starts from", _FULL_ADDRESS
)
SPACE_IN_ADDRESS = Fault("link_invalid", "is not a URL, since it has a space in it", _FULL_ADDRESS)
UNKNOWN_NAMESPACE = Fault(
    "namespace_wrong",
    "is not the usual namespace for its prefix, so many readers will pass over all that is in it",
    "Copy the xmlns attribute from that extension's specification.",
)
NO_SCHEME = Fault("link_invalid", "has no https://, so most readers take it for a path", _FULL_ADDRESS)
RELATIVE_IN_HTML = Fault(
    "relative_in_html",
    "is a relative address. We guess where it starts from, and other readers may not",
    "Give links and pictures in your posts their full addresses.",
    "note",
)
NOT_AN_ARRAY = Fault("value_invalid", "is not an array, so we take it for a single value", "Put it in [ ].")
DATE_IN_MARKUP = Fault(
    "date_format", "wraps its date in markup, where few readers look", "Write the date alone, as text."
)
UNESCAPED_MARKUP = Fault(
    "markup_unescaped",
    "holds HTML that is not escaped, so many readers lose the markup or the text",
    'Escape the HTML or put it in CDATA. In Atom, type="xhtml" will also do.',
)
ESCAPED_TWICE = Fault(
    "markup_escaped_twice",
    "holds HTML that is escaped twice, so most readers show its tags as text",
    "Escape the HTML or put it in CDATA, but not both.",
)
UNDECLARED_HTML = Fault(
    "markup_undeclared", "holds HTML, which Atom readers will show as text", 'Add type="html".'
)
MARKUP_IN_TEXT = Fault(
    "markup_in_text", "holds HTML tags, which we take out and others may show", "Write plain text.", "note"
)
ENCODED_TWICE = Fault(
    "encoding",
    "is UTF-8 that was encoded twice, so most readers garble it",
    "Do not convert text to UTF-8 if it is UTF-8 already.",
)
CAPTION_AS_CONTENT = Fault(
    "content_short",
    "is far shorter than the summary, so we take the summary for the post",
    "Put the whole post here.",
    "note",
)
