import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.content import queries as content_queries
from crawler.content.articles import TRY_AGAIN_AFTER, PaidPlanNeeded, article, open_entry
from crawler.entries.queries import expire_entries
from crawler.model import DAY, MINUTE, NotFound, Unavailable
from crawler.politeness import budgets, choices
from crawler.store import hosts
from crawler.subscriptions.readers import update_reader
from tests.content.pages import TEXT, page, paths, publish
from tests.support.crawler import wait_until
from tests.support.documents import item, rss


def test_many_asking_at_once_cost_one_request(each_crawler, origin):
    publish(each_crawler, origin)
    origin.route(
        "/post", lambda _: time.sleep(0.2) or (200, {}, page("<img src=/i.png><script src=/s></script>"))
    )
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda _: article(each_crawler.services, 1), range(16)))
    assert found == [found[0]] * 16
    assert (found[0]["status"], found[0]["url"]) == ("ok", origin.url("/post"))
    assert TEXT in found[0]["content_html"]
    assert paths(origin) == ["/post"]


def test_a_corrected_entry_gets_its_article_afresh(crawler, origin, clock):
    crawler.add(origin.url("/feed"))
    for word in ("Tuesday", "Wednesday", "Friday"):
        crawler.check()
        clock(2 * DAY)
        origin.serve("/feed", rss(item(1, link=origin.url("/post"), description=word)))
        origin.serve("/post", page(f"<p>The weir is mended on {word}.</p>"))
        crawler.check()
        assert all(word in article(crawler.services, 1)["content_html"] for _ in range(2))
    assert len(origin.hits("/post")) == 3


def test_the_page_is_visited_as_by_a_stranger(crawler, origin):
    publish(crawler, origin, origin.url("/hop").replace("//", "//ann:secret@"))
    origin.serve("/hop", status=302, headers={"Location": "/b/post", "Set-Cookie": "meter=1"})
    origin.serve("/b/post", page("<img src=i.png>"))
    assert f'src="{origin.url("/b/i.png")}"' in article(crawler.services, 1)["content_html"]
    assert [set(hit.headers) for hit in origin.requests] == [
        {"Host", "User-Agent", "Accept", "Accept-Encoding"}
    ] * 2


@pytest.mark.parametrize("status", [200, 402])
def test_a_page_that_is_not_free_is_left_alone(crawler, origin, status):
    publish(crawler, origin)
    origin.serve("/post", page(head='<meta itemprop="isAccessibleForFree" content="false">'), status)
    expected = {"status": "not_free", "url": origin.url("/post"), "content_html": None, "error": None}
    for _ in range(2):
        assert article(crawler.services, 1).items() >= expected.items()
    assert paths(origin) == ["/post"]


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ((page(), 500), "HTTP 500"),
        (("", 404), "HTTP 404"),
        (("%PDF", 200, {"Content-Type": "application/pdf"}), "not lead to a web page"),
        (("<script>app()</script>",), "no article"),
        (
            ("<div>Enable JavaScript and cookies to continue</div><script>_cf_chl_opt={}</script>",),
            "challenge",
        ),
        (("<p>One moment, please.</p>", 200, {"cf-mitigated": "challenge"}), "challenge"),
        (("<body><noscript>Turn scripts on.</noscript><div id=root>Wait</div>",), "from scripts"),
        (("<body><p>Loading...</p><script src=app.js></script>",), "from scripts"),
        (("x" * 5001,), "FEEDWRIGHT_MAX_ARTICLE_BYTES"),
    ],
)
def test_a_failure_is_kept_for_a_while_only(new_crawler, origin, clock, answer, error):
    crawler = new_crawler(max_article_bytes=5000)
    publish(crawler, origin)
    origin.serve("/post", *answer)
    assert error in article(crawler.services, 1)["error"]
    origin.serve("/post", page())
    assert article(crawler.services, 1)["status"] == "failed"
    clock(TRY_AGAIN_AFTER + 1)
    assert article(crawler.services, 1)["status"] == "ok"
    assert len(origin.requests) == 2


def test_a_busy_host_is_not_a_failure_and_the_entry_still_opens(crawler, origin, monkeypatch, clock):
    publish(crawler, origin, full_text=True)
    update_reader(crawler.services.feeds, "local", plan="pro")
    monkeypatch.setattr(budgets, "PATIENCE", 0)
    with crawler.db.write() as tx:
        hosts.borrow(tx, origin.host, time.time() + 1, time.time() + 60)
    with pytest.raises(Unavailable):
        article(crawler.services, 1)
    assert open_entry(crawler.services, 1, "local")["article"] is None
    clock(61)
    assert article(crawler.services, 1)["status"] == "ok"


def test_an_opt_out_holds_until_it_is_undone(crawler, origin, monkeypatch):
    monkeypatch.setattr("crawler.store.copies.STALE_AFTER", 0)
    publish(crawler, origin)
    choices.record_choice(crawler.services.feeds, origin.host)
    assert "opted out" in article(crawler.services, 1)["error"]
    assert origin.requests == []
    choices.withdraw_choice(crawler.services.feeds, origin.host)
    assert article(crawler.services, 1)["status"] == "ok"


def test_a_refused_address_is_not_remembered(crawler, new_crawler, origin):
    publish(crawler, origin)
    assert "private or special" in article(new_crawler(allow_networks="").services, 1)["error"]
    assert article(crawler.services, 1)["status"] == "ok"


@pytest.mark.parametrize(
    "body",
    [
        "<body><article><p>The school is closed today.</p></article><script src=/awswaf.js></script>",
        "<body><noscript>Enable JavaScript.</noscript><p>The school is closed.</p><script></script>",
        "<body><div>The school is closed today.</div>",
        f"<body><div>The school is closed. Just a moment... {TEXT * 20}</div><script></script>",
    ],
    ids=["defended", "noscript", "plain", "quoting"],
)
def test_a_real_article_is_not_taken_for_a_challenge_or_a_shell(crawler, origin, body):
    publish(crawler, origin)
    origin.serve("/post", f"<html>{body}</html>")
    assert "The school is closed" in article(crawler.services, 1)["content_html"]


@pytest.mark.parametrize("status", [429, 503])
def test_a_site_that_says_to_slow_down_is_paused_for_a_minute_each_time(each_crawler, origin, clock, status):
    services = each_crawler.services
    origin.serve("/post", status=status, headers={"Retry-After": "3600"})
    origin.serve("/feed", rss(*(item(n, link=origin.url(f"/post?{n}")) for n in range(3))))
    each_crawler.add(origin.url("/feed"))
    each_crawler.poll()
    for entry_id in (1, 2):
        assert article(services, entry_id)["status"] == "failed"
        with pytest.raises(Unavailable, match="paused"):
            article(services, 3)
        clock(MINUTE + 1)
    assert len(origin.hits("/post")) == 2

    # The first feed to be told the same is still only the first.
    origin.serve("/feed", status=status, headers={"Retry-After": "3600"})
    each_crawler.check()
    clock(MINUTE + 1)
    origin.serve("/post", page())
    assert article(services, 3)["status"] == "ok"


def test_many_waiting_for_a_slow_host_do_not_hold_up_another(crawler, new_origin):
    slow, fast, go_on = new_origin(), new_origin(), threading.Event()
    slow.route("/post", lambda _: go_on.wait(60) and (404, {}, ""))
    publish(crawler, fast)
    fast.serve("/feed", rss(*(item(n, link=slow.url(f"/post?{n}")) for n in range(2, 38))))
    crawler.check()
    with ThreadPoolExecutor(40) as threads:
        waiting = [threads.submit(article, crawler.services, n) for n in range(2, 38)]
        try:
            wait_until(lambda: slow.requests and all(each.running() for each in waiting))
            time.sleep(0.5)  # For them to take whatever slots they can.
            assert article(crawler.services, 1)["status"] == "ok"
            assert not any(each.done() for each in waiting)
        finally:
            go_on.set()


def test_an_entry_whose_link_changes_gets_the_new_page(crawler, origin):
    publish(crawler, origin)
    article(crawler.services, 1)
    origin.serve("/feed", rss(item(1, link=origin.url("/right"))))
    origin.serve("/right", page("<p>The corrected story.</p>"))
    crawler.check()
    assert "corrected" in article(crawler.services, 1)["content_html"]


def test_an_entry_without_a_link_has_no_article(crawler, origin):
    origin.serve("/feed", rss(item(1, link=None)))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    assert article(crawler.services, 1)["error"] == "the entry has no usable link"
    with pytest.raises(NotFound):
        article(crawler.services, 10**30)


def test_a_named_reader_needs_a_paid_plan_even_for_a_stored_article(crawler, new_crawler, origin):
    publish(crawler, origin, reader="ann")
    article(crawler.services, 1)
    with pytest.raises(PaidPlanNeeded):
        article(crawler.services, 1, "ann")
    with pytest.raises(NotFound):
        article(crawler.services, 1, "nobody")
    lenient = new_crawler(policy_overrides={"articles_need_paid_plan": False})
    assert article(lenient.services, 1, "ann")["status"] == "ok"
    update_reader(crawler.services.feeds, "ann", plan="team")
    assert article(crawler.services, 1, "ann")["status"] == "ok"


def test_always_full_text_fetches_only_when_its_paying_reader_opens_the_entry(crawler, origin):
    publish(crawler, origin, reader="ann", full_text=True)
    crawler.add(origin.url("/feed"), "bob")
    update_reader(crawler.services.feeds, "bob", plan="pro")
    assert [open_entry(crawler.services, 1, reader)["article"] for reader in ("ann", "bob", None)] == [
        None
    ] * 3
    update_reader(crawler.services.feeds, "ann", plan="pro")
    crawler.check()
    crawler.entries(reader="ann")
    assert origin.hits("/post") == []
    assert open_entry(crawler.services, 1, "ann")["article"]["status"] == "ok"


def test_articles_expire_with_their_entries(each_crawler, origin, clock):
    publish(each_crawler, origin)
    clock(2 * DAY)
    origin.serve("/feed", rss(item(2, link=origin.url("/post?2"))))
    each_crawler.check()
    for entry in each_crawler.entries():
        article(each_crawler.services, entry["id"])
    with each_crawler.db.write() as tx:
        assert content_queries.expire(tx) == 0
        for before in (time.time() - DAY, time.time() + 1):
            assert expire_entries(tx, before, limit=10) == 1
            assert content_queries.expire(tx) == 1
