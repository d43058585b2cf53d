"""Flower as an operator uses it. This is also the contract for its internals, which our adapter relies on."""

import httpx

from ops.servers import free_port
from tests.support.chromium import chromium
from tests.support.crawler import wait_until
from tests.support.documents import rss


def test_a_check_can_be_found_and_opened_among_the_tasks_of_a_worker_that_started_later(cluster, origin):
    crawler, url = cluster.crawler, f"http://127.0.0.1:{free_port()}"
    cluster.constants["tasks.flower_adapter.LOOK_FOR_WORKERS_EVERY"] = 0.5
    [process] = cluster.ready(cluster.start("flower", "--listen", url.removeprefix("http://")))
    flower = httpx.Client(base_url=url, auth=("feedwright", "test-token"), trust_env=False)
    assert (flower.get("/metrics", auth=None).status_code, flower.get("/metrics").status_code) == (401, 200)

    cluster.ready(cluster.start("worker"), cluster.start("beat"))
    wait_until(lambda: flower.get("/api/workers").json())
    origin.serve("/feed", rss(1))
    feed_id = crawler.add(origin.url("/feed"))
    [check] = wait_until(lambda: crawler.checks(feed_id))
    lease = check["id"].partition("-")[0]
    wait_until(lambda: flower.get("/api/tasks", params={"state": "SUCCESS"}).json())
    assert list(flower.get("/api/tasks").json()) == [lease]

    with chromium() as browser:
        page = browser.new_page(http_credentials={"username": "feedwright", "password": "test-token"})
        page.goto(f"{url}/tasks")
        page.wait_for_selector(f"a[title='{lease}']")
        page.click(f"a[title='{lease}']")
        page.wait_for_url(f"**/task/{lease}")
        assert f"'lease': '{lease}'" in page.inner_text("body")

    process.terminate()
    assert process.wait(30) == 0
