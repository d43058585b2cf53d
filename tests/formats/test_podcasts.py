import pytest

from crawler.model import Category, Funding, Person, Podcast, Show, Soundbite
from tests.formats.samples import only, read, rss

SITE = "https://site.example"
SHOW = """<podcast:guid>917393e3</podcast:guid><itunes:type>Serial</itunes:type>
    <itunes:author>Ann</itunes:author>
    <itunes:category text="Arts"><itunes:category text="Books"/></itunes:category>
    <itunes:category text="News"/>
    <podcast:funding url="/give">Give</podcast:funding><podcast:medium>podcast</podcast:medium>
    <podcast:person href="/ann" img="/ann.png">Ann</podcast:person><itunes:explicit>false</itunes:explicit>
    <itunes:block>Yes</itunes:block><itunes:complete>Yes</itunes:complete><podcast:locked>yes</podcast:locked>
    <itunes:new-feed-url>https://new.example/feed</itunes:new-feed-url>"""


@pytest.mark.parametrize(("apple", "index"), [("itunes", "podcast"), ("podcast", "itunes"), ("a", "b")])
@pytest.mark.parametrize("slip", ["", "<b>"])
def test_a_show_is_read_by_namespace(apple, index, slip):
    document = rss(head=SHOW + slip)
    for usual, mark in (("itunes", "@1"), ("podcast", "@2")):
        document = document.replace(f"{usual}:", f"{mark}:").replace(f"xmlns:{usual}", f"xmlns:{mark}")
    info = read(document.replace("@1", apple).replace("@2", index)).info
    assert info.podcast == Show(
        guid="917393e3",
        type="serial",
        author="Ann",
        categories=(Category("Arts", (Category("Books"),)), Category("News")),
        funding=(Funding(f"{SITE}/give", "Give"),),
        persons=(Person("Ann", "host", "cast", f"{SITE}/ann", f"{SITE}/ann.png"),),
        medium="podcast",
        explicit=False,
        block=True,
        complete=True,
        locked=True,
    )
    assert info.new_feed_url == "https://new.example/feed"


@pytest.mark.parametrize("head", ["", '<podcast:guid xmlns:podcast="urn:another">1</podcast:guid>'])
def test_a_feed_with_no_show_element_is_no_show(head):
    assert read(rss("<guid>1</guid><itunes:duration>5</itunes:duration>", head=head)).info.podcast is None


def test_a_block_of_one_platform_does_not_block_the_show():
    info = read(rss(head='<podcast:block id="google">yes</podcast:block>')).info
    assert (info.podcast.block, info.extensions[0].attributes) == (False, {"id": "google"})


def test_an_episode_has_its_type_people_and_soundbites():
    entry = only(
        rss("""<guid>1</guid><itunes:episodeType>Bonus</itunes:episodeType><itunes:block>yes</itunes:block>
        <itunes:episode>315</itunes:episode><podcast:episode>315.5</podcast:episode>
        <podcast:person role="Guest" group="writing">Bo</podcast:person>
        <podcast:soundbite startTime="73.5" duration="60">Why</podcast:soundbite><podcast:soundbite/>""")
    )
    assert entry.podcast == Podcast(
        episode=315.5,
        type="bonus",
        block=True,
        persons=(Person("Bo", "guest", "writing"),),
        soundbites=(Soundbite(73.5, 60, "Why"),),
    )
    assert entry.extensions == ()
