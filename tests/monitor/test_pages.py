"""The operator's pages, the metrics and the health checks, over HTTP."""

import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.chromium import chromium
from tests.support.documents import item, rss
from tests.support.web import serving

PRIVATE = ["/operator", "/operator/feeds", "/operator/feeds/1", "/metrics"]


@pytest.fixture
def client(stack, crawler):
    return stack.enter_context(serving(crawler))


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([s.name.removeprefix("feedwright_"), *s.labels.values()]): s.value for s in samples}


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
        assert "Redis does not answer" in client.get("/operator").text
        assert client.get("/readyz").status_code == 200


def test_an_egress_that_was_taken_out_is_not_reported_as_lacking_workers(cluster):
    with cluster.crawler.db.write() as tx:
        tx.counters[f"minute:{int(time.time() // 60)}:old:ok"] += 1
    with serving(cluster.crawler) as client:
        assert [name for name in scrape(client) if name.startswith("workers")] == ["workers default"]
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
        finally:
            postgres.start()
        assert anyone.get("/readyz").status_code == 200


def test_a_search_finds_feeds_by_id_url_or_domain(each_crawler):
    for url in ["example.com/", "example.com/b", "blog.example.com/c", "example.org/d"]:
        each_crawler.add(f"https://{url}")
    with serving(each_crawler) as client:

        def find(text):
            response = client.get("/operator/feeds", params={"q": text})
            if response.is_redirect:
                return response.headers["Location"]
            return [n for n in range(1, 5) if f'feeds/{n}"' in response.raise_for_status().text]

        assert find("2") == find(" https://example.com/b ") == find("example.com/b") == "feeds/2"
        assert find("Example.COM") == find("https://example.com/unknown") == [1, 2, 3]
        assert find("blog.example.com") == "feeds/3"
        for text in ["99", "9" * 50, "²", "other.net", "two words", "%", "\0", "http://[", "x" * 9000]:
            assert find(text) == []
        assert client.get("/operator/feeds", params={"cause": "\0"}).status_code == 200
        assert client.get(f"/operator/feeds/{10**25}").status_code == 404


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
    assert f"{origin.host}:{origin.port}/feed" in pages[2]
    for page in pages:
        assert not [text for text in ("hunter2", "alice", "<script", "<img", "<b>") if text in page]


def test_an_operator_gets_from_the_overview_to_a_failing_feed(crawler, client, crawl_a_small_web):
    busy = crawl_a_small_web(crawler)
    with chromium() as browser:
        page = browser.new_page(http_credentials={"username": "feedwright", "password": "test-token"})
        page.goto(f"{client.base_url}/operator")
        page.get_by_role("link", name="not_found").click()
        page.get_by_role("link", name="Untitled").click()
        assert "404" in page.locator(".notice").inner_text()
        page.get_by_role("searchbox").fill(busy.url("/1"))
        page.get_by_role("button", name="Find").click()
        page.wait_for_url("**/operator/feeds/2")
        assert "Post 2" in page.locator("main").inner_text()
