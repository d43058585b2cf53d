"""The operator's page for one feed."""

import re
import time
from html import unescape

import pytest

from crawler.model import DAY
from crawler.policy.pauses import Scope
from crawler.policy.push import count_push
from crawler.scheduling import fleet
from crawler.store import pauses
from tests.monitor.test_waiting import pretend_to_run
from tests.support.documents import item, rss
from tests.support.web import serving


def section(page, name):
    """The text of each row of a section's table."""
    html = page.partition(f'id="{name}"')[2].partition("</section>")[0].partition("<tbody>")[2]
    return [" ".join(unescape(re.sub("<.*?>", " ", row)).split()) for row in html.split("</tr>")[:-1]]


def test_it_tells_what_was_announced_and_lists_entries_by_their_dates(each_crawler, origin):
    def post(number, **fields):
        return item(number, date=now - (10 - number) * DAY, **fields)

    now = time.time()
    origin.serve("/old", rss(post(4), post(3), post(2), post(1)))
    each_crawler.add(origin.url("/old"))
    each_crawler.poll()
    origin.serve("/old", status=301, headers={"Location": "/new"})
    origin.serve("/new", rss(post(10), post(4, title="Post 4, mended"), post(2), post(1)))
    each_crawler.check()
    origin.serve("/new", rss(post(10), post(4, title="Post 4, mended"), post(2), post(1), post(-4000)))
    each_crawler.check()
    with serving(each_crawler) as client:
        page = client.get("/operator/feeds/1").text
    told = [row.partition("UTC ")[2] for row in section(page, "timeline")]
    expected = [
        "backfill Post -4000",
        "removal Post 3",
        "news Post 10",
        "edit Post 4",
        "move From",
        "backfill 4 old",
    ]
    assert [any(row.startswith(start) for row in told) for start in expected] == [True] * len(told)
    assert told[0].startswith(expected[0]) and told[-1].startswith(expected[-1])
    listed = [re.search(r" UTC (.*) \d{4}-\d\d-\d\d ", row)[1] for row in section(page, "entries")]
    assert listed == ["Post 10", *(f"Post {old} backfill" for old in ("4, mended", "3 pulled", 2, 1, -4000))]


def test_a_private_feeds_moves_and_titles_keep_its_secret(crawler, origin):
    origin.serve("/s3cret/old", status=301, headers={"Location": "/s3cret/new?token=hunter2"})
    origin.serve(
        "/s3cret/new",
        rss(item(1, title="For hunter2", link=origin.url("/s3cret/1")), title="The feed of hunter2"),
    )
    crawler.add(origin.url("/s3cret/old?token=hunter2"))
    crawler.poll()
    with serving(crawler) as client:
        page = client.get("/operator/feeds/1").text
        story = client.get(f"/operator/entries/{crawler.entries()[0]['id']}").raise_for_status().text
    assert len(section(page, "timeline")) == 2 and not re.search("s3cret|hunter2", page + story)


def test_a_pasted_link_leads_to_the_posts_story(each_crawler, origin):
    origin.serve("/a", rss(item(1, title="&lt;b&gt;Boats"), 2))
    origin.serve("/b", rss(2))
    for name in "ab":
        each_crawler.add(origin.url(f"/{name}"), f"reader-{name}")
    each_crawler.poll()
    with serving(each_crawler) as client:

        def find(link, **more):
            return client.get("/operator/feeds", params={"q": link, **more}, follow_redirects=True)

        one = find("www.example.com/posts/1/?utm_source=x#top", reader="reader-b")
        assert f'href="../..{one.url.path}"' in client.get("/operator/feeds/1").text
        assert all(
            text in one.text for text in ("It was backfill", "reader-b does not follow", "&lt;b&gt;Boats")
        )
        assert find("https://example.com/posts/2").text.count("Its story") == 2
        assert "No reader has this id" in client.get(one.url.path, params={"reader": "\0"}).text
        assert "These are the feeds of example.com" in find("https://example.com/posts/3").text
        for wrong in ("0", "x", "9" * 30):
            assert client.get(f"/operator/entries/{wrong}").status_code == 404


@pytest.mark.parametrize(("scope", "name"), [(Scope.HOST, "slow.example"), (Scope.EGRESS, "default")])
def test_the_advice_for_a_pause_works_as_shown(processes, scope, name):
    crawler = processes.crawler
    crawler.add("https://slow.example/feed")
    pretend_to_run(crawler)
    with crawler.db.write() as tx, pauses.editing(tx) as paused:
        paused.add(scope, name, "", time.time())
    with serving(crawler) as client:
        overview, page = client.get("/operator").text, client.get("/operator/feeds/1").text
    [advice] = set(re.findall("<code>feedwright (.*?)</code>", overview + page))
    assert processes.run(*advice.split()).stdout.startswith("Resumed")
    assert ("you resume it" in overview) == (scope is Scope.HOST)


def test_no_refresh_is_advised_under_retry_after_and_a_push_is_shown(crawler, origin):
    origin.serve("/feed", status=429, headers={"Retry-After": "3600"})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    with crawler.services.feeds.edit() as editor:
        count_push(editor.lock_named(1).push, 1e9)
    with serving(crawler) as client:
        page = client.get("/operator/feeds/1").text
    assert "feedwright refresh" not in page and "/task/" not in page
    assert re.search("Last push.*2001-09-09", page)


def test_in_a_cluster_a_check_links_to_its_task(new_crawler, postgres_url, redis_server, origin):
    crawler = new_crawler(
        database_url=postgres_url, redis_url=redis_server.url, flower_url="https://f.example/"
    )
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    fleet.announce(crawler.services.redis, fleet.Heartbeat("one", "default"))
    with serving(crawler) as client:
        page = client.get("/operator/feeds/1").text
    assert f'href="https://f.example/task/{crawler.checks()[0]["id"].partition("-")[0]}"' in page
