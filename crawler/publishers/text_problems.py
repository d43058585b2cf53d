"""What is wrong with a document as text: its encoding and its syntax."""

from collections.abc import Iterator

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom

from crawler.publishers import syntax
from crawler.publishers.report import Problem

_WRITE_UTF_8 = "Write UTF-8, and say so in both the XML declaration and the Content-Type header."


def of_encoding(body: bytes, encoding: str, content_type: str | None, *, is_json: bool) -> Iterator[Problem]:
    declared = _declared_encoding(body)
    if message := _invalid_bytes(body, encoding) or _wrong_label(body, encoding, declared, content_type):
        fix = "Write UTF-8, as JSON must be." if is_json else _WRITE_UTF_8
        yield Problem("warning", "encoding", message, fix)


def of_syntax(text: str, *, is_json: bool, was_read_whole: bool) -> Iterator[Problem]:
    fault = syntax.first_fault(text, is_json=is_json)
    if fault and (was_read_whole or not fault.ends_early):
        language = "valid JSON" if is_json else "well-formed XML"
        effect = (
            "We repair it, but stricter readers stop there."
            if was_read_whole
            else "We cannot read all of it."
        )
        message = f"The feed is not {language} at {fault.description}. {effect}"
        yield Problem("warning", "malformed", message, fault.fix)
    elif not was_read_whole:
        message = f"The document stops before its end, at {syntax.place_of(text, len(text))}."
        yield Problem("warning", "cut_short", message, syntax.END_THE_DOCUMENT)


def _declared_encoding(body: bytes) -> str | None:
    """Only the XML declaration counts, and not a <meta> tag that an entry quotes."""
    declaration, end, _ = body.lstrip().partition(b"?>")
    return html_body_declared_encoding(declaration + end) if declaration.startswith(b"<?xml") else None


def _invalid_bytes(body: bytes, encoding: str) -> str | None:
    try:
        body.decode(encoding)
    except UnicodeDecodeError as error:
        before = body[: error.start].decode(encoding, "replace")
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
