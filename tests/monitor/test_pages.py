"""The operator's pages, the metrics and the health checks, over HTTP."""

import time

import httpx
import pytest

from crawler.model import Listed
from crawler.politeness.choices import record_choice
from crawler.scheduling import fleet
from crawler.store import progress
from crawler.subscriptions import subscribing
from tests.support.chromium import chromium
from tests.support.documents import item, rss
from tests.support.web import scrape, serving

PRIVATE = ["/operator", "/operator/feeds", "/operator/feeds/1", "/operator/opt-outs", "/metrics"]


@pytest.fixture
def client(stack, crawler):
    return stack.enter_context(serving(crawler))


def test_the_pages_take_the_token_as_a_bearer_or_a_password_and_nothing_else(crawler, client):
    crawler.add("https://example.com/feed")
    wrong = ["", "Bearer", "Bearer wrong", "Basic !", "Basic /w==", "Basic dGVzdC10b2tlbjo="]
    for path in PRIVATE:
        assert client.get(path).status_code == 200
        assert client.get(path, auth=("anyone", "test-token")).status_code == 200
        for header in wrong:
            response = client.get(path, headers={"Authorization": header})
            assert response.status_code == 401
            assert response.headers["WWW-Authenticate"].startswith("Basic")


def test_metrics_cover_the_schedule_and_every_attempt(each_crawler, crawl_a_small_web):
    crawl_a_small_web(each_crawler)
    with serving(each_crawler) as client:
        found = scrape(client)
    expected = {
        "lag_seconds": 0,
        "feeds active": 3,
        "failing_feeds forbidden": 1,
        "paused_hosts": 1,
        "stored_entries": 6,
        "checks_total default ok": 3,
        "checks_total default not_found": 1,
        "checks_total default dns": 0,
        "fetch_seconds_bucket 60.0": 6,
        "fetch_seconds_count": 6,
        "webhooks active": 0,
    }
    assert found.items() >= expected.items()
    assert "redis_up" not in found


def test_without_redis_the_web_process_stays_ready_and_says_what_is_wrong(
    new_crawler, postgres_url, redis_server
):
    settings = {"redis_url": redis_server.url, "public_url": "https://crawl.example"}
    with serving(new_crawler(database_url=postgres_url, **settings)) as client:
        expected = {"redis_up": 1, "workers default": 0, "tick_age_seconds": float("inf")}
        assert scrape(client).items() >= expected.items()
        assert "Beat is silent" in client.get("/operator").text
        redis_server.stop()
        assert scrape(client)["redis_up"] == 0
        assert "Redis cannot be used" in client.get("/operator").text
        assert client.get("/readyz").status_code == 200


def test_an_egress_that_was_taken_out_is_not_reported_as_lacking_workers(cluster):
    with cluster.crawler.db.write() as tx:
        tx.counters[f"minute:{int(time.time() // 60)}:old:ok"] += 1
    with serving(cluster.crawler) as client:
        assert [name for name in scrape(client) if name.startswith("workers ")] == ["workers default"]
        assert "retired" in client.get("/operator").text


def test_without_its_database_the_web_process_is_alive_but_not_ready(new_crawler, postgres, postgres_url):
    with serving(new_crawler(database_url=postgres_url)) as client:
        anyone = httpx.Client(base_url=client.base_url, trust_env=False)
        assert anyone.get("/readyz").status_code == 200
        postgres.stop()
        try:
            ready, alive = anyone.get("/readyz"), anyone.get("/healthz")
            assert (ready.status_code, alive.status_code) == (503, 200)
            assert "postgres" not in ready.text
            assert client.get("/metrics").status_code == 503
            for path in PRIVATE[:-1]:
                page = client.get(path)
                assert (page.status_code, "<h1" in page.text, "database is down" in page.text) == (
                    503,
                    True,
                    True,
                )
        finally:
            postgres.start()
        assert anyone.get("/readyz").status_code == 200


def test_the_pages_show_no_credentials_no_query_and_no_markup_from_a_feed(crawler, client, origin):
    title = "<script>alert(1)</script>"
    origin.serve("/feed", rss(item(1, title=f"&lt;b&gt; {title}"), title="&lt;img src=x&gt;"))
    url = origin.url("/feed?a=(1)&key=hunter2").replace("://", "://alice:hunter2@")
    crawler.add(url)
    crawler.add(url.replace("/feed", "/missing"))
    crawler.poll()
    paths = [*PRIVATE, "/operator/feeds/2", "/operator/feeds?cause=not_found"]
    pages = [client.get(path).text for path in paths]
    pages += [client.get("/operator/feeds", params={"q": q}).text for q in (origin.host, url + "2", title)]
    assert f"{origin.host}:{origin.port}/…" in pages[2]
    for page in pages:
        assert not [
            text for text in ("hunter2", "alice", "/missing", "<script>", "<img", "<b>") if text in page
        ]


def test_an_operator_gets_from_the_overview_to_a_failing_feed(crawler, client, crawl_a_small_web):
    busy = crawl_a_small_web(crawler)
    with chromium() as browser:
        page = browser.new_page(http_credentials={"username": "feedwright", "password": "test-token"})
        page.set_viewport_size({"width": 340, "height": 700})
        page.goto(f"{client.base_url}/operator")
        page.get_by_role("link", name="not_found").click()
        why = page.get_by_text("HTTP 404").bounding_box()
        assert why["x"] + why["width"] <= 340
        page.get_by_role("link", name="Untitled").click()
        assert "404" in page.locator(".notice").inner_text()
        page.get_by_role("searchbox").fill(busy.url("/1"))
        page.get_by_role("button", name="Find").click()
        page.wait_for_url("**/operator/feeds/2")
        assert "Post 2" in page.locator("main").inner_text()


def test_a_title_keeps_its_question_marks(crawler, client, origin):
    origin.serve("/feed", rss(item(1, title="AC/DC?Yes"), title="What?! Weekly"))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    page = client.get("/operator/feeds/1").text
    assert "What?! Weekly" in page and "AC/DC?Yes" in page


def test_a_host_that_was_just_imported_leads_the_busiest(crawler, crawl_a_small_web, monkeypatch):
    monkeypatch.setattr(progress, "SAMPLE", 50)
    crawl_a_small_web(crawler)
    subscribing.subscribe(crawler.services, "ann", [Listed(f"https://{n}.big.test/") for n in range(200)])
    with crawler.db.read() as tx:
        first, *_ = progress.busiest_hosts(tx, 60, 10)
    assert (first["host"], first["feeds"], first["estimated"]) == ("big.test", 200, False)


def test_the_overview_links_to_feeds_by_state_and_to_who_opted_out(crawler, client):
    crawler.add("https://stays.test/feed")
    crawler.add("https://blog.leaves.test/feed")
    record_choice(crawler.services.feeds, "leaves.test", min_interval=None, requested_by="Eve", why="<costs>")
    overview = client.get("/operator").text
    assert all(f"feeds?state={state}" in overview for state in ("gone", "idle", "opted_out"))
    for path in ("feeds?state=opted_out", "opt-outs", "feeds/2"):
        page = client.get(f"/operator/{path}").text
        assert all(text in page for text in ("leaves.test", "Eve", "&lt;costs&gt;", " UTC"))
        assert "stays.test" not in page


def test_an_open_overview_notices_that_a_worker_has_stopped(cluster, monkeypatch):
    monkeypatch.setattr(fleet, "DEAD_AFTER", 600)
    redis = cluster.crawler.services.redis
    fleet.announce(redis, fleet.Heartbeat("one", "default"))
    with serving(cluster.crawler) as client, chromium() as browser:
        page = browser.new_page(http_credentials={"username": "feedwright", "password": "test-token"})
        page.set_viewport_size({"width": 340, "height": 700})
        complaints = []
        page.on("console", lambda message: complaints.append(message))
        page.clock.install()
        page.goto(f"{client.base_url}/operator")
        page.get_by_role("searchbox").fill("half typed")
        assert "No worker" not in page.locator("#notices").inner_text()
        page.locator(".scroll").first.evaluate("table => table.scrollLeft = 50")
        redis.delete(fleet.WORKERS)
        page.clock.run_for(5000)
        page.locator("#notices").get_by_text("No worker is running for egress default").wait_for()
        assert page.get_by_role("searchbox").input_value() == "half typed"
        assert (page.locator(".scroll").first.evaluate("table => table.scrollLeft"), complaints) == (50, [])
