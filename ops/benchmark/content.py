"""What an article costs to extract, and how long a stored article or icon takes through the API."""

import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from crawler.content import extract
from crawler.jobs.dispatch import LocalJobs
from crawler.log import configure_logging
from crawler.model import Listed
from crawler.services import Services
from crawler.settings import Settings
from crawler.subscriptions.subscribing import subscribe
from crawler.web.server import Server
from crawler.worker.local import crawl

_WORDS = (
    "the",
    "river",
    "rose",
    "through",
    "night",
    "and",
    "by",
    "morning",
    "town",
    "had",
    "moved",
    "uphill",
)


def news_page(scale: int = 1) -> bytes:
    """1,800 words with links and pictures, amid 300 menu links, 40 teasers and 100 KB of script."""
    chance = random.Random(1)

    def words(count: int) -> str:
        return " ".join(chance.choices(_WORDS, k=count))

    story = "".join(
        f'<p>{words(30)} <a href="/on/{n}">{words(3)}</a>, <em>{words(2)}</em> {words(25)}.</p>'
        + (f'<figure><img src="/{n}.jpg"><figcaption>{words(9)}</figcaption></figure>' if n % 6 == 0 else "")
        for n in range(30 * scale)
    )
    menu = "".join(
        f'<li class="entry"><a href="/{n}"><span>{words(2)}</span></a></li>' for n in range(150 * scale)
    )
    teasers = "".join(
        f'<div class="teaser"><img src="/t{n}.jpg"><h3><a href="/{n}">{words(8)}</a></h3></div>'
        for n in range(40 * scale)
    )
    return (
        f'<!doctype html><html><head><script>state = "{words(20_000 * scale)}"</script></head><body>'
        f"<nav><ul>{menu}</ul></nav><main><article><h1>{words(8)}</h1>{story}</article>"
        f'<div class="related">{teasers}</div></main><footer><ul>{menu}</ul></footer></body></html>'
    ).encode()


def median_ms(work: Callable[[], object], clock: Callable[[], float], rounds: int) -> float:
    work()
    times = []
    for _ in range(rounds):
        started = clock()
        work()
        times.append(clock() - started)
    return 1000 * statistics.median(times)


def _extract(body: bytes) -> None:
    page = extract.read_page(body, "text/html")
    assert not extract.is_paywalled(page)
    extract.article_in(page, "https://news.example/story")


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *details: object) -> None:
        """Only the figures are printed."""


def _time_the_api(folder: Path) -> None:
    site = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    (folder / "story.html").write_bytes(news_page())
    (folder / "favicon.ico").write_bytes(b"\0\0\1\0" + bytes(15_000))
    (folder / "feed.xml").write_text("<rss><channel><item><link>/story.html</link></item></channel></rss>")
    settings = {"listen": "127.0.0.1:0", "allow_networks": "127.0.0.1", "host_rate": 6000}
    services = Services(Settings.model_validate(settings | {"database_url": f"sqlite:///{folder}/db"}))
    services.jobs = LocalJobs(services)
    services.db.migrate()
    subscribe(services, "local", [Listed(f"http://127.0.0.1:{site.server_port}/feed.xml")])
    crawl(services, threading.Event(), until_done=True)
    server = Server(services)
    threading.Thread(target=server.run, daemon=True).start()
    with requests.Session() as api:
        api.trust_env, api.headers["Authorization"] = False, f"Bearer {services.api_token}"
        [entry] = api.get(f"{server.url}/v1/entries").json()["entries"]
        for name, path in (("article", f"entries/{entry['id']}/article"), ("icon", "feeds/1/icon")):
            get = partial(api.get, f"{server.url}/v1/{path}")
            assert len(get().content) > 10_000
            print(f"a stored {name}, through the API: {median_ms(get, time.perf_counter, 200):.1f} ms")
    server.stop()


def main() -> None:
    configure_logging("error")
    for scale in (1, 10):
        body = news_page(scale)
        cost = median_ms(partial(_extract, body), time.process_time, 30 // scale)
        print(f"extracting from a page of {len(body) // 1000:,} KB: {cost:.1f} ms of CPU")
    with tempfile.TemporaryDirectory() as folder:
        _time_the_api(Path(folder))


if __name__ == "__main__":
    main()
