import pytest

from crawler.model import InvalidInput
from crawler.policy import urls


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" HTTPS://Example.COM:443/Feed?A=b#top\n", "https://example.com/Feed?A=b"),
        ("example.com", "https://example.com/"),
        ("example.com:8080/feed", "http://example.com:8080/feed"),
        ("feed://example.com/rss", "http://example.com/rss"),
        ("feed:https://example.com/rss", "https://example.com/rss"),
        ("https://bücher.example/ü x", "https://xn--bcher-kva.example/%C3%BC%20x"),
        ("https://example.com?a=%2F", "https://example.com/?a=%2F"),
        ("http://[0:0::1]:80/", "http://[::1]/"),
        ("https://me@home:p w@example.com/", "https://me%40home:p%20w@example.com/"),
        ("me:secret@example.com/feed", "https://me:secret@example.com/feed"),
    ],
)
def test_a_url_has_one_spelling(typed, url):
    assert urls.spellings(typed, 8192)[0] == url


@pytest.mark.parametrize(
    "typed",
    ["", "feed", "not a url", "ftp://example.com/", "file:///etc/passwd", "javascript:alert(1)", "http://",
     "mailto:a@example.com", "http://a b/", "http://example.com:99999/", "http://[::1", "http://a..b/", "12",
     "http://example.com/\ud800", "http://example.com/" + "x" * 8192],
)  # fmt: skip
def test_what_is_no_url_is_refused(typed):
    with pytest.raises(InvalidInput):
        urls.spellings(typed, 8192)


@pytest.mark.parametrize(
    ("location", "kept"),
    [("/b", True), ("https://a.example/b", True), ("http://a.example:81/", False), ("//b.example/", False)],
)
def test_credentials_stay_with_their_origin(location, kept):
    assert urls.has_credentials(urls.follow("http://u:p@a.example/a", location)) == kept


def test_credentials_never_follow_a_downgrade():
    assert urls.follow("https://u:p@a.example/", "http://a.example/") == "http://a.example/"


def test_logs_lose_credentials_and_queries():
    assert (
        urls.redact("get https://u:p@w@a.example/f?token=1 failed") == "get https://***@a.example/f?… failed"
    )


def test_a_budget_covers_a_registrable_domain_or_an_address():
    names = ["a.b.example.co.uk", "me.github.io", "127.0.0.2", "::1", "localhost"]
    assert list(map(urls.budget_host, names)) == [
        "example.co.uk",
        "me.github.io",
        "127.0.0.2",
        "::1",
        "localhost",
    ]
