"""Articles, icons and discovery through the API and the command line."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from crawler.subscriptions.readers import update_reader
from tests.content.pages import PNG, TEXT, add_feed, page, paths, publish
from tests.support.crawler import wait_until
from tests.support.web import serving

LINKS = "<link rel=alternate type=application/atom+xml href=/new title=News><link rel=icon href=/i>"


def test_the_api_opens_entries_and_gives_articles(crawler, origin):
    publish(crawler, origin, reader="ann", full_text=True)
    with serving(crawler) as api:
        refused = api.get("/v1/entries/1/article?reader=ann")
        assert (refused.status_code, refused.json()["error"]["code"]) == (402, "payment_required")
        assert api.get("/v1/entries/1").json() == crawler.entries()[0] | {"article": None}
        assert api.get("/v1/entries/2").status_code == 404
        assert origin.requests == []

        update_reader(crawler.services.feeds, "ann", plan="pro")
        opened = api.get("/v1/entries/1?reader=ann").json()
        assert TEXT in opened["article"]["content_html"]
        assert api.get("/v1/entries/1/article").json() == opened["article"]
        assert paths(origin) == ["/post"]


def test_the_api_finds_feeds_and_serves_icons_in_a_sandbox(crawler, origin):
    add_feed(crawler, origin)
    svg = '<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"><script>run()</script></svg>'
    origin.serve("/", LINKS)
    origin.serve("/i", svg)
    found = {"url": origin.url(), "feeds": [{"url": origin.url("/new"), "title": "News"}]}
    with serving(crawler) as api:
        for path in ("/v1/entries/1", "/v1/entries/1/article", "/v1/feeds/1/icon", "/v1/discover"):
            assert api.get(path, headers={"Authorization": ""}).status_code == 401
        assert api.get("/v1/discover", params={"url": origin.url()}).json() == found
        assert api.post("/v1/feeds/1/rediscover").json() == found
        assert api.get("/v1/discover", params={"url": origin.url("/none")}).status_code == 502
        assert api.get("/v1/discover", params={"url": "file:///"}).status_code == 422

        icon = api.get("/v1/feeds/1/icon")
        assert icon.text == '<svg xmlns="http://www.w3.org/2000/svg"></svg>'
        assert icon.headers["Content-Type"] == "image/svg+xml"
        assert icon.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
        assert icon.headers["X-Content-Type-Options"] == "nosniff"


def test_the_commands_work_without_a_server(processes, origin, tmp_path):
    publish(processes.crawler, origin)
    add_feed(processes.crawler, origin, "/second")
    origin.serve("/", LINKS)
    origin.serve("/i", PNG)

    article = processes.run("article", 1)
    assert (TEXT in article.stdout, article.stderr) == (True, "")
    refused = processes.run("article", 1, "--reader", "local", check=False)
    assert (refused.returncode, "need a paid plan" in refused.stderr) == (1, True)
    assert processes.json("icon", 2, "--output", "i.png")[0]["type"] == "image/png"
    assert (tmp_path / "i.png").read_bytes() == PNG
    assert processes.run("discover", 2).stdout.split() == ["URL", "TITLE", origin.url("/new"), "News"]


def test_in_a_cluster_several_processes_cause_one_fetch_from_the_worker(cluster, origin):
    publish(cluster.crawler, origin)
    add_feed(cluster.crawler, origin, "/second")
    origin.route("/post", lambda _: time.sleep(1.5) or (200, {}, page()))
    origin.serve("/favicon.ico", PNG)
    cluster.ready(
        cluster.start("worker", "--egress", "out", egresses="out=127.0.0.7"), cluster.start("serve")
    )
    api = httpx.Client(
        base_url=cluster.url, headers={"Authorization": "Bearer test-token"}, trust_env=False, timeout=60
    )

    with api, ThreadPoolExecutor() as threads:
        commands = [threads.submit(cluster.json, "article", 1) for _ in range(2)]
        wait_until(lambda: origin.requests)
        found = api.get("/v1/entries/1/article").json()
        assert found["status"] == "ok"
        assert [command.result() for command in commands] == [[found]] * 2
        assert api.get("/v1/feeds/2/icon").content == PNG

    assert paths(origin) == ["/post", "/", "/favicon.ico"]
    assert {hit.source for hit in origin.requests} == {"127.0.0.7"}


def test_no_process_loads_the_extractor_or_playwright_to_start():
    code = "import sys, crawler.cli.content, crawler.web.app, tasks.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"trafilatura", "playwright"}.isdisjoint(loaded)
