"""What a podcast app reads: a show's and an episode's fields, in the shapes that the API documents."""

from pydantic import TypeAdapter

from crawler.store import shapes
from tests.formats.samples import rss
from tests.formats.test_podcasts import SHOW

EPISODE = """<guid>1</guid><podcast:episode>315.5</podcast:episode><podcast:person>Bo</podcast:person>
    <media:content url="https://a.example/1.mp4" fileSize="7"/>
    <podcast:location geo="geo:1,2">Here</podcast:location>"""


def test_show_fields_media_and_extensions_are_stored_and_shown(each_crawler, origin):
    head = SHOW.partition("<itunes:new-feed-url>")[0] + "<copyright>Ann</copyright>"
    origin.serve("/feed", rss(EPISODE, head=head))
    each_crawler.add(origin.url("/feed"))
    each_crawler.poll()
    feed, [event] = each_crawler.feed(), each_crawler.events()
    TypeAdapter(shapes.Feed).validate_python(feed)
    entry = TypeAdapter(shapes.Entry).validate_python(event["entry"])
    assert feed["podcast"]["categories"][0] == {
        "name": "Arts",
        "subcategories": [{"name": "Books", "subcategories": []}],
    }
    assert feed["extensions"] == [
        {"namespace": None, "name": "copyright", "text": "Ann", "attributes": {}, "children": []}
    ]
    assert (entry["podcast"].episode, entry["podcast"].persons[0].name, entry["media"][0].size) == (
        315.5,
        "Bo",
        7,
    )
    assert entry["extensions"][0].attributes == {"geo": "geo:1,2"}

    origin.serve("/feed", rss(EPISODE))
    each_crawler.check()
    assert (each_crawler.feed()["podcast"], each_crawler.feed()["extensions"]) == (None, [])


def test_a_private_feeds_address_enters_no_stored_entry(crawler, origin):
    markup = '<![CDATA[<a href="#x">a</a><a href="">b</a><a href="c">c</a>]]>'
    origin.serve("/SECRET/feed", rss(f"<guid>1</guid><link>#1</link><description>{markup}</description>"))
    crawler.add(origin.url("/SECRET/feed?token=SECRET"), private=True)
    crawler.poll()
    [entry] = crawler.entries()
    assert origin.url("/c") in entry["content_html"] and "SECRET" not in repr(entry)
