"""The contract with feedparser's private parts. Run this first when raising the cap on its version."""

import feedparser
import pytest
from feedparser.api import LooseFeedParser, StrictFeedParser

from crawler.formats.xml import feedparser_adapter as adapter
from tests.formats.samples import atom, read, rss


@pytest.mark.parametrize(
    ("ours", "theirs", "added"),
    [
        (
            adapter.Handlers,
            StrictFeedParser,
            {"declare", "start", "end", "findings"},
        ),
        (adapter._Soup, LooseFeedParser, set()),
    ],
)
def test_each_override_still_overrides_something(ours, theirs, added):
    methods = {name for name, value in vars(ours).items() if callable(value)}
    assert {name for name in methods if not hasattr(theirs, name)} == added


def test_feedparser_has_a_handler_for_each_element_that_is_left_to_it():
    for name in adapter.HANDLED:
        handlers = (f"_{at}_{name}".replace(":", "_") for at in ("start", "end"))
        assert any(hasattr(StrictFeedParser, handler) for handler in handlers), name


@pytest.mark.parametrize(
    "document",
    [
        rss(
            "<guid>1</guid><dc:creator>Ann</dc:creator><category>a</category>"
            "<itunes:keywords>b, c</itunes:keywords>",
            head="<language>de</language><image><url>https://a.example/i.png</url></image>",
        ),
        atom(
            '<id>1</id><author><name>Ann</name></author><category term="a"/>',
            head="<image><url>https://a.example/i.png</url></image>",
            root='xml:lang="de"',
        ),
    ],
    ids=["rss", "atom"],
)
def test_the_handlers_find_what_feedparsers_public_interface_finds(document):
    theirs, ours = feedparser.parse(document.encode()), read(document)
    [entry] = ours.entries.values()
    assert (ours.info.format, ours.info.language) == (theirs.version, theirs.feed.language)
    assert ours.info.image == theirs.feed.image.href
    assert [author.name for author in entry.authors] == [author.name for author in theirs.entries[0].authors]
    assert list(entry.categories) == [tag.term for tag in theirs.entries[0].tags]


def test_soup_is_reported_tag_by_tag():
    events = []

    class Listener:
        def start_tag(self, tag, attrs):
            events.append((tag, attrs))

        end_tag = text = staticmethod(events.append)

    adapter.parse_soup('<x:Item a="1&amp;2">b&lt;&#65;<c d="e"/></x:Item>', Listener())
    assert events == [("x:Item", {"a": "1&2"}), "b", "<", "A", ("c", {"d": "e"}), "c", "x:item"]


def test_a_name_that_was_encoded_twice_is_mended():
    [entry] = read(rss("<guid>1</guid><author>JosÃ©</author><category>VidÃ©o</category>")).entries.values()
    assert (entry.authors[0].name, entry.categories) == ("José", ("Vidéo",))
