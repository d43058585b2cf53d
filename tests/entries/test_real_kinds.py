"""Kinds of change that real feeds' histories show, each in a feed of one post and among other posts."""

import pytest

from crawler.model import DAY, HOUR
from tests.support.documents import item

DATE = 1_700_000_000
LONG = (
    "The weir below the mill was mended over the summer, and the river now runs a foot higher along the"
    " meadow, where the herons have come back to fish in the early morning."
)
OTHER = "Prices fell again on Monday as traders ran out of places to keep what they had bought."
OLDER_POSTS = [
    item(
        guid=f"urn:older:{n}",
        link=f"https://a.example/{slug}",
        title=slug,
        description=text,
        date=DATE - n * DAY,
    )
    for n, slug, text in [(3, "ferry", "The ferry is late."), (5, "eels", "Eels are back in the cut.")]
]


def post(path, title, text=LONG, hours=0, **fields):
    link = None if path is None else f"https://a.example/{path}"
    return item(link=link, title=title, description=text, **{"date": DATE + hours * HOUR} | fields)


def permalink(path, *arguments, **fields):
    return post(path, *arguments, guid=f"https://a.example/{path}", **fields)


ONE_POST = {
    "no guid, a new title, and then new dates": [
        post("story/7", "Storm nears", "It is off the coast."),
        *(post("story/7", "Storm hits", "Roofs are torn from houses.", hours) for hours in (1, 2, 3, 4)),
    ],
    "many dates, then a new guid, then an edit": [
        *(post("a", "The weir", hours=hours, guid="one") for hours in range(22)),
        post("a", "The weir", hours=21, guid="two"),
        post("a", "The weir is mended", OTHER, hours=22, guid="two"),
    ],
    "a developing story under one guid": [
        post("415/plane-down", "Plane down", "A small plane came down near the airfield.", guid="415"),
        post("415/pilot-dies", "Pilot dies in crash", "Police have named the man who died.", 4, guid="415"),
    ],
    "a new slug and one word": [
        permalink("weir", "The weir"),
        permalink("mill-race", "The weir", LONG.replace("foot", "yard")),
    ],
    "a new slug and a second": [permalink("weir", "The weir"), permalink("race", "The weir", date=DATE + 1)],
    "a new slug and title": [permalink("weir", "The weir"), permalink("herons", "Herons are back")],
    "a new slug, a word and a second": [
        permalink("weir", "The weir is mended"),
        permalink("race", "The weir is mended", LONG.replace("foot", "yard"), date=DATE + 1),
    ],
    "a guid that holds the date": [
        post(
            "fires", "Oregon Road", f"{LONG} Size: {day} ha", 24 * day, guid=f"tag:a.example,2023-11-1{day}:7"
        )
        for day in (4, 5, 6)
    ],
    "a guid that holds the date, and no number": [
        post("weir", "The weir", f"{LONG} Day {day}.", 24 * day, guid=f"weir-2023-11-1{day}")
        for day in (4, 5)
    ],
    "no guid or link, and a corrected date": [
        post(None, "Ferry times", "It leaves at six on Sundays.", hours) for hours in (0, -5, 9000)
    ],
    "the home page, and a comma": [
        post("", title, None, date=None)
        for title in ("He was not afraid nor are we", "He was not afraid, nor are we")
    ],
    "the site's name in capitals, a new date and a longer title": [
        item(link="https://A.example/neu-03/", title="Platforms", description=LONG, date=DATE),
        item(
            link="http://a.example/neu-03/",
            title="A survey of platforms",
            description=LONG,
            date=DATE + 99 * DAY,
        ),
    ],
    "a text that grows under a standing link": [
        permalink("incident", "Mail is slow", " ".join(LONG.split()[: 5 * hours]), hours)
        for hours in (1, 2, 6)
    ],
}
SEVERAL_POSTS = {
    "a slot": [
        permalink("collections/business", "Car plant reopens"),
        permalink("collections/business", "Oil falls below $11", OTHER, 6),
        permalink("collections/business", "Airline cuts jobs", None, 9),
        permalink("collections/business", "Banks close their branches", None, 11),
    ],
    "a daily page with a fixed title and text": [
        permalink(f"horoscope/2023-11-1{day}", "Your daily horoscope", hours=24 * day) for day in (4, 5, 6)
    ],
    "the same alert again, with a new guid": [
        post("monitors/123", "Server down", "It does not answer.", hours, guid=f"alert-{hours}")
        for hours in (1, 9)
    ],
    "changes to one page": [
        post("wiki/123", "The weir", text, hours, guid=f"page-123-{DATE + hours * HOUR}")
        for hours, text in enumerate((LONG, OTHER))
    ],
    "a guid that is used again a year later": [
        post("weir", "The weir", guid="post-415"),
        post("oil", "Oil falls", OTHER, 9000, guid="post-415"),
    ],
    "replies of one day, under their thread's link": [
        post("thread/123", title, text, guid=f"reply-{title}", date=DATE - DATE % DAY)
        for title, text in (("Ann wrote this", LONG), ("From Bob", OTHER))
    ],
    "two stories that were published at one moment": [
        permalink("car-plant", "Town's car plant reopens", None),
        permalink("oil", "Town's oil price falls again", None),
    ],
    "one story told twice": [
        permalink("ports-sign-agreement-to-stay-open", "Ports sign agreement to stay open"),
        permalink("ports-sign-pact-to-stay-open", "Ports sign pact to stay open", LONG[:120] + " today.", 9),
    ],
    "numbered reports with no guid or link": [post(None, f"Test {n}", f"{LONG} {n}") for n in (29, 30)],
    "an undated quote of the day": [
        post("", title, text, date=None) for title, text in (("On rivers", LONG), ("Of money", OTHER))
    ],
}


@pytest.fixture(params=["alone", "among others"])
def created(request, publish):
    """Publishes each version in place of the last, and counts the entries that they made."""
    others = OLDER_POSTS if request.param == "among others" else []
    return lambda versions: (
        sum(new for new, _ in publish(*([each, *others] for each in versions))) - len(others)
    )


@pytest.mark.parametrize("name", ONE_POST)
def test_versions_of_one_post_are_one_entry(crawler, created, name):
    assert created(ONE_POST[name]) == 1
    assert crawler.events("entry.removed") == []


@pytest.mark.parametrize("name", SEVERAL_POSTS)
def test_posts_that_follow_each_other_are_an_entry_each(created, name):
    assert created(SEVERAL_POSTS[name]) == len(SEVERAL_POSTS[name])


@pytest.mark.parametrize("guid", [None, "https://a.example/weir", "weir-1"])
def test_a_link_that_was_listed_twice_is_trusted_again(publish, guid):
    def weir(title):
        return post("weir", title, title, guid=guid)

    publish([weir("The weir"), post("weir", "Oil falls", OTHER, -1, guid=guid), *OLDER_POSTS])
    titles = ("The weir", "The weir is mended", "Herons return", "A foot more water")
    assert publish(*([weir(title), *OLDER_POSTS] for title in titles))[1:] == [(0, 1)] * 3


@pytest.mark.parametrize(
    "notices",
    [
        [
            ("Forecast for the valley", f"Rain until {hour}, then sun over the hills.", hour)
            for hour in (2, 5)
        ],
        [
            (f"{day}: rain, then sun", f"Rain on {day}, then sun.", 24 * n)
            for n, day in enumerate(("Monday", "Friday"))
        ],
    ],
)
def test_a_feed_of_one_page_has_a_post_for_each_notice(publish, notices):
    assert publish(*([post("forecast/2643743", *each)] for each in notices)) == [(1, 0)] * 2


def bulletin(n, file, size=0, title="News", **fields):
    enclosure = f'<enclosure url="https://cdn.example/{file}" type="audio/mpeg" length="{size}"/>'
    return post("show", title, OTHER, n, extra=enclosure, **fields)


SERIES = {
    "one file name, and a new size": lambda n: bulletin(n, "latest.mp3", 2_000_000 + n),
    "one file name, and a new folder": lambda n: bulletin(n, f"ab12cd3{n}/audio.mp3"),
    "one file, and a new guid": lambda n: bulletin(n, "latest.mp3", guid=f"news-{n}"),
    "the hour in the title": lambda n: bulletin(n, "latest.mp3", title=f"News at {n} pm"),
    "a new strip above a standing text": lambda n: post(
        None, "Daily strip", f'<img src="https://cdn.example/{n}.png"> {OTHER}', 24 * n
    ),
    "a guid that is the show and the day": lambda n: post(
        "show", "Briefing", f"{OTHER} Day {n}.", 24 * n, guid=f"radio4-2023-11-1{n}"
    ),
    "versions with the same digits": lambda n: post(None, f"Version 1.{n}.{3 - n}", OTHER, n),
}


@pytest.mark.parametrize("name", SERIES)
def test_a_feed_that_lists_only_its_latest_issue_loses_none(publish, name):
    assert publish([SERIES[name](1)], [SERIES[name](2)]) == [(1, 0)] * 2


def test_episodes_that_get_new_dates_and_sizes_under_their_own_file_names_are_kept(publish):
    def episodes(size, hours):
        enclosure = '<enclosure url="https://cdn.example/{}.mp3" type="audio/mpeg" length="{}"/>'
        return [
            post(name, name, text, 24 * n + hours, extra=enclosure.format(name, size + n))
            for n, (name, text) in enumerate([("weir", LONG), ("oil", OTHER)])
        ]

    assert publish(episodes(2_000_000, 0), episodes(2_500_000, 1)) == [(2, 0), (0, 0)]


def test_a_page_that_is_rewritten_a_year_later_is_edited(publish):
    versions = permalink("about", "About"), permalink("about", "About", OTHER, 9000)
    assert publish(*([each, *OLDER_POSTS] for each in versions)) == [(3, 0), (0, 1)]


def test_slots_that_are_all_refilled_at_once_hold_new_posts(publish):
    def slots(day):
        titles = OTHER.split()[5 * day : 5 * day + 5]
        return [post(f"top/{n}", title, title, 24 * day + n, guid=n) for n, title in enumerate(titles)]

    assert publish(slots(0), slots(1)) == [(5, 0), (5, 0)]


def test_a_new_post_says_why_it_was_not_taken_for_one_that_it_resembles(crawler, publish):
    publish(*([each, *OLDER_POSTS] for each in SEVERAL_POSTS["a slot"][:2]))
    *_, first, second = crawler.events("entry.created")
    assert (first["backfill_reason"], second["resembles"]) == ("first_fetch", first["entry_id"])
    assert "the same link" in second["new_reason"]
    assert second["new_reason"].endswith("but another title, another text and another date.")
