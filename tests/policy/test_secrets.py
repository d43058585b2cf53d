"""Which addresses hold a secret."""

import pytest

from crawler.policy.secrets import Secret, surely_has_secret

HEX = "3f2a" * 10


@pytest.mark.parametrize(
    "query",
    [
        *("token=a", "auth=a", "key=a", "x=1;Access-Token=a", "authToken=a", "api_key=a", "passkey=a"),
        *("torrent_pass=a", "X-Amz-Signature=a", "%74oken=a", f"feed={HEX}&user=ann", f"member_key={HEX}"),
        *("user=ann&pw=a", "passphrase=a", "hmac=a"),
        "url=https%3A%2F%2Fa.example%2Ffeed%3Ftoken%3Da",
    ],
)
def test_a_sure_secret(query):
    assert surely_has_secret(f"https://site.example/feed?{query}")


@pytest.mark.parametrize(
    "query",
    [
        *("channel_id=UCx1y2z3a4b5c6d7e8f9g0hi", "playlist_id=PL1a2b3c4d5e6f7g8h", f"id={HEX}", "feed=rss2"),
        *("author=ann", "keyword=a", "q=token", "sort_key=date", "spaceKey=DOCS", "monkey=1", "design=a"),
        *("token=", "auth=0", "pageToken=CAoQAA"),
    ],
)
def test_no_sure_secret(query):
    assert not surely_has_secret(f"https://site.example/feed?{query}")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://a.example/u/s3cret/feeds/1.mp3", "https://a.example/…"),
        ("https://a.example/u/1.mp3", "https://a.example/…"),
        ("https://count.example/a.example/u/1.mp3", "https://count.example/…"),
        ("https://cdn.example/1.mp3?x=1&amp;k=hunter2", "https://cdn.example/…"),
        ("https://cdn.example/1.mp3?x=1&amp;token=another", "https://cdn.example/…"),
        ("https://t.example/?to=https%3A%2F%2Fb.example%2Fs3cret", "https://t.example/…"),
        ('<img srcset="https://a.example/u/a.png 2x">', '<img srcset="https://a.example/… 2x">'),
        ("Episode 1 for hunter2", "Episode 1 for …"),
        ("https://a.example/posts/1?format=rss", None),
        ("https://cdn.example/feeds/1.mp3", None),
    ],
)
def test_an_entrys_address_is_cut_if_it_may_hold_the_feeds_secret(text, shown):
    secret = Secret(["https://a.example/u/s3cret/feeds/rss.xml?format=rss&token=hunter2"])
    assert secret.cut_from(text) == (shown or text)


@pytest.mark.parametrize("written", ["Zk3+aB7/x=", "Zk3%2BaB7%2Fx%3D"])
@pytest.mark.parametrize("quoted", ["Zk3+aB7/x=", "Zk3%2BaB7%2Fx%3D", "Zk3%252BaB7%252Fx%253D"])
def test_a_token_is_found_however_it_is_escaped(written, quoted):
    secret = Secret([f"https://a.example/feed?token={written}"])
    assert (
        secret.cut_from(f"Key {quoted} opens https://cdn.example/{quoted}")
        == "Key … opens https://cdn.example/…"
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Paste a.example/qwjzkx into your app", "Paste … into your app"),
        ('<a href="itpc://a.example/qwjzkx">', '<a href="…">'),
        ("https://app.example/add?url=https%3A%2F%2Fa.example%2Fqwjzkx", "https://app.example/…"),
        ("https://a.example/qwjzkx-1.mp3", None),
    ],
)
def test_the_feeds_own_address_is_cut_in_any_form(text, shown):
    assert Secret(["https://a.example/qwjzkx"]).cut_from(text) == (shown or text)
