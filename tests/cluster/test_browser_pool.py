"""The browser pool in a real cluster: what is sent to it, how often, and how it ends."""

import shutil

import psutil
import pytest

from tests.fetch.test_browser import HTML, PASS, challenge, chromiums, is_alive, page
from tests.support.crawler import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


def by_browser(hit):
    return "Sec-Fetch-Mode" in hit.headers or "Upgrade-Insecure-Requests" in hit.headers


def test_only_a_challenge_goes_to_the_browser_and_only_once(cluster, new_origin):
    crawler = cluster.crawler
    passed, stubborn, missing, gone, redirected, endless = (new_origin() for _ in range(6))
    challenge(passed)
    challenge(stubborn, "location = '/refused'")
    missing.serve("/feed", page(PASS), 404, HTML)
    gone.serve("/feed", page(PASS), 410, HTML)
    redirected.serve("/feed", status=302, headers={"Location": gone.url("/feed")})
    cluster.settings["egresses"] = "out=127.0.0.7"
    pool = cluster.start("worker", "--egress", "out", "--browser")
    cluster.ready(pool, cluster.start("worker", "--egress", "out"), cluster.start("beat"))

    ids = [crawler.add(site.url("/feed")) for site in (passed, stubborn, missing, gone, redirected)]
    wait_until(lambda: all(crawler.feed(feed_id)["checked_at"] for feed_id in ids))
    wait_until(lambda: not crawler.status()["due"])

    assert [(feed["cause"], feed["failures"]) for feed in crawler.feeds()] == [
        (None, 0),
        ("challenge", 1),
        ("not_found", 1),
        ("gone", 1),
        ("gone", 1),
    ]
    assert crawler.titles() == ["Café"]
    assert [by_browser(hit) for hit in passed.requests] == [False, True, True]
    assert [by_browser(hit) for hit in stubborn.hits("/feed")] == [False, True]
    assert [by_browser(hit) for hit in missing.requests + gone.requests + redirected.requests] == [False] * 4
    assert len({(hit.headers["User-Agent"], hit.source) for hit in passed.requests}) == 1

    # Killed in the middle of a page that never ends, the worker leaves no Chromium behind.
    challenge(endless, "await fetch('/running'); for (;;) {}")
    crawler.add(endless.url("/feed"))
    wait_until(lambda: endless.hits("/running"))
    worker = psutil.Process(pool.pid)
    assert chromiums(worker)
    children = worker.children(recursive=True)
    pool.kill()
    wait_until(lambda: not any(map(is_alive, children)))
