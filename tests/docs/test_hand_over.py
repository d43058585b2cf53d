"""The hand-over guide, followed from a real Miniflux. It runs where `miniflux` is on PATH."""

import shutil
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from crawler.model import DAY
from ops.servers import free_port
from tests.docs.shell import Shell
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.processes import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("miniflux"), reason="Miniflux is not on PATH")


@pytest.fixture
def miniflux(stack, postgres_url):
    listen = f"127.0.0.1:{free_port()}"
    settings = {"DATABASE_URL": f"{postgres_url}?sslmode=disable", "LISTEN_ADDR": listen}
    settings |= {
        "RUN_MIGRATIONS": "1",
        "FETCHER_ALLOW_PRIVATE_NETWORKS": "1",
        "DISABLE_SCHEDULER_SERVICE": "1",
    }
    settings |= {"CREATE_ADMIN": "1", "ADMIN_USERNAME": "ann", "ADMIN_PASSWORD": "password"}
    process = stack.enter_context(subprocess.Popen([shutil.which("miniflux")], env=settings))
    stack.callback(process.kill)
    api = stack.enter_context(httpx.Client(base_url=f"http://{listen}/v1", trust_env=False, timeout=60))

    def new_key():
        with suppress(httpx.ConnectError):
            return api.post("/api-keys", json={"description": "test"}, auth=("ann", "password")).json()[
                "token"
            ]

    api.headers["X-Auth-Token"] = wait_until(new_key)
    return api


def test_miniflux_gains_only_new_posts_at_the_switch_and_when_a_site_moves(
    miniflux, processes, new_origin, stack, tmp_path
):
    old, new = new_origin(), new_origin()
    dates = {n: time.time() - (9 - n) * DAY for n in (1, 2, 3)}

    def posts(site, **fields):
        links = {n: site.url(f"/posts/{n}") for n in sorted(dates, reverse=True)}
        items = (
            item(n, link=link, date=dates[n], **{"guid": f"{link} & co"} | fields)
            for n, link in links.items()
        )
        return rss(*items).replace("https://example.com/", site.url("/"))

    def gained():
        """The titles that Miniflux finds new when it checks every feed."""
        before = {each["id"] for each in miniflux.get("/entries").json()["entries"]}
        for feed in miniflux.get("/feeds").json():
            miniflux.put(f"/feeds/{feed['id']}/refresh").raise_for_status()
        return sorted(
            each["title"] for each in miniflux.get("/entries").json()["entries"] if each["id"] not in before
        )

    old.serve("/feed", posts(old))
    old.serve("/no-guids", posts(old, guid=None))
    old.serve("/paid?token=SECRET", posts(old))
    for path, rules in (("/feed", "article"), ("/no-guids", ""), ("/paid?token=SECRET", "")):
        miniflux.post("/feeds", json={"feed_url": old.url(path), "scraper_rules": rules}).raise_for_status()
    dates[4] = time.time() + 1  # Between Miniflux's last check and Feedwright's first.
    old.serve("/feed", posts(old))

    processes.ready(processes.start("run"))
    settings = {
        name: value for name, value in processes.environment().items() if name.startswith("FEEDWRIGHT")
    }
    settings |= {"MINIFLUX": str(miniflux.base_url.join("/")).rstrip("/"), "FEEDWRIGHT": processes.url}
    settings |= {"MINIFLUX_KEY": miniflux.headers["X-Auth-Token"], "TOKEN": "test-token"}
    shell = stack.enter_context(Shell(tmp_path, **settings))
    shell.run(f"cd {tmp_path}")
    shell.follow((ROOT / "docs/guides/hand-over.md").read_text())
    urls = [feed["feed_url"] for feed in miniflux.get("/feeds").json()]
    assert [url for url in urls if "/outputs/" not in url] == [old.url("/paid?token=SECRET")]
    news = [event for event in processes.crawler.events("entry.created") if not event["backfill"]]
    assert [event["entry"]["title"] for event in news] == gained() == ["Post 4"]

    dates.update({5: time.time(), 6: time.time()})
    old.serve("/feed", status=301, headers={"Location": new.url("/rss")})
    new.serve("/rss", posts(new))
    processes.run("refresh", old.url("/feed"))
    wait_until(lambda: "Post 6" in processes.crawler.titles())
    assert gained() == ["Post 5", "Post 6"]
    assert gained() == []
