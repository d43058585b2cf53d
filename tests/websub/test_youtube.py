"""A channel's feed and Google's hub, both played by servers on loopback under their real names."""

import ssl

import trustme

from crawler.fetch import sockets
from tests.websub.hubs import Hub

CHANNEL = "UCabcdefghijklmnopqrstuv"
PATH = f"/feeds/videos.xml?channel_id={CHANNEL}"
TOPIC = f"https://www.youtube.com/xml/feeds/videos.xml?channel_id={CHANNEL}"
NAMESPACES = (
    'xmlns="http://www.w3.org/2005/Atom" xmlns:yt="http://www.youtube.com/xml/schemas/2015"'
    ' xmlns:media="http://search.yahoo.com/mrss/"'
)


def video(number, extra=""):
    return (
        f"<entry><id>yt:video:v{number}</id><title>Video {number}</title>"
        f'<link rel="alternate" href="https://www.youtube.com/watch?v=v{number}"/>'
        f"<published>2020-01-0{number}T00:00:00+00:00</published>{extra}</entry>"
    )


def channel_feed(*numbers):
    """Like the real one, it names no hub, and its self link is not the topic."""
    media = "<media:group><media:description>About it.</media:description></media:group>"
    return (
        f'<feed {NAMESPACES}><link rel="self" href="http://www.youtube.com{PATH}"/>'
        f"<id>yt:channel:{CHANNEL}</id><title>A channel</title>"
        f"{''.join(video(number, media) for number in numbers)}</feed>"
    )


def test_a_channel_is_subscribed_at_googles_hub_and_polled_when_pushed(
    new_site, new_origin, tmp_path, monkeypatch
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    names = ["www.youtube.com", "pubsubhubbub.appspot.com"]
    authority.issue_cert(*names).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site, google = new_site(ca_bundle=tmp_path / "ca.pem"), new_origin(tls=tls)
    site.crawler.resolve(dict.fromkeys(names, google.host))
    connect = sockets.connect
    monkeypatch.setattr(
        sockets,
        "connect",
        lambda name, addresses, port, source: connect(name, addresses, google.port, source),
    )
    hub = Hub(google)
    google.route("/", hub.handle)

    google.serve(PATH, channel_feed(1))
    site.crawler.add("https://www.youtube.com" + PATH)
    site.crawler.poll()
    site.review()
    assert (list(hub.subscriptions), site.crawler.feed()["push"]) == ([TOPIC], True)

    google.serve(PATH, channel_feed(2, 1))
    hub.push(f"<feed {NAMESPACES}><title>YouTube video feed</title>{video(2)}</feed>")
    assert site.crawler.titles() == ["Video 1"]
    site.crawler.poll()
    assert site.crawler.titles() == ["Video 1", "Video 2"]
    assert (site.crawler.feed()["title"], site.crawler.feed()["push"]) == ("A channel", True)
    assert [request.path for request in google.requests] == [PATH, "/", PATH]
