"""Bytes to text. w3lib does the decoding; this only chooses which label it is told of."""

import re

from w3lib.encoding import html_encoding, html_to_unicode, http_content_type_encoding

# w3lib sees a declaration only at the very first byte, and servers print blank lines and notices there.
_DECLARATION = re.compile(rb"""<\?xml\s[^<>]{0,200}?encoding\s*=\s*["']([\w-]{1,40})""")
_DECLARED_WITHIN = 8192


def encoding_label(body: bytes, content_type: str | None) -> str | None:
    """The document's declared encoding, else the header's `charset`. None leaves the choice to w3lib."""
    declaration = _DECLARATION.search(body, 0, _DECLARED_WITHIN)
    label = declaration[1].decode() if declaration else http_content_type_encoding(content_type)
    # Many servers call all text ISO-8859-1, and other text is hardly ever valid UTF-8 by chance.
    return label if label and html_encoding(None, body) != "utf-8" else None


def decode(body: bytes, label: str | None) -> tuple[str, str]:
    """The encoding that was used, and the text."""
    return html_to_unicode(label and f"charset={label}", body)
