"""Nothing lost and nothing twice, from one fetch to the next."""

import json
import random

import pytest

from crawler.model import DAY
from tests.support.documents import item, rss

DATE = 1_700_000_000


def same_guid(n, **fields):
    return item(n, guid="same", **fields)


def one_link(n, **fields):
    return item(n, guid=None, link="https://example.com/", date=DATE, **fields)


def json_feed(entry_id):
    return json.dumps(
        {"version": "https://jsonfeed.org/version/1.1", "items": [{"id": entry_id, "content_text": "a"}]}
    )


NEW, SAME, EDIT = (1, 0), (0, 0), (0, 1)
HISTORIES = {
    "one guid for all": (
        [[same_guid(2), same_guid(1)], [same_guid(3), same_guid(2)], [same_guid(4)]],
        [(2, 0), NEW, NEW],
    ),
    "one guid, found out later": (
        [[same_guid(1)], [same_guid(2), same_guid(1)], [same_guid(2, title="b")]],
        [NEW, NEW, EDIT],
    ),
    "one guid, and one post at a time": (
        [[same_guid(n) for n in posts] for posts in ([1], [2], [2, 1], [3], [1, 3, 2])],
        [NEW, NEW, SAME, NEW, SAME],
    ),
    "blank guids": ([[item(1, guid=" "), item(2, guid="")], [item(1, guid=" ", title="b")]], [(2, 0), EDIT]),
    "title and date only": (
        [
            [item(title="a", date=DATE)],
            [item(title="a", date=DATE, description="b")],
            [item(title="a", date=DATE + 9)],
        ],
        [NEW, EDIT, NEW],
    ),
    "text only": (
        [[item(description="a")], [item(description="b")], [item(description="a")]],
        [NEW, NEW, SAME],
    ),
    "one link and date for all": (
        [[one_link(1), one_link(2)], [one_link(3), one_link(2, description="b"), one_link(1)], [one_link(4)]],
        [(2, 0), (1, 1), NEW],
    ),
    "a fixed link, edited": (
        [[item(1, guid=None, title=t, description=t)] for t in "abc"],
        [NEW, EDIT, EDIT],
    ),
    "fresh guids": (
        [[item(n, guid=f"{b}{n}", date=DATE) for n in (1, 2)] for b in "abc"],
        [(2, 0), SAME, SAME],
    ),
    "fresh guids, and a post listed twice": (
        [[item(1, guid=guid, date=DATE) for guid in guids] for guids in ("ab", "cd", "e", "f")],
        [(2, 0), SAME, SAME, SAME],
    ),
    "no guids or links of their own, and the build's date": (
        [
            [
                item(n, guid=None, link=link, date=DATE + build)
                for n in range(first + build, first + build + 3)
            ]
            for first, link in ((0, None), (10, "https://e.com/"))
            for build in (1, 2, 3)
        ],
        [(3, 0), NEW, NEW] * 2,
    ),
    "the same news every day, without guids": (
        [
            [item(title=title, date=DATE + day * DAY) for day in days for title in "ab"]
            for days in ([2, 1], [3, 2], [4, 3])
        ],
        [(4, 0), (2, 0), (2, 0)],
    ),
    "the same news again, at its own hours": (
        [[item(title=f"At {n}", date=DATE + day * DAY + n * 3600) for n in (6, 18)] for day in (1, 2)],
        [(2, 0), (2, 0)],
    ),
    "the same news again, alone": ([[item(title="a", date=DATE + n)] for n in (1, 2)], [NEW, NEW]),
    "fresh guids, no dates": ([[item(1, guid=build)] for build in "ab"], [NEW, SAME]),
    "a new guid and a new date": (
        [[item(1, guid="a", date=DATE)], [item(1, guid="b", date=DATE + 9)]],
        [NEW, NEW],
    ),
    "guids that are positions": (
        [
            [item(2, guid="0"), item(1, guid="1")],
            [item(3, guid="0"), item(2, guid="1")],
            [item(4, guid="0"), item(3, guid="1")],
        ],
        [(2, 0), NEW, NEW],
    ),
    "twins but for their guids": ([[item(1, guid="a")], [item(1, guid="b"), item(1, guid="a")]], [NEW, NEW]),
    "two versions listed together": (
        [[item(1, date=DATE, description=text) for text in texts] for texts in ("a", "ba", "c", "d")],
        [NEW, SAME, EDIT, EDIT],
    ),
    "an item listed twice": ([[1, 1], [item(1, extra=" "), 1]], [NEW, SAME]),
    "a guid that flips its scheme": (
        [[item(guid=f"{s}://e.com/1", title=s)] for s in ("http", "https")],
        [NEW, EDIT],
    ),
    "tracking parameters": (
        [
            [item(link=f"https://e.com/?p=1{end}", title="a")]
            for end in ("", "&utm_source=x", "&fbclid=2#utm_x=1")
        ],
        [NEW, SAME, SAME],
    ),
    "other parameters": (
        [[item(link=f"https://e.com/{end}")] for end in ("?p=1", "?p=2", "?p=2#b")],
        [NEW] * 3,
    ),
    "an entry that comes back": ([[1], [2], [1]], [NEW, NEW, SAME]),
    "an edit undone": ([[1], [item(1, title="b")], [1]], [NEW, EDIT, EDIT]),
    "counts and build dates": (
        [
            rss(item(1, extra=f"<views>{n}</views>"), head=f"<lastBuildDate>{n}</lastBuildDate>")
            for n in (1, 2)
        ],
        [NEW, SAME],
    ),
    "dates stamped at each build": ([[item(1, date=DATE + n)] for n in (1, 2)], [NEW, SAME]),
    "dates that decide nothing": ([[item(1, date="2099-01-01")], [item(2, date="0001-01-01")]], [NEW, NEW]),
    "a JSON id that becomes a string": ([json_feed(7), json_feed("7")], [NEW, SAME]),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_history(publish, name):
    documents, expected = HISTORIES[name]
    assert publish(*documents) == expected


def test_the_link_is_stored_as_published(crawler, publish):
    publish([item(1, link="https://e.com/?utm_source=x")])
    assert crawler.entries()[0]["url"] == "https://e.com/?utm_source=x"


def test_a_restless_entry_is_kept_current_and_announced_once_a_day(crawler, publish, clock):
    counts = publish(*([item(1, title=f"Take {n}")] for n in range(12)))
    assert counts == [NEW] + [EDIT] * 5 + [SAME] * 6
    assert crawler.titles() == ["Take 11"]
    crawler.run_jobs()
    assert len(crawler.events("entry.updated")) == 5
    clock(DAY + 1)
    crawler.run_jobs()
    assert [event["changed"] for event in crawler.events("entry.updated")] == [["title"]] * 6


def test_a_document_that_shares_nothing_with_the_last_is_a_gap(crawler, publish):
    publish(range(10), range(9, 19), range(19, 28))
    assert crawler.events("feed.gap") == []
    publish(range(30, 40))
    assert len(crawler.events("feed.gap")) == 1


def test_a_gap_gives_the_dates_between_which_posts_may_be_missing(crawler, publish):
    publish(*([item(n, date=DATE + n * DAY) for n in range(first, first + 10)] for first in (0, 12)))
    [gap] = crawler.events("feed.gap")
    assert (gap["missing_from"][:10], gap["missing_until"][:10]) == ("2023-11-23", "2023-11-26")


def test_an_error_message_between_two_documents_makes_no_gap(crawler, publish):
    publish(range(11), [item(title="Error 500")], range(1, 12))
    assert crawler.events("feed.gap") == []


def test_an_unreadable_entry_is_reported_and_costs_no_neighbour(crawler, publish):
    bad = item(2, extra="<a>" * 100_000 + "</a>" * 100_000)
    assert publish([3, bad, 1], [4, 3, bad, 1]) == [(2, 0), NEW]
    assert crawler.feed()["warning"].startswith("1 entry could not be read")


def test_awkward_values_are_stored(each_crawler, origin):
    long = "https://e.com/" + random.Random(1).randbytes(2500).hex()
    image = f'<img src="data:image/png;base64,{"A" * 2_000_000}">'
    document = rss(
        item(1, guid=long, link=long), item(2, description=image), item(3, title="a\0b\x08 {\"\\',}NULL")
    )
    origin.serve("/feed", document)
    each_crawler.add(origin.url("/feed"))
    each_crawler.poll()
    assert each_crawler.titles() == ["Post 1", "Post 2", "ab {\"\\',}NULL"]
    assert each_crawler.entries()[0]["url"] == long


HABITS = {
    "stable": lambda n, build: {},
    "none": lambda n, build: {"guid": None},
    "same": lambda n, build: {"guid": "same"},
    "fresh": lambda n, build: {"guid": f"{build}-{n}"},
    "flipping": lambda n, build: {"guid": f"http{'s' * (build % 2)}://e.com/{n}?utm_campaign={build}"},
    "no link": lambda n, build: {"guid": None, "link": None},
    "one link": lambda n, build: {"guid": None, "link": "https://e.com/"},
    "changing": lambda n, build: {"guid": [None, f"a{n}", f"b{n}"][build // 4 % 3]},
}


def test_in_generated_histories_each_post_is_created_exactly_once(each_crawler, origin):
    """Many feeds at once, so that the bulk paths are what is tested."""
    rng = random.Random(2027)
    feeds = [
        {"habit": habit, "texts": [0, 0], "window": rng.randint(2, 8), "shown": {}}
        for habit in list(HABITS) * 6
    ]
    for number, feed in enumerate(feeds):
        feed["id"] = each_crawler.add(origin.url(f"/{number}"))
    for build in range(12):
        for number, feed in enumerate(feeds):
            texts = feed["texts"]
            texts += [0] * rng.choice([0, 0, 1, 2, 9])
            texts[rng.randrange(len(texts))] += rng.random() < 0.5
            listed = list(range(len(texts)))[-feed["window"] - rng.choice([0, 0, 3]) :]
            rng.shuffle(listed)
            fields = [
                {"date": DATE + n, "description": f"{n}.{texts[n]}"} | HABITS[feed["habit"]](n, build)
                for n in listed
            ]
            if rng.random() < 0.2:
                origin.serve(
                    f"/{number}", rng.choice(["", "<html>Sorry</html>"]), status=rng.choice([200, 500])
                )
            else:
                origin.serve(
                    f"/{number}", rss(*(item(n, **own) for n, own in zip(listed, fields, strict=True)))
                )
                feed["shown"] |= {f"Post {n}": f"{n}.{texts[n]}" for n in listed}
        each_crawler.check()

    created = each_crawler.events("entry.created")
    for feed in feeds:
        mine = [event["entry"] for event in created if event["feed_id"] == feed["id"]]
        assert sorted((entry["title"], entry["content_html"]) for entry in mine) == sorted(
            feed["shown"].items()
        ), feed["habit"]
