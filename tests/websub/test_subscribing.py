"""A subscription from discovery to its end, against scripted hubs."""

import json
import time

import pytest

from crawler.maintenance.erasing import erase_feed
from crawler.model import DAY, HOUR, MINUTE, Unavailable
from crawler.politeness.choices import record_choice
from crawler.subscriptions.subscribing import unsubscribe
from crawler.websub import records, review, sweeps
from crawler.websub.report import describe, describe_feed
from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.websub.hubs import Hub, http, links


def test_a_hub_like_wordpress_verifies_before_it_answers_and_its_lease_is_capped(each_site):
    site = each_site
    site.hub.lease, site.hub.answer = 3650 * DAY, (204, {}, b"")
    site.subscribe()

    [form] = site.hub.subscriptions.values()
    assert (form["hub.topic"], form["hub.lease_seconds"]) == (site.url, str(10 * DAY))
    assert 32 <= len(form["hub.secret"]) < 200
    assert site.crawler.record().push.push_until == pytest.approx(time.time() + 10 * DAY, abs=MINUTE)
    assert site.crawler.feed()["reason"] == "every 18 hours: a WebSub hub pushes new posts"
    assert (site.summary, site.counts["summary"]) == ("subscribed", "on: 1 of 1 subscription verified")
    assert set(site.review().values()) == {0}


def test_the_hub_is_found_in_link_headers_first_and_in_every_format(site):
    hub, url = site.hub.url, site.origin.url
    atom = f'<feed xmlns="http://www.w3.org/2005/Atom">{links(hub, url("/atom"))}</feed>'
    json_feed = {"version": "https://jsonfeed.org/version/1.1", "items": [], "feed_url": url("/json")}
    site.origin.serve("/atom", atom)
    site.origin.serve("/json", json.dumps(json_feed | {"hubs": [{"type": "WebSub", "url": hub}]}))
    site.origin.serve(
        "/header",
        rss(1, head=links(url("/wrong-hub"), url("/wrong-topic"))),
        headers={"Link": f'<{hub}>; rel="hub", </header?a=1&b=2>; rel=self'},
    )
    site.origin.serve("/no-self", rss(1, head=links(hub, None)))
    for path in ("/atom", "/json", "/header", "/no-self"):
        site.crawler.add(url(path))
    site.subscribe()
    assert set(site.hub.subscriptions) == set(map(url, ["/atom", "/json", "/header?a=1&b=2", "/feed"]))
    for name in ("hub.callback", "hub.secret"):
        assert len({form[name] for form in site.hub.forms}) == 4
    assert "no self link" in describe_feed(site.services, site.crawler.feed(4))["summary"]


def test_only_a_verification_of_what_was_asked_for_slows_polling(site):
    site.hub.verifies = False
    site.subscribe()
    assert site.summary.startswith("waiting for the hub to verify")
    for wrong in (
        {"topic": site.url + "/other"},
        {"mode": "unsubscribe"},
        {"mode": None},
        {"challenge": None},
        {"challenge": "x" * 2000},
        {"lease_seconds": "-1"},
        {"lease_seconds": "0"},
        {"lease_seconds": "9" * 5000},
    ):
        assert site.hub.verify(**wrong).status_code == 404
    callback = site.hub.forms[0]["hub.callback"]
    for guess in (callback[:-4] + "zzzz", callback[:-32] + "0" * 32, callback.replace("/1-", "/2-")):
        assert http.get(guess).status_code == http.post(guess).status_code == 404
    site.review()
    assert not site.is_stretched

    answer = site.hub.verify(challenge="<script>")
    assert (answer.text, answer.headers["content-type"]) == ("<script>", "application/octet-stream")
    assert answer.headers["x-content-type-options"] == "nosniff"
    wait_until(lambda: site.is_stretched)
    assert site.hub.verify().status_code == 200, "older hubs verify again without being asked"


def test_the_granted_lease_is_renewed_and_a_refusal_backs_off_until_polling_is_normal(site, clock):
    site.hub.lease = HOUR
    site.subscribe()
    clock(45 * MINUTE)
    site.review()
    assert len(site.hub.forms) == 1
    clock(4 * MINUTE)
    site.review()
    assert site.hub.forms == [site.hub.forms[0]] * 2

    site.hub.answer, asked_after = (500, {}, b""), []
    for minute in range(1, 81):
        clock(MINUTE + 0.1)
        asked = len(site.hub.forms)
        site.review()
        if len(site.hub.forms) > asked:
            asked_after.append(minute)
        assert site.is_stretched == (minute < 60)
    assert asked_after == [48, 50, 54, 62, 78]
    assert site.summary.startswith("not subscribed; the hub answered HTTP 500; asking again in")
    assert site.hub.verify().status_code == 404


def test_what_was_posted_before_a_late_verification_does_not_wait_for_the_slower_poll(site, clock):
    site.hub.verifies = False
    site.subscribe().publish(2, 1)
    clock(HOUR)
    site.hub.verify()
    wait_until(lambda: site.is_due)
    site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert site.is_stretched


def test_a_lease_of_a_second_is_renewed_only_every_five_minutes(site, clock):
    site.hub.lease = 1
    site.subscribe()
    for _ in range(8):
        clock(MINUTE)
        site.review()
    assert len(site.hub.forms) == 2


def test_a_denial_ends_the_subscription_for_a_day(site, clock):
    site.subscribe()
    assert site.hub.verify(mode="denied", challenge=None, reason="no\x1b[2J").status_code == 200
    wait_until(lambda: not site.is_stretched)
    assert "the hub denied the subscription: no [2J" in site.summary
    clock(DAY - MINUTE)
    site.review()
    assert len(site.hub.forms) == 1
    clock(2 * MINUTE)
    site.review()
    assert site.is_stretched


def test_a_denial_that_comes_while_the_database_is_down_is_followed_in_the_next_round(site, monkeypatch):
    site.subscribe()
    wait_until(lambda: site.is_stretched)
    refused = []

    def refuse(tx):
        refused.append(tx)
        raise Unavailable("the database is down")

    with monkeypatch.context() as outage:
        outage.setattr(site.services.db, "before_commit", refuse)
        assert site.hub.verify(mode="denied", challenge=None).status_code == 200
        wait_until(lambda: refused)
    assert site.is_stretched
    wait_until(lambda: site.review() and not site.is_stretched)


def test_a_changed_hub_is_followed_and_the_old_one_left(site, new_origin):
    old = site.subscribe().hub
    site.hub = Hub(new_origin())
    site.publish(1)
    site.crawler.check()
    site.review()
    assert (old.modes, old.subscriptions) == (["subscribe", "unsubscribe"], {})
    assert site.is_stretched
    assert old.push(rss(2)).status_code == 410
    site.hub.push(rss(3))
    assert site.crawler.titles() == ["Post 1", "Post 3"]


def go_idle(site):
    unsubscribe(site.services, "local", 1)


def go_away(site):
    site.origin.serve("/feed", status=410)
    site.crawler.check()


def turn_private(site):
    site.crawler.add(site.url, "another", private=True)


def opt_out(site):
    record_choice(site.services.feeds, site.origin.host)


def drop_the_hub(site):
    site.origin.serve("/feed", rss(1))
    site.crawler.check()


@pytest.mark.parametrize("change", [go_idle, go_away, turn_private, opt_out, drop_the_hub])
def test_a_feed_that_no_longer_needs_its_hub_is_unsubscribed(site, change):
    change(site.subscribe())
    site.review()
    assert (site.hub.modes, site.hub.subscriptions) == (["subscribe", "unsubscribe"], {})
    assert (site.crawler.feed()["push"], site.crawler.record().push.hub_due_at) == (False, None)
    assert records.load(site.services.redis, 1) == {}
    assert site.hub.push(rss(2)).status_code == 410
    assert site.crawler.titles() == ["Post 1"]


def test_a_feed_that_was_merged_away_is_unsubscribed(site, clock):
    site.hub.lease = 3 * DAY
    site.subscribe()
    site.origin.serve("/new", rss(1))
    site.crawler.add(site.origin.url("/new"))
    site.origin.serve("/feed", status=301, headers={"Location": "/new"})
    for _ in range(3):
        site.crawler.check()
        clock(DAY)
    assert "feed.merged" in site.crawler.event_types()
    site.review()
    assert (site.hub.modes, site.hub.subscriptions) == (["subscribe", "unsubscribe"], {})


def test_unsubscribing_is_given_up_after_three_tries_and_a_new_reader_starts_afresh(site, clock):
    site.subscribe().hub.verifies = False
    go_idle(site)
    for _ in range(5):
        site.review()
        clock(HOUR)
    assert site.hub.modes == ["subscribe"] + ["unsubscribe"] * 3
    assert records.load(site.services.redis, 1) == {}
    site.hub.verifies = True
    assert site.subscribe().is_stretched


def test_a_private_feed_is_never_given_to_a_hub(site):
    site.crawler.add(site.url.replace("://", "://user:password@"))
    site.subscribe(private=True)
    assert site.hub.forms == []
    assert site.summary == "not subscribed: a private feed is never given to a hub"


def test_a_self_link_with_a_secret_is_not_given_to_a_hub(site):
    site.origin.serve("/other", rss(1, head=links(site.hub.url, site.origin.url("/other?token=hunter2"))))
    site.crawler.add(site.origin.url("/other"))
    site.subscribe()
    assert set(site.hub.subscriptions) == {site.url}


def test_a_hub_that_misses_an_entry_is_not_relied_on_until_it_delivers_again(site, clock):
    site.hub.lease = 10 * DAY
    site.subscribe().publish(2, 1)
    site.crawler.check()
    assert not site.is_stretched
    assert "missed an entry" in site.summary
    clock(DAY + MINUTE)
    site.review()
    assert site.hub.modes == ["subscribe"] * 2, "it may have dropped the subscription"
    assert not site.is_stretched
    site.hub.push(rss(3))
    assert site.is_stretched


def test_after_a_wipe_polling_is_normal_until_the_same_callback_is_subscribed_again(each_site, monkeypatch):
    site = each_site
    monkeypatch.setattr(review, "BATCH", 1)
    monkeypatch.setattr(sweeps, "BATCH", 5)
    for number in range(6):
        site.origin.serve(f"/{number}", rss(1, head=links(site.hub.url, site.origin.url(f"/{number}"))))
        site.crawler.add(site.origin.url(f"/{number}"))
    site.subscribe()
    before = list(site.hub.forms)
    site.hub.verifies = False
    site.services.redis.flushall()
    assert site.review()["reset"] == 7
    assert not any(feed["push"] for feed in site.crawler.feeds())
    callbacks = [form["hub.callback"] for form in site.hub.forms]
    assert sorted(callbacks[:7]) == sorted(callbacks[7:])

    assert site.hub.push(rss(2), form=before[0]).status_code == 200
    assert "Post 2" not in site.crawler.titles()
    assert site.is_due
    site.hub.verify()
    wait_until(lambda: any(feed["push"] for feed in site.crawler.feeds()))


def test_turning_websub_off_returns_polling_to_normal_and_says_why(site, new_crawler):
    site.subscribe()
    without = new_crawler().services
    assert review.review_hubs(without) == {"reset": 1}
    assert review.review_hubs(without) == {"reset": 0}
    assert not site.is_stretched
    off = {"summary": "off: set FEEDWRIGHT_REDIS_URL and FEEDWRIGHT_PUBLIC_URL"}
    assert describe(without) == describe_feed(without, site.crawler.feed()) == off
    site.review()
    assert site.is_stretched
    assert len(site.hub.forms) == 1


def test_an_erased_feed_leaves_its_hub_and_redis(site):
    site.subscribe()
    erase_feed(site.services, 1)
    site.review()
    assert (site.hub.modes, site.hub.subscriptions) == (["subscribe", "unsubscribe"], {})
    assert records.load(site.services.redis, 1) == {}
    assert site.hub.push(rss(2)).status_code == 410
