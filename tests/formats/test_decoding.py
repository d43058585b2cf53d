import pytest

from tests.formats.samples import json_feed, read, rss

FEED = rss("<title>5 € café</title>")
LATIN_9 = '<?xml version="1.0" encoding="ISO-8859-15"?>'


def titles(body, charset):
    return [entry.title for entry in read(body, content_type=f"text/xml; charset={charset}").entries.values()]


@pytest.mark.parametrize(
    ("body", "charset"),
    [
        (FEED.encode("iso-8859-15"), "ISO-8859-15"),
        (f'<?xml version="1.0"?>{FEED}'.encode("iso-8859-15"), "ISO-8859-15"),
        (json_feed({"title": "@"}).replace("@", "5 € café").encode("iso-8859-15"), "ISO-8859-15"),
        ((LATIN_9 + FEED).encode("iso-8859-15"), "utf-8"),
        (f"\n<b>Notice</b>{LATIN_9}{FEED}".encode("iso-8859-15"), "utf-8"),
        (FEED.encode(), "ISO-8859-1"),
        (FEED.encode("utf-16"), "ISO-8859-1"),
        (FEED.encode(), "nonsense"),
    ],
    ids=range(8),
)
def test_the_header_counts_only_where_the_document_is_silent(body, charset):
    assert titles(body, charset) == ["5 € café"]


def test_a_character_that_was_cut_in_half_costs_only_itself():
    body = rss("<title>caf@</title>", "<title>5 €</title>").encode().replace(b"@", b"\xc3")
    assert titles(body, "utf-8") == ["caf\ufffd", "5 €"]


def test_a_meta_tag_in_an_entry_declares_nothing():
    feed = rss('<title>5 €</title><description><![CDATA[<meta charset="@">]]></description>')
    assert titles(feed.replace("@", "utf-8").encode("iso-8859-15"), "ISO-8859-15") == ["5 €"]
    assert titles(feed.replace("@", "iso-8859-1").encode(), "") == ["5 €"]


def test_the_header_counts_for_an_encoding_of_seven_bits():
    assert titles(rss("<title>日本語</title>").encode("iso-2022-jp"), "ISO-2022-JP") == ["日本語"]
