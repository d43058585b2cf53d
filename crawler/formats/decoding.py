"""From a body to its text. w3lib does the decoding; this only chooses the label that it is given."""

import re
import zlib

from w3lib.encoding import html_encoding, html_to_unicode, http_content_type_encoding

from crawler.formats.errors import NotAFeed, TooLarge

# w3lib sees a declaration only at the very first byte, and servers print blank lines and notices there.
_DECLARATION = re.compile(rb"""<\?xml\s[^<>]{0,200}?encoding\s*=\s*["']([\w-]{1,40})""")
_DECLARED_WITHIN = 8192
_JSON_OBJECT = re.compile(rb"\s*\{")
# All text in ISO-2022 is valid UTF-8 as well.
_ALWAYS_BELIEVED = re.compile(r"utf-8$|iso-?2022", re.IGNORECASE)
# In a feed it is part of some entry's HTML, and declares nothing.
_META_TAG = re.compile(rb"<meta\s", re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b"


def decode(body: bytes, content_type: str | None) -> tuple[str, str]:
    """The encoding that was used, and the text."""
    return html_to_unicode(f"charset={_label(body, content_type)}", body)


def _label(body: bytes, content_type: str | None) -> str:
    """The document's declared encoding, else the header's, else the one that w3lib would choose."""
    declaration = _DECLARATION.search(body, 0, _DECLARED_WITHIN)
    label = declaration[1].decode() if declaration else http_content_type_encoding(content_type)
    if label is None and _JSON_OBJECT.match(body):
        return "utf-8"  # By JSON's standard.
    if label and _ALWAYS_BELIEVED.match(label):
        return label
    unlabelled = html_encoding(None, _META_TAG.sub(b"", body))
    # Many servers call all text ISO-8859-1, so a label is not passed on for what w3lib finds to be UTF-8.
    return label if label and unlabelled != "utf-8" else unlabelled


def is_packed(body: bytes) -> bool:
    return body.startswith(_GZIP_MAGIC)


def unpack(body: bytes, max_bytes: int) -> bytes:
    """The content of a `.gz` file, which is how many sitemaps are published. Any other body as it is."""
    if not is_packed(body):
        return body
    try:
        content = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS).decompress(body, max_bytes + 1)
    except zlib.error as error:
        raise NotAFeed("the body is a damaged gzip file") from error
    if len(content) > max_bytes:
        raise TooLarge(
            f"the feed unpacks to more than {max_bytes:,} bytes; FEEDWRIGHT_MAX_FEED_BYTES sets the limit"
        )
    return content
