"""Cut an XML feed into its head and one slice for each entry, without parsing it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from crawler.formats.errors import NotAFeed, TooManyEntries
from crawler.policy.hashing import hash_bytes

_ROOT = re.compile(rb"<(?:!--|((?:[\w.-]{1,40}:)?(rss|feed|rdf|channel))(?:\s[^<>]*)?/?>)", re.IGNORECASE)
_CHANNEL = re.compile(rb"<(?:!--|(([\w.-]{1,40}:)?channel)(?:\s[^<>]*)?>)", re.IGNORECASE)
_ANY_ENTRY = re.compile(rb"<(?:[\w.-]{1,40}:)?(?:item|entry)[\s>]", re.IGNORECASE)
_HTML_PAGE = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_NESTED_ENTITY = re.compile(rb"<!ENTITY\s[^<>]*&(?!(?:amp|lt|gt|quot|apos);)\w+;")
_BUILD_DATE = re.compile(
    rb"<(?:\w{1,20}:)?(?:lastBuildDate|pubDate|updated|published|modified|date)>(?:<!\[CDATA\[)?[^<]*"
)
_NEXT_ENTRY = re.compile(rb"</([\w.:-]{0,41}(?:item|entry))>\s*<\1[\s>]")
_MAX_OPENING = 8192  # It is parsed again with every slice.
_CDATA, _COMMENT, _OPEN, _CLOSE, _END = range(1, 6)


@dataclass(frozen=True, slots=True)
class Sliced:
    """UTF-8 pieces of a document. An entry between `opening` and `closing` is a feed of its own."""

    family: str  # "rss" or "atom", for a feed
    opening: bytes
    closing: bytes
    head: bytes
    # None if the entries could not be told apart: `head` is then the whole document.
    entries: list[bytes] | None
    complete: bool

    def head_hash(self) -> int:
        return hash_bytes(_BUILD_DATE.sub(b"", self.head))


def slice_feed(data: bytes, max_entries: int) -> Sliced | None:
    """None if this is not RSS or Atom."""
    root = first_tag(_ROOT, data, 0)
    if root is None:
        return None
    if _NESTED_ENTITY.search(data, 0, root.start()):
        raise NotAFeed("the document declares entities that expand into other entities")
    is_atom = root[2].lower() == b"feed"
    channel = None if is_atom else first_tag(_CHANNEL, data, root.start())
    prefix = root[1][: -len(root[2])] if channel is None else channel[2] or b""
    head, entries, complete = _scan(data, root, re.escape(prefix) + rb"(?:item|entry)", max_entries)

    family = "atom" if is_atom else "rss"
    opening, closing = root[0], b"</%s>" % root[1]
    if channel and channel.start() > root.start() and not channel[0].endswith(b"/>"):
        opening, closing = opening + channel[0], b"</%s>" % channel[1] + closing
    if entries is None or len(opening) > _MAX_OPENING or (not entries and _ANY_ENTRY.search(head)):
        return Sliced(family, opening, closing, data[root.start() :], None, complete)
    if not entries and (not (is_atom or channel) or _HTML_PAGE.search(data, 0, root.start())):
        return None
    return Sliced(family, opening, closing, head, entries, complete)


def slice_records(data: bytes, root: re.Match[bytes], name: bytes, max_entries: int) -> Sliced:
    """Cut a document whose root holds one element called `name` for each entry."""
    if len(root[0]) > _MAX_OPENING:
        raise NotAFeed(f"the document's root tag is longer than {_MAX_OPENING:,} bytes")
    prefix = root[1][: -len(root[2])]
    head, entries, complete = _scan(data, root, re.escape(prefix + name), max_entries)
    return Sliced(root[2].decode(), root[0], b"</%s>" % root[1], head, entries, complete)


def what_it_is(data: bytes) -> str:
    """Why a body of no format is refused."""
    if not data.strip():
        return "the body is empty"
    if _HTML_PAGE.search(data, 0, 65536):
        return "the body is an HTML page, not a feed"
    return "the body is not RSS, Atom or JSON Feed"


def first_tag(pattern: re.Pattern[bytes], data: bytes, position: int) -> re.Match[bytes] | None:
    """The first match that is not in a comment. The pattern must match `<!--` too, with no group."""
    while (found := pattern.search(data, position)) and found[1] is None:
        position = data.find(b"-->", found.end())
        if position < 0:
            return None
    return found


@lru_cache(maxsize=64)
def _tokens(root_name: bytes, entry: bytes) -> re.Pattern[bytes]:
    # Each group follows its token, so that a tag of no interest is given up at its first letter.
    return re.compile(
        rb"<(?:!\[CDATA\[()|!--()|%s(?:\s[^<>]*)?/?>()|/%s\s*>()|/%s\s*>())"
        % (entry, entry, re.escape(root_name))
    )


def _scan(
    data: bytes, root: re.Match[bytes], entry_pattern: bytes, max_entries: int
) -> tuple[bytes, list[bytes] | None, bool]:
    """One pass that gives the head, the entries and whether the root was closed."""
    search = _tokens(root[1], entry_pattern).search
    terminators = {_CDATA: b"]]>", _COMMENT: b"-->"}
    head: list[bytes] = []
    entries: list[bytes] = []
    position, mark, depth = root.end(), root.start(), 0  # From `mark` on, nothing is in either list yet.
    closed = root[0].endswith(b"/>")
    head_parts = None
    unclosed_until = {_CDATA: 0, _COMMENT: 0}
    while token := search(data, position):
        kind = token.lastindex
        start, position = token.span()
        if kind in terminators:
            if start < unclosed_until[kind]:
                continue
            end = data.find(terminators[kind], position)
            if depth and (owner := _later_owner(data, token, end)):
                unclosed_until[kind] = owner
            elif end >= 0:
                position = end + 3
                if kind == _COMMENT and not depth:
                    head.append(data[mark:start].strip())
                    mark = position
            elif data.find(b"</%s>" % root[1], position) < 0:
                break
            else:
                del terminators[kind]  # A slip, not a cut; and never look for that terminator again.
        elif kind == _OPEN:
            if not depth:
                head.append(data[mark:start].strip())
                mark = start
            if data[position - 2 : position] != b"/>":
                depth += 1
            elif not depth:
                entries.append(data[mark:position])
                mark = position
        elif kind == _CLOSE and depth:
            depth -= 1
            if not depth:
                entries.append(data[mark:position])
                mark = position
        elif kind == _END and not closed:
            closed = True
            if not depth:  # Entries that stray past the end of the root still count; nothing else does.
                head.append(data[mark:position].strip())
                head_parts, mark = len(head), position
        if len(entries) > max_entries:
            raise TooManyEntries(max_entries)
    if head_parts is None and depth:  # An entry is still open: its end tag is missing, or was cut off.
        return b"".join(head), None if closed else entries, closed
    if head_parts is None:
        head.append(data[mark:].strip())
        closed = closed or (root[2].lower() == b"rss" and b"</channel>" in head[-1])
    return b"".join(head[:head_parts]), entries, closed


def _later_owner(data: bytes, opener: re.Match[bytes], end: int) -> int:
    """Where a later entry starts to which the terminator at `end` belongs, or 0 if it is `opener`'s own.

    A site that shortens its posts can cut off a `]]>`, and XML would read on to the next entry's.
    """
    later = data.rfind(opener[0], opener.end(), max(end, 0))
    # A post that quotes a feed escapes the quoted terminator, as `]]&gt;` or `]]]]><![CDATA[>`.
    if later < 0 or data.find(b"]]", later, end) >= 0:
        return 0
    return max((found.start() for found in _NEXT_ENTRY.finditer(data, opener.end(), later)), default=0)
