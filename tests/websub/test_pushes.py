"""What becomes of a push."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.model import DAY, HOUR, MINUTE, Unavailable
from crawler.websub import inbox, keys
from crawler.websub.pushes import take_push
from tests.support.documents import item, rss
from tests.websub.hubs import http, links

ARTICLE = "<p>" + "The whole story. " * 50 + "</p>"
CONTENT = '<content:encoded xmlns:content="http://purl.org/rss/1.0/modules/content/">Long.</content:encoded>'
AUDIO = '<enclosure url="https://example.com/1.mp3" type="audio/mpeg" length="1"/>'


def test_a_signed_push_is_stored_without_a_poll_and_touches_nothing_else(each_site):
    site = each_site.subscribe()
    before = site.crawler.record()
    for number, algorithm in enumerate(["sha1", "sha256", "sha384", "sha512"], 2):
        for _ in range(2):
            assert site.hub.push(rss(number, title="Generic"), algorithm).status_code == 200
    assert site.crawler.titles() == [f"Post {number}" for number in range(1, 6)]
    assert site.crawler.event_types() == ["entry.created"] * 5
    after = site.crawler.record()
    assert (after.validators.body_hash, after.document.listed, after.health.checked_at) == (
        before.validators.body_hash,
        1,
        before.health.checked_at,
    )
    assert site.crawler.feed()["title"] == "Example"
    assert site.crawler.feed()["pushed_at"]
    assert not site.is_due

    site.publish(5, 4, 3, 2, 1)
    site.crawler.check()
    assert site.crawler.event_types() == ["entry.created"] * 5
    assert site.is_stretched


def test_pushes_that_race_a_poll_make_no_duplicate(each_site):
    site = each_site.subscribe()
    with ThreadPoolExecutor(4) as threads:
        for number in range(2, 7):
            site.publish(*range(number, 0, -1))
            body = rss(item(number, link=f"http://example.com/posts/{number}"))
            work = [threads.submit(site.crawler.check), *(threads.submit(site.hub.push, body) for _ in "abc")]
            for each in work:
                each.result()
    assert site.crawler.event_types() == ["entry.created"] * 6


def test_one_job_stores_a_burst_in_order_and_a_bad_push_costs_the_others_nothing(each_site, monkeypatch):
    site, jobs = each_site, []
    other = site.origin.url("/other")
    site.origin.serve("/other", rss(7, head=links(site.hub.url, other)))
    site.crawler.add(other)
    site.subscribe()
    monkeypatch.setattr(site.services.jobs, "start_chore", jobs.append)
    monkeypatch.setattr(inbox, "SEND_AGAIN_AFTER", HOUR)
    for topic, body in [
        (site.url, rss(2)),
        (other, "<rss"),
        (other, rss(8)),
        (site.url, rss(3)),
        (site.url, rss(4, 3)),
    ]:
        site.hub.push(body, form=site.hub.subscriptions[topic])
    assert jobs == ["take_push"]
    assert take_push(site.services) == {"pushes": 5, "created": 4, "polls": 1}
    assert [entry["title"] for entry in site.crawler.entries(feed_id=2)] == [
        f"Post {n}" for n in (4, 3, 2, 1)
    ]
    assert site.crawler.titles(feed_id=1) == ["Post 7", "Post 8"]


def test_a_forged_push_is_answered_with_200_and_changes_nothing(site):
    site.subscribe()
    assert site.hub.push(rss(2), secret="a guess").status_code == 200
    assert site.hub.push(rss(2), "md5").status_code == 200
    for signature in (b"sha1", b"sha1=", b"=", b"sha256=\xe9"):
        answer = http.post(site.hub.forms[0]["hub.callback"], headers={"X-Hub-Signature": signature})
        assert answer.status_code == 200
    assert site.crawler.titles() == ["Post 1"]
    assert (site.is_due, site.crawler.feed()["pushed_at"], site.counts["pushes_forged"]) == (False, None, 6)


def test_an_oversized_push_is_answered_with_200_and_the_feed_polled(new_site):
    site = new_site(max_push_bytes=1000).subscribe()
    answer = site.hub.push(rss(item(2, description="x" * 1000)))
    assert answer.status_code == 200
    assert http.post(site.hub.forms[0]["hub.callback"], content=iter([b"x" * 600] * 2)).status_code == 200
    assert site.crawler.titles() == ["Post 1"]
    assert site.is_due


def test_a_flood_of_signed_pushes_is_not_queued_without_limit(new_site):
    site = new_site(max_push_bytes=1000).subscribe()
    for number in range(2, 12):
        assert site.hub.push(rss(item(number, description="x" * 700))).status_code == 200
    assert 3 <= site.counts["pushes_queued"] <= 6
    assert site.is_due


def test_unsigned_pushes_cause_one_poll_a_minute_and_the_last_is_not_forgotten(site, clock):
    site.subscribe().publish(2, 1)
    for _ in range(5):
        assert site.hub.push(rss(9), None).status_code == 200
        site.review()
        site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert len(site.origin.requests) == 2

    site.publish(3, 2, 1)
    clock(MINUTE + 1)
    site.review()
    site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2", "Post 3"]
    assert site.is_stretched


def test_a_poll_that_a_push_asks_for_keeps_to_the_policys_minimum(new_site):
    site = new_site(policy="device").subscribe()
    site.hub.push("", None)
    feed = site.crawler.record()
    assert feed.schedule.next_check_at == pytest.approx(feed.health.checked_at + 15 * MINUTE)


@pytest.mark.parametrize(
    ("full", "stubs"),
    [
        ({"description": ARTICLE}, [{"description": None}, {"description": "The whole…"}]),
        ({"description": "Short.", "extra": CONTENT}, [{"description": "Short."}]),
        ({"extra": AUDIO}, [{}]),
    ],
    ids=["text", "summary", "enclosure"],
)
def test_a_stub_neither_overwrites_an_entry_nor_stands_in_for_one(site, full, stubs):
    site.subscribe(item(1, **full)).publish(item(2, **full), item(1, **full))
    stored = site.crawler.entries()
    for stub in stubs:
        site.hub.push(rss(item(2, **stub), item(1, **stub)))
    assert site.crawler.entries() == stored
    site.crawler.poll()
    assert site.crawler.event_types() == ["entry.created"] * 2
    assert site.is_stretched


def test_a_push_without_entries_triggers_a_poll(site, clock):
    site.subscribe()
    for body in ("", "<html>Hello</html>", rss()):
        clock(MINUTE + 1)
        assert site.hub.push(body).status_code == 200
        assert site.is_due
        site.crawler.poll()


def test_a_pushed_edit_arrives_by_a_poll_and_neither_a_late_retry_nor_an_excerpt_undoes_it(site):
    old, new = (item(1, title=title, description=ARTICLE) for title in ("Old", "New"))
    site.subscribe(old).publish(new)
    site.hub.push(rss(new))
    assert site.crawler.titles() == ["Old"]
    site.crawler.poll()
    stored = site.crawler.entries()
    site.hub.push(rss(old))
    site.hub.push(rss(item(1, title="New", description=ARTICLE[:600])))
    assert site.crawler.entries() == stored
    assert site.crawler.titles() == ["New"]
    assert site.crawler.event_types() == ["entry.created", "entry.updated"]


@pytest.mark.parametrize("reused", [{"guid": "same"}, {"guid": None, "link": "https://example.com/same"}])
@pytest.mark.parametrize("with_the_old", [False, True])
def test_a_pushed_post_that_reuses_a_guid_or_link_overwrites_nothing(site, reused, with_the_old):
    old, new = item(1, **reused), item(2, **reused)
    site.subscribe(old).publish(new, old)
    site.hub.push(rss(new, old.replace("<title>", " <title>")) if with_the_old else rss(new))
    site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert site.crawler.event_types() == ["entry.created"] * 2


@pytest.mark.parametrize(("stale_polls", "requests"), [(0, 1), (1, 2), (2, 3), (9, 3)])
def test_a_poll_that_meets_a_stale_cache_is_repeated_twice_at_most(site, clock, stale_polls, requests):
    site.subscribe().origin.requests.clear()
    site.hub.push(rss(item(2, description=None)))
    for number, minutes in enumerate([0, 4, 13, 30]):
        if number == stale_polls:
            site.publish(2, 1)
        clock(minutes * MINUTE)
        site.review()
        site.crawler.poll()
    assert len(site.origin.requests) == requests
    assert ("Post 2" in site.crawler.titles()) == (stale_polls < 3)
    assert site.is_stretched


def test_with_a_topic_like_youtubes_a_push_only_triggers_a_poll_of_our_own_url(site):
    site.topic = site.origin.url("/xml/feed?channel_id=1")
    site.subscribe().publish(2, 1)
    assert list(site.hub.subscriptions) == [site.topic]
    site.hub.push(rss(9))
    site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert [request.path for request in site.origin.requests] == ["/feed"] * 2
    assert site.is_stretched


def test_a_push_that_cannot_be_queued_arrives_by_a_poll(site, monkeypatch):
    def no_worker(*arguments, **payload):
        raise Unavailable("no worker is running")

    site.subscribe()
    monkeypatch.setattr(site.services.jobs, "start_chore", no_worker)
    assert site.hub.push(rss(2)).status_code == 200
    assert site.crawler.record().schedule.next_check_at <= time.time() + MINUTE


def test_a_push_that_is_lost_with_its_worker_arrives_by_a_poll(site, monkeypatch, clock):
    site.subscribe().hub.push(rss(2))
    clock(2 * MINUTE)
    assert site.review()["polls"] == 0
    monkeypatch.setattr(site.services.jobs, "start_chore", lambda name: None)
    site.hub.push(rss(3))
    clock(2 * MINUTE)
    site.review()
    assert site.is_due


def test_a_poll_that_stands_in_for_a_push_outlasts_a_database_that_is_down(site, monkeypatch, clock):
    def down():
        raise Unavailable("cannot use the database")

    monkeypatch.setattr(site.subscribe().services.jobs, "start_chore", lambda name: None)
    site.hub.push(rss(2))
    clock(2 * MINUTE)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(site.services.db, "write", down)
        site.review()
    site.review()
    clock(2 * MINUTE)
    site.review()
    assert site.is_due


def test_large_pushes_are_not_queued_behind_a_backlog(site):
    redis = site.subscribe().services.redis
    redis.rpush(keys.INBOX, *["waiting"] * 100)
    assert [inbox.admits(redis, 1, size, 10**7) for size in (10_000, 1_000_000)] == [True, False]


def test_while_redis_is_down_a_push_is_answered_and_arrives_by_a_poll(site, redis_server, clock):
    site.subscribe().publish(2, 1)
    clock(HOUR)
    redis_server.stop()
    assert site.hub.push(rss(9)).status_code == 200
    site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert site.summary == site.counts["summary"] == "unknown: Redis cannot be reached"
    with pytest.raises(Unavailable, match="cannot reach Redis"):
        site.review()
    assert not site.is_stretched


def test_a_pushed_fix_to_an_old_post_that_is_no_longer_listed_is_not_news(site):
    site.subscribe()
    now = time.time()
    site.publish(item(2, date=now - HOUR), item(3, date=now - 20 * DAY))
    site.crawler.check()
    for number, age in ((4, 425 * DAY), (5, 4 * DAY)):
        site.hub.push(rss(item(number, date=now - age)))
    assert [event["backfill"] for event in site.crawler.events("entry.created")[-2:]] == [True, False]


def test_a_push_is_read_in_the_charset_of_its_content_type(site):
    undeclared = "<rss" + rss(item(2, title="5 €")).partition("<rss")[2]
    site.subscribe().hub.push(undeclared, charset="iso-8859-15")
    assert site.crawler.titles() == ["5 €", "Post 1"]


def test_a_push_that_cannot_be_read_is_logged(site, capsys):
    site.subscribe().hub.push("<html>Hello</html>")
    assert "cannot read a push" in capsys.readouterr().out


def test_a_poll_that_meets_a_passing_404_backs_off_from_the_interval_without_a_hub(site):
    site.publish(1)
    site.crawler.add(site.url)
    site.crawler.poll()
    without_hub = site.crawler.record().schedule.interval_seconds
    site.review()
    site.origin.serve("/feed", status=404)
    site.hub.push("", None)
    site.crawler.poll()
    assert site.crawler.record().schedule.interval_seconds == 2 * without_hub


@pytest.mark.parametrize("query", ["lang=en&tag=boats", "q=a+b&in=x%2Fy&all"])
def test_a_hub_may_verify_without_escaping_the_topic(site, query):
    site.topic, site.hub.verifies = f"{site.url}?{query}", False
    callback = site.subscribe().hub.forms[0]["hub.callback"]
    verification = f"{callback}?hub.mode=subscribe&hub.challenge=yes&hub.topic="
    assert http.get(verification + site.topic.partition("&")[0]).status_code == 404
    assert http.get(verification + site.topic).text == "yes"


@pytest.mark.parametrize("pushed", [(2,), (2, 3)])
def test_a_pushed_post_that_is_pulled_before_the_next_poll_is_removed(each_site, pushed):
    site, now = each_site.subscribe(), time.time()
    posts = {number: item(number, date=now - (9 - number) * MINUTE) for number in (1, 2, 3)}
    site.publish(posts[1])
    site.crawler.check()
    for number in pushed:
        site.hub.push(rss(posts[number]))
    site.publish(posts[3], posts[1])
    site.crawler.check()
    assert [event["entry"]["title"] for event in site.crawler.events("entry.removed")] == ["Post 2"]
