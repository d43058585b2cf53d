"""Large and hostile documents through `feedwright poll` on SQLite: CPU and peak memory, start-up included."""

import gzip
import json
import os
import re
import time
from contextlib import ExitStack
from email.utils import formatdate
from pathlib import Path

from ops.benchmark.contender import temporary_folder
from ops.benchmark.web import Web
from ops.installation import Installation

AT_ONCE = 40
EPISODE = """<item><guid>episode-{n}</guid><title>Episode {n}</title><pubDate>{date}</pubDate>
<link>https://show.example/{n}</link><description><![CDATA[<p>{text}</p>]]></description>
<enclosure url="https://show.example/{n}.mp3" type="audio/mpeg" length="31415926"/>
<itunes:duration>41:07</itunes:duration><itunes:episode>{n}</itunes:episode></item>"""


def podcast(episodes: int, sentences: int = 25) -> bytes:
    items = (
        EPISODE.format(
            n=n,
            date=formatdate(1.6e9 + n * 3600),
            text=f"In <b>episode {n}</b> we talk at length. " * sentences,
        )
        for n in range(episodes, 0, -1)
    )
    start = '<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel>'
    return f"{start}<title>Show</title>{''.join(items)}</channel></rss>".encode()


def moved(document: bytes) -> bytes:
    """With every guid, link and enclosure changed."""
    renamed = document.replace(b"https://show.example/", b"https://host.example/media/")
    return renamed.replace(b"<guid>episode-", b"<guid>urn:host:")


def hostile() -> dict[str, bytes]:
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    feed = "<rss><channel><item><title>{}</title></item></channel></rss>"
    return {
        "a gzip bomb of 10 GB": gzip.compress(bytes(10**7)) * 1000,
        "entity expansion": f'<!DOCTYPE rss [<!ENTITY e0 "ha">{entities}]>{feed.format("&e12;")}'.encode(),
        "a million levels of nesting": feed.format("<a>" * 10**6 + "</a>" * 10**6).encode(),
        "500,000 entries": b"<rss><channel>" + b"<item><guid>1</guid></item>" * 500_000 + b"</channel></rss>",
    }


def poll(product: Installation, title: str) -> None:
    pid, megabytes = product.start("poll").pid, 0.0
    # The peak that wait4 reports starts at this process's own.
    while not (ended := os.wait4(pid, os.WNOHANG))[0]:
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            megabytes = int(peak[1]) * 1024 / 1e6
        time.sleep(0.01)
    [feed] = map(json.loads, product.run("feeds", "--json", "--limit", "1").splitlines() or ["{}"])
    entries = json.loads(product.run("status", "--json"))["entries"]
    problem = feed.get("error") or feed.get("warning") or ""
    seconds = ended[2].ru_utime + ended[2].ru_stime
    print(f"{title:44} {seconds:6.2f} s {megabytes:5.0f} MB {entries:7} entries  {problem}")


def main() -> None:
    with ExitStack() as stack:
        web = stack.enter_context(Web(AT_ONCE))

        def install(hosts: int) -> Installation:
            folder = temporary_folder(stack)
            product = Installation(
                stack, folder, database_url=f"sqlite:///{folder}/db", ca_bundle=web.ca_file
            )
            if hosts:
                product.subscribe([web.url(host, "/feed") for host in range(hosts)])
            return product

        poll(install(0), "nothing to do")
        for episodes in (500, 5000, 20_000):
            product = install(1)
            web.publish("/feed", body := podcast(episodes))
            poll(product, f"{episodes:,} episodes ({len(body) / 1e6:.1f} MB)")
            web.publish("/feed", podcast(episodes + 1))
            product.run("refresh", "--all")
            poll(product, "  and one more")
            web.publish("/feed", moved(podcast(episodes + 1)))
            product.run("refresh", "--all")
            poll(product, "  and all moved to another host")
        for title, body in hostile().items():
            web.publish("/feed", body)
            poll(install(1), title)
        web.publish("/feed", body := podcast(1000, sentences=500))
        poll(install(AT_ONCE), f"{AT_ONCE} feeds of {len(body) / 1e6:.0f} MB at once")


if __name__ == "__main__":
    main()
