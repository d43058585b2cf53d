"""Trying Feedwright with no internet, on sample sites that it serves itself."""

import os
import time
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crawler.cli.app import command
from crawler.cli.printing import note
from crawler.cli.subscribe import add_feeds
from crawler.model import LOCAL_READER, InvalidInput

if TYPE_CHECKING:
    from crawler.services import Services

USUAL_PORT = 8401
DEMO_FEEDS = ("/blog/feed.xml", "/podcast/feed.xml", "/news/sitemap.xml")
# An installation's first feed is always number 1.
BLOG_FEED_ID = 1
# Seconds. By then each feed has been checked, at the usual request a second.
PUBLISH_AFTER = 6


@command
def sample_sites(port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = USUAL_PORT) -> None:
    """Serve the sites that the tutorial and the guides crawl."""
    from crawler.sample_sites import SampleServer

    try:
        server = SampleServer("127.0.0.1", port)
    except OSError as error:
        problem = f"the sample sites cannot use port {port}: {error.strerror}. Are they running already?"
        raise InvalidInput(problem) from error
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


class Demo:
    """What `run --demo` adds: the sample sites, and a database that is thrown away.

    Make it before the process reads its settings.
    """

    def __init__(self) -> None:
        from crawler import threads
        from crawler.sample_sites import SampleServer

        self._folder = TemporaryDirectory(prefix="feedwright-demo-")
        # The shell may have the settings of a real installation, which the demo must not touch.
        for name in list(os.environ):
            if name.upper().startswith("FEEDWRIGHT_") and name != "FEEDWRIGHT_LISTEN":
                del os.environ[name]
        os.environ["FEEDWRIGHT_DATABASE_URL"] = f"sqlite:///{self._folder.name}/demo.db"
        self._server = SampleServer("127.0.0.1", 0)
        threads.start("sample sites", self._server.serve_forever)

    def subscribe(self, services: "Services") -> None:
        from crawler import threads

        for client in services.clients.values():
            client.route.guard.open_one_port("127.0.0.1", self._server.server_port)
        add_feeds(services, LOCAL_READER, [self._server.sites.url + path for path in DEMO_FEEDS])
        threads.start("sample publisher", lambda: self._publish(services))

    def explain(self, url: str, token: str) -> None:
        note("This is a demo on sample sites. Ctrl-C stops it, and nothing is kept.")
        note(f"See the crawl at {url}/operator, with any user name and the password {token}")
        note(f"Try the API at {url}/docs, with the same password as the token.")

    def close(self) -> None:
        self._folder.cleanup()

    def _publish(self, services: "Services") -> None:
        from crawler.scheduling.refreshes import refresh

        time.sleep(PUBLISH_AFTER)
        note("The blog publishes a post. Its feed is checked again, and only that post is new:")
        self._server.sites.act("/blog/publish", "Hot off the press")
        refresh(services.feeds, [BLOG_FEED_ID])
