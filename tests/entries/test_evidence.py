"""Posts whose guid and link both change, and posts that only look alike."""

import pytest

from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY, HOUR
from tests.support.documents import item, rss

DATE = 1_700_000_000
MIDNIGHT = DATE - DATE % DAY
NEW, SAME, EDIT = (1, 0), (0, 0), (0, 1)
LONG = (
    "The weir below the mill was mended over the summer, and the river now runs a foot higher along the"
    " meadow, where the herons have come back to fish in the early morning."
)


def post(n, address, **fields):
    """A dated post whose guid is its link."""
    return item(n, **{"guid": address, "link": address, "date": DATE + n * DAY} | fields)


def on_site(site, n, **fields):
    text = f'<p>Post {n} is at <a href="https://{site}/{n}">{site}</a>.</p>'
    return post(n, f"https://{site}/{n}/", description=text, **fields)


def audio(url, length=0):
    return f'<enclosure url="{url}" type="audio/mpeg" length="{length}"/>'


def episode(n, host, length=0, **fields):
    return post(
        n, f"https://{host}/e/{host}-{n}", extra=audio(f"https://{host}/{host}{n}.mp3", length), **fields
    )


def in_session(session, **fields):
    address = f"https://forum.example/viewtopic.php?t=1&sid={session * 32}"
    return post(1, address, description=f'<a href="{address}#p1">Read on</a>', **fields)


def story(section, **fields):
    return item(1, guid=f"https://news.example/a#{section}", date=DATE, **fields)


def status(hour, title, text):
    return item(link="https://status.example/", date=DATE + hour * HOUR, title=title, description=text)


def job(town):
    return post(1, f"https://jobs.example/{town}", description=LONG)


def titled(title):
    return post(1, f"https://blog.example/{title.replace(' ', '-')}", title=title, description=LONG)


def bulletin(hour):
    file = audio(f"https://radio.example/{hour}.mp3", 500_000)
    return item(1, guid=hour, date=MIDNIGHT + hour * HOUR, description=LONG, extra=file)


def retimed(guid, date):
    return item(1, guid=guid, date=date, description="The weir was mended on Tuesday.")


ONE_POST = {
    "a new name": ([[on_site(site, 1)] for site in ("old.example", "new.example")], [NEW, EDIT]),
    "a new name, and no dates": (
        [[on_site(site, 1, date=None)] for site in ("old.example", "new.example")],
        [NEW, EDIT],
    ),
    "a new name, and posts that had scrolled out": (
        [
            [on_site("old.example", 1)],
            [on_site("old.example", 2)],
            [on_site("new.example", n) for n in (2, 1)],
        ],
        [NEW, NEW, (0, 2)],
    ),
    "a new name after an empty document": (
        [[on_site("old.example", 1, date=None)], [], [on_site("new.example", 1, date=None)]],
        [NEW, SAME, EDIT],
    ),
    "a slash is dropped": ([[post(1, f"https://blog.example/a{end}")] for end in ("/", "")], [NEW, SAME]),
    "new paths, beside a new post": (
        [
            [post(1, "https://blog.example/2026/a.html", guid="https://blog.example/?p=2")],
            [post(2, "https://blog.example/blog/b/"), post(1, "https://blog.example/blog/a/")],
        ],
        [NEW, (1, 1)],
    ),
    "a podcast changes host": ([[episode(n, host) for n in (2, 1)] for host in "ab"], [(2, 0), (0, 2)]),
    "the new host adds to every text": (
        [[episode(n, host, description=f"On {host}.") for n in (2, 1)] for host in "ab"],
        [(2, 0), (0, 2)],
    ),
    "the new host keeps only the file": (
        [[episode(1, host, 123_456, description=f"On {host}.")] for host in "ab"],
        [NEW, EDIT],
    ),
    "the new site stamps new dates": (
        [
            [on_site(site, n, date=date) for n in (2, 1)]
            for site, date in (("a.example", DATE), ("b.example", DATE + 9))
        ],
        [(2, 0), (0, 2)],
    ),
    "a session id": ([[in_session(session)] for session in "789"], [NEW, SAME, SAME]),
    "a session id, and no date": ([[in_session(session, date=None)] for session in "789"], [NEW, SAME, SAME]),
    "an aggregator's token": (
        [
            [
                post(
                    1,
                    f"https://news.example/r/{token}",
                    description=f'<a href="https://news.example/r/{token}">A</a>',
                )
            ]
            for token in "ab"
        ],
        [NEW, EDIT],
    ),
    "listed in two sections": (
        [[story(0), story(3)], [story(1), story(4)], [story(n, description="b") for n in (1, 4)], [story(4)]],
        [NEW, SAME, EDIT, EDIT],
    ),
    "listed in a second section later": ([[story(0)], [story(3), story(0)], [story(3)]], [NEW, SAME, SAME]),
    "the time is dropped": ([[retimed("a", DATE)], [retimed("b", MIDNIGHT)]], [NEW, SAME]),
    "the time is dropped, in the publisher's zone": (
        [
            [retimed("a", "Tue, 14 Nov 2023 09:30:00 +0900")],
            [retimed("b", "Tue, 14 Nov 2023 00:00:00 +0900")],
        ],
        [NEW, SAME],
    ),
    "a typo in the title and the slug": ([[titled("Teh weir")], [titled("The weir")]], [NEW, EDIT]),
    "no guid, and a new title and text": (
        [[status(0, "Down", "It broke.")], [status(0, "Up", "Mended.")]],
        [NEW, EDIT],
    ),
    "a developing story": (
        [[item(n, guid="a", date=DATE + n, description=f"{LONG} Update {n}.")] for n in (1, 2)],
        [NEW, EDIT],
    ),
    "a new name, and a text that names the old": (
        [[post(1, f"https://{site}.example/1", description="Also on a.example")] for site in "ab"],
        [NEW, EDIT],
    ),
    "a new name, which the titles and paths bear": (
        [
            [
                post(n, f"https://{name}.example/{name}{n}", title=f"{name} {n}", description=LONG)
                for n in (2, 1)
            ]
            for name in ("weir", "sluice")
        ],
        [(2, 0), (0, 2)],
    ),
    "a new site in another time zone": (
        [
            [post(n, f"https://{site}.example/{site}{n}", date=DATE + n * DAY + ahead) for n in (2, 1)]
            for site, ahead in (("a", 0), ("b", HOUR))
        ],
        [(2, 0), (0, 2)],
    ),
    "new paths, and no dates": (
        [
            [post(n, f"https://a.example/{path}{n}", date=None, description=LONG[:40]) for n in range(3)]
            for path in "xy"
        ],
        [(3, 0), (0, 3)],
    ),
    "the new host adds a footer": (
        [
            [episode(1, f"{host}.example", description=LONG + end)]
            for host, end in (("a", ""), ("b", " On B."))
        ],
        [NEW, EDIT],
    ),
    "a session id, and an edit": ([[in_session("7")], [in_session("8", title="Solved")]], [NEW, EDIT]),
    "a session id after a semicolon": (
        [[post(1, f"https://forum.example/?topic=1;PHPSESSID={session}")] for session in "78"],
        [NEW, SAME],
    ),
    "two servers, one a post behind": (
        [[on_site("a.example", n) for n in posts] for posts in ([2, 1], [3, 2], [2, 1], [3, 2])],
        [(2, 0), NEW, SAME, SAME],
    ),
}

SEVERAL_POSTS = {
    "guids that differ by more than a fragment": (
        [[item(1, guid=f"https://news.example/{name}#0", date=DATE) for name in "ab"]],
        [(2, 0)],
    ),
    "another time of that day": ([[retimed("a", DATE)], [retimed("b", DATE - HOUR)]], [NEW, NEW]),
    "midnight of another day": ([[retimed("a", DATE)], [retimed("b", MIDNIGHT + DAY)]], [NEW, NEW]),
    "a status page": (
        [
            [status(0, "Status", "The database is down.")],
            [status(1, "Status", "Everything works again.")],
            [status(2, "Status", "Mail is slow today.")],
            [status(2, "Mail", "Messages arrive late.")],
        ],
        [NEW, NEW, NEW, EDIT],
    ),
    "a guid given to another post": ([[item(n, guid="a", date=DATE + n)] for n in (1, 2, 3)], [NEW] * 3),
    "one job in two towns": (
        [[job("leeds")], [job("york"), job("leeds")], [job("hull"), job("york")]],
        [NEW] * 3,
    ),
    "jobs that differ in a word": (
        [[titled(f"Senior engineer in {town}")] for town in ("Leeds", "York")],
        [NEW] * 2,
    ),
    "parts with one text": ([[titled(f"The weir, part {part}")] for part in "12AB"], [NEW] * 4),
    "a comic": ([[item(n, title="New comic", description="New comic")] for n in (1, 2)], [NEW, NEW]),
    "pictures of one day": (
        [
            [post(n, f"https://a.example/{n}", date=DATE, title=None, description=f'<img src="/{n}.jpg">')]
            for n in (1, 2)
        ],
        [NEW, NEW],
    ),
    "a planet": (
        [
            [post(1, f"https://{name}.example/weekly", title="Weekly notes", description=f"{LONG} {name}")]
            for name in ("ann", "bob")
        ],
        [NEW, NEW],
    ),
    "an hourly bulletin": ([[bulletin(hour)] for hour in (23, 24, 25)], [NEW] * 3),
    "a bulletin that is new amid a move": (
        [
            [on_site(site, n) for n in (1, 2)]
            + [
                bulletin(hour).replace("example.com", site).replace("<guid>", f"<guid>{site}")
                for hour in hours
            ]
            for site, hours in (("a.example", (2, 1)), ("b.example", (3, 2)))
        ],
        [(4, 0), (1, 3)],
    ),
    "pictures with one caption, and dates without a time": (
        [
            [post(1, f"https://a.example/{n}", date=MIDNIGHT, description=f'{LONG} <img src="/{n}.jpg">')]
            for n in (1, 2)
        ],
        [NEW, NEW],
    ),
    "a status page that words each notice alike": (
        [
            [status(n, "Status", f"The database in London is {state}.")]
            for n, state in enumerate(("down", "up"))
        ],
        [NEW, NEW],
    ),
    "an hourly bulletin with no guid": (
        [[bulletin(hour).replace(f"<guid>{hour}</guid>", "")] for hour in (1, 2, 3)],
        [NEW] * 3,
    ),
    "a guid and link given to another episode": (
        [
            [item(n, guid="a", link="https://a.example/", date=DATE + n, extra=audio(f"/{n}.mp3"))]
            for n in (1, 2)
        ],
        [NEW] * 2,
    ),
    "a guid given to another post with the same footer": (
        [
            [item(n, guid="a", date=DATE + n, description=f"{text} {LONG}")]
            for n, text in enumerate((LONG[::-1][:90], LONG[::-1][90:]))
        ],
        [NEW] * 2,
    ),
    "a status page whose guid is its link": (
        [[post(n, "https://status.example/")] for n in (1, 2)],
        [NEW] * 2,
    ),
    "three comics": (
        [[item(f"{name}{n}", title=name, description="New comic") for name in "abc"] for n in (1, 2)],
        [(3, 0)] * 2,
    ),
    "two members of a planet with the same two titles": (
        [
            [post(n, f"https://{name}.example/{n}", description=text) for n in (2, 1)]
            for name, text in (("ann", LONG[:80]), ("bob", LONG[80:]))
        ],
        [(2, 0)] * 2,
    ),
    "one link, and several posts a day": (
        [[status(0, f"Note {n}", f"Text {n}") for n in posts] for posts in ([2, 1], [3, 2], [4, 3])],
        [(2, 0), NEW, NEW],
    ),
}


@pytest.mark.parametrize("name", ONE_POST)
def test_a_post_is_recognised(publish, name):
    documents, expected = ONE_POST[name]
    assert publish(*documents) == expected


@pytest.mark.parametrize("name", SEVERAL_POSTS)
def test_no_post_is_swallowed(publish, name):
    documents, expected = SEVERAL_POSTS[name]
    assert publish(*documents) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Its raining", "It's raining", EDIT),
        ("Anouncing our libary for parsng", "Announcing our library for parsing", EDIT),
        ("The the weir", "The weir", EDIT),
        ("Plans for 2062", "Plans for 2026", EDIT),
        ("堰を修里しました", "堰を修理しました", EDIT),
        ("Engineer, North", "Engineer, South", NEW),
        ("Part II", "Part III", NEW),
        ("Part one", "Part two", NEW),
    ],
)
def test_a_mended_title_is_told_from_a_similar_one(publish, old, new, expected):
    assert publish([titled(old)], [titled(new)]) == [NEW, expected]


def test_a_move_keeps_ids_stores_the_new_links_and_is_no_gap(crawler, publish):
    publish([on_site("old.example", n) for n in range(12)])
    ids = [entry["id"] for entry in crawler.entries()]
    publish([on_site("new.example", n) for n in range(13)])
    assert [entry["id"] for entry in crawler.entries()][1:] == ids
    assert all(entry["url"].startswith("https://new.example/") for entry in crawler.entries())
    assert not crawler.events("feed.gap")


def test_what_retention_removed_does_not_return_with_a_move(new_crawler, database_url, origin, clock):
    crawler = new_crawler(database_url=database_url, entry_retention_days=1)
    origin.serve("/feed", rss(on_site("old.example", 1), on_site("old.example", 2, date=None)))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    clock(2 * DAY)
    assert keep_house(crawler.services)["entries_expired"] == 2
    origin.serve(
        "/feed", rss(*(on_site("new.example", n) for n in (3, 1)), on_site("new.example", 2, date=None))
    )
    crawler.check()
    assert crawler.titles() == ["Post 3"]
