"""What an app sees of two feeds that turn out to be one."""

import re

import pytest
from sqlalchemy import text

from crawler.checking.repointing import change_feed
from crawler.entries import merging
from crawler.maintenance.erasing import erase_feed
from crawler.model import DAY, Listed
from crawler.store import events, views
from crawler.store.event_filters import EventFilter
from crawler.subscriptions.changes import change_subscription
from crawler.subscriptions.subscribing import subscribe
from crawler.tokens.scopes import Scope
from tests.support.crawler import InlineJobs
from tests.support.documents import item, rss
from tests.support.processes import ROOT
from tests.support.web import serving
from tests.tokens.test_scopes import bearer

DATE = 1_700_000_000
MERGE_WITH_A_RELEASE = """
import sys
from tests.support.crawler import Crawler
with Crawler(database_url=sys.argv[1], policy_overrides={"merge_checks": 1, "merge_after": 0}) as crawler:
    for reader, url in enumerate(sys.argv[2:]):
        crawler.add(url, str(reader))
    crawler.check()
    crawler.check()
"""


def posts(site, *numbers, **fields):
    links = {n: f"https://{site}.example/{n}" for n in numbers}
    return rss(*(item(n, guid=link, link=link, date=DATE + n * DAY, **fields) for n, link in links.items()))


@pytest.fixture
def crawler(new_crawler, database_url):
    return new_crawler(database_url=database_url, policy_overrides={"merge_checks": 2, "merge_after": 0})


def pair_the_rest(services):
    while InlineJobs(services).dispatch(["pair_merged"]):
        pass


def announced_to(crawler, reader):
    with crawler.db.read() as tx:
        created, _ = events.read(tx, None, 100, EventFilter(("entry.created",), reader=reader))
    return sorted(event["entry"]["title"] for event in created)


def ids_by_title(crawler, **where):
    return {entry["title"]: entry["id"] for entry in crawler.entries(**where)}


def test_the_map_names_each_post_that_both_feeds_had(crawler, origin):
    old, new = (crawler.add(origin.url(path), "both") for path in ("/old", "/new"))
    crawler.add(origin.url("/old"), "ann")
    for ours, theirs in [((3, 2, 1), (2, 0)), ((5, 3), (5, 4))]:
        origin.serve("/old", posts("old", *ours))
        origin.serve("/new", posts("new", *theirs))
        crawler.check()
    origin.serve("/old", status=301, headers={"Location": "/new"})
    crawler.check()
    assert (crawler.feed(old)["merging_into"], crawler.feed(new)["merging_into"]) == (new, None)
    ours, theirs = ids_by_title(crawler, feed_id=old), ids_by_title(crawler, feed_id=new)
    crawler.check()

    [merged] = crawler.events("feed.merged")
    assert merged["entry_map"] == {str(ours[f"Post {n}"]): theirs[f"Post {n}"] for n in (2, 4, 5)}
    for where in ({"reader": "both"}, {"reader": "ann"}, {"feed_id": old}, {}):
        assert crawler.titles(**where) == [f"Post {n}" for n in range(6)]
        assert ids_by_title(crawler, **where) == ours | theirs
    assert ids_by_title(crawler, feed_id=new) == theirs
    assert crawler.status()["entries"] == 6

    # Corrections name the ids that the app now has.
    before = len(crawler.events())
    origin.serve("/new", posts("new", 5, 4, description="Corrected"))
    crawler.check()
    assert {(event["type"], event["entry_id"]) for event in crawler.events()[before:]} == {
        ("entry.updated", theirs[f"Post {n}"]) for n in (4, 5)
    }
    with crawler.db.read() as tx:
        assert views.entry(tx, ours["Post 5"])["content_html"] == "Corrected"
    assert announced_to(crawler, "ann") == crawler.titles()


def merged_blog(crawler, origin, blog, path="/blog", **options):
    """Ann's blog has sent its readers to Bob's newspaper. Returns both feeds' ids."""
    origin.serve(path.partition("?")[0], blog)
    origin.serve("/paper", posts("paper", 10))
    ids = crawler.add(origin.url(path), "ann", **options), crawler.add(origin.url("/paper"), "bob")
    crawler.poll()
    origin.serve(path.partition("?")[0], status=301, headers={"Location": "/paper"})
    crawler.check()
    crawler.check()
    assert len(crawler.feeds()) == 1
    return ids


def test_a_merged_feeds_posts_are_listed_for_its_own_readers_alone(crawler, origin):
    blog, paper = merged_blog(crawler, origin, rss(1, title="A blog"))
    crawler.add(origin.url("/paper"), "cy")
    for where in ({"reader": "bob"}, {"reader": "cy"}, {"feed_id": paper}):
        assert crawler.titles(**where) == ["Post 10"]
    listed = sorted((entry["title"], entry["feed_id"]) for entry in crawler.entries(reader="ann"))
    assert listed == [("Post 1", blog), ("Post 10", paper)]
    assert announced_to(crawler, "bob") == ["Post 10"]


def test_a_guid_that_the_merged_feed_had_used_is_free_for_the_targets_stories(crawler, origin):
    merged_blog(crawler, origin, rss(item(1, guid="story-11")))
    origin.serve("/paper", rss(item(11, guid="story-11")))
    crawler.check()
    assert announced_to(crawler, "bob") == ["Post 10", "Post 11"]
    assert announced_to(crawler, "ann") == crawler.titles(reader="ann") == ["Post 1", "Post 10", "Post 11"]
    assert not crawler.events("entry.updated")


def test_a_post_that_the_target_serves_later_is_new_only_to_its_own_readers(crawler, origin):
    merged_blog(crawler, origin, posts("paper", 2, 1))
    old_id = ids_by_title(crawler)["Post 2"]
    origin.serve("/paper", posts("paper", 10, 2))
    crawler.check()
    assert announced_to(crawler, "bob") == crawler.titles(reader="bob") == ["Post 10", "Post 2"]
    assert announced_to(crawler, "ann") == crawler.titles(reader="ann") == ["Post 1", "Post 10", "Post 2"]
    assert crawler.events("feed.merged")[-1]["entry_map"] == {str(old_id): ids_by_title(crawler)["Post 2"]}


@pytest.mark.parametrize("how", ["subscribing", "a redirect"])
def test_a_feed_that_moved_to_a_quite_different_one_shows_its_past_to_no_newcomer(crawler, origin, how):
    origin.serve("/blog", rss(1))
    origin.serve("/paper", rss(10))
    origin.serve("/daily", rss(10))
    crawler.add(origin.url("/blog"), "ann")
    crawler.poll()
    for old, new in [("/blog", "/paper"), ("/paper", "/daily")]:
        origin.serve(old, status=301, headers={"Location": new})
        crawler.check()
        crawler.check()
    assert crawler.feed()["url"] == origin.url("/daily")

    origin.serve("/short", status=301, headers={"Location": "/daily"})
    crawler.add(origin.url("/daily" if how == "subscribing" else "/short"), "bob")
    crawler.check()
    crawler.check()
    assert (crawler.titles(reader="bob"), crawler.titles(reader="ann")) == (
        ["Post 10"],
        ["Post 1", "Post 10"],
    )
    assert len(crawler.feeds()) == 1


@pytest.mark.parametrize("meanwhile", ["an erased newcomer", "a private newcomer", "a repoint"])
def test_its_past_stays_hidden_whatever_happens_next(new_crawler, origin, meanwhile):
    crawler = new_crawler(policy_overrides={"merge_checks": 1, "merge_after": 0})
    origin.serve("/blog", rss(1))
    blog = crawler.add(origin.url("/blog"), "ann")
    crawler.poll()
    origin.serve("/blog", status=301, headers={"Location": "/paper"})
    for path in ("/paper", "/daily"):
        origin.serve(path, rss(10))
    crawler.check()
    if meanwhile == "a repoint":
        change_feed(crawler.services, blog, url=origin.url("/daily"), new_headers=None)
    elif meanwhile == "an erased newcomer":
        erase_feed(crawler.services, crawler.add(origin.url("/paper"), "bob"))
    else:
        crawler.add(origin.url("/paper"), "bob", private=True)
        crawler.check(blog)
        origin.serve("/paper", status=301, headers={"Location": "/daily"})
    crawler.check(blog)
    crawler.add(crawler.feed(blog)["url"], "cy")
    crawler.poll()
    assert crawler.titles(reader="cy") == ["Post 10"]


def test_a_merge_through_an_empty_feed_lists_each_post_once(new_crawler, origin):
    crawler = new_crawler(policy_overrides={"merge_checks": 2, "merge_after": 0})
    for name, document in {"old": rss(2, 1), "empty": rss(), "new": rss(3, 2)}.items():
        origin.serve(f"/{name}", document)
        crawler.add(origin.url(f"/{name}"), name)
    crawler.poll()
    for old, new in [("/old", "/empty"), ("/empty", "/new")]:
        origin.serve(old, status=301, headers={"Location": new})
        crawler.check()
        crawler.check()
    assert (len(crawler.feeds()), crawler.titles(reader="old")) == (1, ["Post 1", "Post 2", "Post 3"])


def test_a_target_can_move_to_the_address_of_a_feed_that_merged_into_it(crawler, origin):
    merged_blog(crawler, origin, rss(1))
    origin.serve("/blog", posts("paper", 10))
    origin.serve("/paper", status=301, headers={"Location": "/blog"})
    crawler.check()
    assert [feed["url"] for feed in crawler.feeds()] == [origin.url("/blog")]


def test_a_members_feed_that_leads_to_the_free_one_gives_it_nothing(crawler, origin):
    merged_blog(crawler, origin, rss(1), "/members?token=s3cret-s3cret", private=False)
    assert (crawler.titles(reader="bob"), crawler.titles(reader="ann")) == (
        ["Post 10"],
        ["Post 1", "Post 10"],
    )


@pytest.mark.parametrize(
    ("path", "left", "removed"),
    [
        ("/all", (6, 5, 3, 2, 1), ["Post 4"]),
        ("/all", (6, 4, 1), []),
        ("/all?token=s3cret", (6, 5, 3, 2, 1), []),
    ],
    ids=["pulled just before", "a section's feed", "the free feed"],
)
def test_what_the_target_lacks_is_removed_only_if_it_was_pulled(crawler, origin, path, left, removed):
    origin.serve("/all", posts("site", 6, 5, 4, 3, 2, 1))
    origin.serve("/new", posts("site", *left))
    crawler.add(origin.url(path), "ann")
    crawler.add(origin.url("/new"), "bob")
    crawler.poll()
    origin.serve("/all", status=301, headers={"Location": "/new"})
    for newer in ((), (7,), (8, 7)):
        origin.serve("/new", posts("site", *newer, *left))
        crawler.check()
    assert [entry["title"] for entry in crawler.entries(reader="ann") if entry["removed_at"]] == removed


def test_a_members_feed_does_not_become_the_free_one(crawler, origin):
    origin.serve("/members", rss(2, 1))
    crawler.add(origin.url("/members?token=s3cret-s3cret"), "ann", private=False)
    crawler.poll()
    origin.serve("/members", status=301, headers={"Location": "/free"})
    origin.serve("/free", rss(1))
    crawler.check()
    crawler.add(origin.url("/free"), "bob")
    crawler.poll()
    assert crawler.titles(reader="bob") == ["Post 1"]


@pytest.mark.parametrize("bob_is_first", [True, False])
def test_a_feed_that_gives_up_its_key_shows_nobody_what_the_key_opened(crawler, origin, bob_is_first):
    origin.route("/feed", lambda request: (200, {}, rss(2, 1) if request.headers["X-Key"] else rss(1)))
    url = origin.url("/feed")
    [members] = subscribe(crawler.services, "ann", [Listed(url, headers=(("X-Key", "s3cret"),))])
    if bob_is_first:
        crawler.add(url, "bob")
    crawler.poll()
    for change in ({"headers": ()}, {"private": False}):
        change_subscription(crawler.services.feeds, "ann", members.feed_id, change)
    crawler.add(url, "bob")
    crawler.check()
    assert (crawler.titles(reader="bob"), crawler.titles(reader="ann")) == (["Post 1"], ["Post 1", "Post 2"])
    assert len(crawler.feeds()) == 1


def test_what_a_feeds_former_url_serves_is_not_written_into_it(crawler, origin):
    origin.serve("/lapsed", status=301, headers={"Location": "/paper"})
    origin.serve("/paper", rss(10))
    origin.serve("/blog", rss(1))
    crawler.add(origin.url("/lapsed"), "bob")
    blog = crawler.add(origin.url("/blog"), "ann")
    crawler.poll()
    origin.serve("/lapsed", rss(2, 1))
    origin.serve("/blog", status=301, headers={"Location": "/lapsed"})
    for _ in range(3):
        crawler.check()
    assert (crawler.titles(reader="bob"), crawler.titles(reader="ann")) == (["Post 10"], ["Post 1", "Post 2"])
    assert crawler.feed(origin.url("/lapsed"))["id"] == blog


def test_a_merge_does_not_wait_for_a_post_that_the_target_saw_pulled(crawler, origin):
    origin.serve("/old", rss(1))
    origin.serve("/new", rss(2, 1))
    crawler.add(origin.url("/old"))
    new = crawler.add(origin.url("/new"))
    crawler.poll()
    origin.serve("/new", rss(1))
    crawler.check(new)
    origin.serve("/old", status=301, headers={"Location": "/new"})
    crawler.check()
    crawler.check()
    assert len(crawler.feeds()) == 1


def test_long_histories_are_paired_a_batch_at_a_time(crawler, origin, monkeypatch):
    monkeypatch.setattr(merging, "BATCH", 4)
    for site in ("old", "new"):
        origin.serve(f"/{site}", posts(site, *range(20, 0, -1)))
        crawler.add(origin.url(f"/{site}"), site)
    crawler.poll()
    pairs = {
        str(old["id"]): new["id"]
        for old, new in zip(crawler.entries(reader="old"), crawler.entries(reader="new"), strict=True)
    }
    origin.serve("/new", posts("new", *range(20, 14, -1)))
    origin.serve("/old", status=301, headers={"Location": "/new"})
    crawler.check()
    crawler.check()
    assert len(crawler.feeds()) == 1
    pair_the_rest(crawler.services)

    maps = [event["entry_map"] for event in crawler.events("feed.merged")]
    assert max(map(len, maps)) == 4
    assert sorted(pair for each in maps for pair in each.items()) == sorted(pairs.items())
    assert crawler.entries(reader="old") == crawler.entries(reader="new")


@pytest.mark.parametrize(("version", "bobs"), [("1.0", [2, 3]), ("2.0", [1, 2, 3])])
def test_a_merge_by_a_release_is_listed_as_before(releases, database_url, origin, new_crawler, version, bobs):
    origin.serve("/blog", rss(item(1, guid="story-4"), 2))
    origin.serve("/paper", rss(3, 2))
    releases.run(version, MERGE_WITH_A_RELEASE, database_url, origin.url("/blog"), origin.url("/paper"))
    origin.serve("/blog", status=301, headers={"Location": "/paper"})
    releases.run(version, MERGE_WITH_A_RELEASE, database_url)

    crawler = new_crawler(database_url=database_url, policy_overrides={"merge_checks": 2, "merge_after": 0})
    told = crawler.event_types()
    assert told.count("feed.merged") == 1
    pair_the_rest(crawler.services)
    crawler.check()
    assert crawler.event_types() == told
    assert crawler.titles(reader="0") == ["Post 1", "Post 2", "Post 3"]
    assert crawler.titles(reader="1") == [f"Post {n}" for n in bobs]

    # The target moves on to a third feed, which gains nothing and repeats nothing.
    origin.serve("/third", rss(5, 3))
    origin.serve("/paper", status=301, headers={"Location": "/third"})
    crawler.add(origin.url("/third"), "2")
    for _ in range(3):
        crawler.check()
    assert len(crawler.feeds()) == 1
    assert crawler.titles(reader="0") == crawler.titles(feed_id=1) == [f"Post {n}" for n in (1, 2, 3, 5)]
    assert crawler.titles(reader="2") == ["Post 3", "Post 5"]


def test_the_changelogs_sql_finds_and_undoes_what_2_0_mixed(releases, database_url, origin, new_crawler):
    origin.serve("/blog", rss(item(1, guid="story-4"), 2))
    origin.serve("/paper", rss(3, 2))
    releases.run("2.0", MERGE_WITH_A_RELEASE, database_url, origin.url("/blog"), origin.url("/paper"))
    origin.serve("/blog", status=301, headers={"Location": "/paper"})
    releases.run("2.0", MERGE_WITH_A_RELEASE, database_url)
    crawler = new_crawler(database_url=database_url)

    find, undo = re.findall(r"```sql\n(.*?);\n```", (ROOT / "CHANGELOG.md").read_text(), re.DOTALL)
    with crawler.db.write() as tx:
        [mixed] = tx.execute(text(find))
        assert (mixed.title, mixed.url) == ("Post 1", origin.url("/blog"))
        for statement in undo.replace("7", str(mixed.came_from)).split(";"):
            tx.execute(text(statement))
    origin.serve("/paper", rss(item(4, guid="story-4"), 3, 2))
    crawler.check()
    assert crawler.titles(reader="0") == ["Post 1", "Post 2", "Post 3", "Post 4"]
    assert crawler.titles(reader="1") == ["Post 2", "Post 3", "Post 4"]


@pytest.mark.parametrize("others", [[], ["/free"]], ids=["moved", "merged"])
def test_a_token_that_a_release_let_into_a_public_feed_is_guarded(
    releases, database_url, origin, new_crawler, others
):
    origin.serve("/members", rss(item(1, extra='<enclosure url="https://cdn.example/s3cret-s3cret/1.mp3"/>')))
    origin.serve("/free", rss(2))
    addresses = map(origin.url, ["/members?token=s3cret-s3cret", *others])
    releases.run("2.0", MERGE_WITH_A_RELEASE, database_url, *addresses)
    origin.serve("/members", status=301, headers={"Location": "/free"})
    releases.run("2.0", MERGE_WITH_A_RELEASE, database_url)

    crawler = new_crawler(database_url=database_url)
    with serving(crawler) as api:
        read = bearer(crawler, Scope.READ)
        output = api.post("/v1/outputs", json={"reader": "0"}).json()["json_url"]
        for path in ("/v1/entries", "/v1/events", output):
            shown = api.get(path, headers=read).text
            assert "Post 1" in shown and "s3cret" not in shown
        assert api.get("/v1/feeds", headers=read).json()["feeds"][0]["url"] == origin.url("/free")
    crawler.add(origin.url("/free"), "newcomer")
    crawler.poll()
    assert crawler.titles(reader="newcomer") == ["Post 2"]


def test_a_shared_guid_does_not_make_two_feeds_posts_one(crawler, origin):
    for number, path in enumerate(("/old", "/new")):
        origin.serve(path, rss(item(number, guid="1")))
        crawler.add(origin.url(path))
    crawler.poll()
    origin.serve("/old", status=301, headers={"Location": "/new"})
    origin.serve("/new", rss(2))
    crawler.check()
    crawler.check()
    assert (len(crawler.feeds()), crawler.titles()) == (1, ["Post 0", "Post 1", "Post 2"])
