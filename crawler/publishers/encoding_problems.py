"""What is wrong with a document's encoding, or with what it says of it."""

from collections.abc import Iterator

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom

from crawler.formats.inspection import syntax
from crawler.publishers.report import Problem

_WRITE_UTF_8 = "Write UTF-8, and say so in both the XML declaration and the Content-Type header."


def of_encoding(body: bytes, encoding: str, content_type: str | None, *, is_json: bool) -> Iterator[Problem]:
    declared = _declared_encoding(body)
    if message := _invalid_bytes(body, encoding) or _wrong_label(body, encoding, declared, content_type):
        fix = "Write UTF-8, as JSON must be." if is_json else _WRITE_UTF_8
        yield Problem("warning", "encoding", message, fix)


def _declared_encoding(body: bytes) -> str | None:
    """Only the XML declaration counts, and not a <meta> tag that an entry quotes."""
    declaration, end, _ = body.lstrip().partition(b"?>")
    return html_body_declared_encoding(declaration + end) if declaration.startswith(b"<?xml") else None


def _invalid_bytes(body: bytes, encoding: str) -> str | None:
    try:
        body.decode(encoding)
    except UnicodeDecodeError as error:
        before = body[: error.start].decode(encoding, "replace").encode()
        place = syntax.place_of(before, len(before))
        return f"The byte 0x{body[error.start]:02X} at {place} is not valid {encoding}, and shows as \ufffd."
    return None


def _wrong_label(body: bytes, encoding: str, declared: str | None, content_type: str | None) -> str | None:
    served_as = http_content_type_encoding(content_type)
    byte_order_mark, _ = read_bom(body)
    if body.isascii() or byte_order_mark:
        return None
    if encoding != "utf-8" and _invalid_bytes(body, "utf-8") is None:
        return f"The feed is labelled {encoding}, but is utf-8, so its accents and quotes come out garbled."
    if declared and declared != encoding:
        return f"The document declares {declared}, but is {encoding}."
    if served_as and served_as != encoding:
        return f"The Content-Type header says {served_as}, but the document is {encoding}."
    if encoding != "utf-8" and not (declared or served_as):
        return f"The feed is not UTF-8 and declares no encoding. We guessed {encoding}."
    return None
