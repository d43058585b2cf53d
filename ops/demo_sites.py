"""The demo's eventful sites: feeds that fail, move or push, a WebSub hub, a webhook and the tutorial's."""

import hmac
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from itertools import count
from random import Random
from socketserver import TCPServer, ThreadingTCPServer
from urllib.parse import parse_qsl

import requests

from crawler.sample_sites import SampleServer
from ops.benchmark.generated import Blog, Writer

Answer = tuple[int, dict[str, str], bytes]
Site = Callable[[BaseHTTPRequestHandler], Answer]

SAMPLE_FEEDS = ("/blog/feed.xml", "/podcast/feed.xml", "/news/sitemap.xml", "/alerts/feed.xml")


class Sites:
    """Each has a loopback address of its own, which makes it a host of its own."""

    def __init__(self, stack: ExitStack, blocked: str) -> None:
        """One site refuses requests from the address `blocked`."""
        self._stack, self._numbers = stack, count(1)
        self._writer = Writer(Random(2))
        self._pushing: dict[str, Blog] = {}
        self._subscribers: dict[str, dict[str, str]] = {}
        self._hub = self._serve(self._take_subscription)
        self.webhook_url = self._serve(self._take_events)

        feed = Blog(self._writer, self._hub, 10).render(time.time())
        new_home = self._serve(lambda _: (200, {}, feed))
        sites: list[tuple[int, Site]] = [
            (3, self._pushing_feed),
            (2, lambda request: (301, {"Location": new_home + request.path}, b"")),
            (4, lambda _: (404, {}, b"Not found")),
            (1, lambda _: (410, {}, b"Gone")),
            (3, lambda _: (500, {}, b"The database is away")),
            (2, lambda _: (200, {"Content-Type": "text/html"}, b"<html><body>Domain for sale</body></html>")),
            (2, lambda _: (429, {"Retry-After": "1800"}, b"Slow down")),
            *[
                (
                    1,
                    lambda request: (
                        (403, {}, b"") if request.client_address[0] == blocked else (200, {}, feed)
                    ),
                )
            ]
            * 6,
        ]
        homes = [(feeds, self._serve(site)) for feeds, site in sites]
        self.urls = [f"{home}/feed-{number}.rss" for feeds, home in homes for number in range(feeds)]

        samples = SampleServer(self._next_address(), 0)
        self._start(samples)
        self.urls += [samples.sites.url + path for path in SAMPLE_FEEDS]

    def post(self) -> None:
        """Add entries to each feed that has a subscriber, and push it."""
        for topic, form in list(self._subscribers.items()):
            self._pushing[topic].post()
            body = self._pushing[topic].render(time.time())
            signature = hmac.new(form["hub.secret"].encode(), body, "sha256").hexdigest()
            headers = {"Content-Type": "application/rss+xml", "X-Hub-Signature": f"sha256={signature}"}
            requests.post(form["hub.callback"], body, headers=headers, timeout=10)

    def _pushing_feed(self, request: BaseHTTPRequestHandler) -> Answer:
        topic = f"http://{request.headers['Host']}{request.path}"
        if topic not in self._pushing:
            self._pushing[topic] = Blog(self._writer, self._hub, 20)
        links = f'<{self._hub}/>; rel="hub", <{topic}>; rel="self"'
        return 200, {"Link": links}, self._pushing[topic].render(time.time())

    def _take_subscription(self, request: BaseHTTPRequestHandler) -> Answer:
        form = dict(parse_qsl(_body(request).decode()))
        threading.Timer(0.5, self._verify, [form]).start()
        return 202, {}, b""

    def _verify(self, form: dict[str, str]) -> None:
        query = {name: form[name] for name in ("hub.mode", "hub.topic")}
        query |= {"hub.challenge": "demo", "hub.lease_seconds": "86400"}
        if requests.get(form["hub.callback"], query, timeout=10).text != "demo":
            return
        if form["hub.mode"] == "subscribe":
            self._subscribers[form["hub.topic"]] = form
        else:
            self._subscribers.pop(form["hub.topic"], None)

    def _take_events(self, request: BaseHTTPRequestHandler) -> Answer:
        _body(request)
        return 200, {}, b""

    def _serve(self, site: Site) -> str:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, headers, body = site(self)
                self.send_response(status)
                for name, value in (headers | {"Content-Length": str(len(body))}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_: object) -> None:
                pass

        address = self._next_address()
        server = ThreadingTCPServer((address, 0), Handler)
        self._start(server)
        return f"http://{address}:{server.server_address[1]}"

    def _next_address(self) -> str:
        return f"127.2.0.{next(self._numbers)}"

    def _start(self, server: TCPServer) -> None:
        self._stack.enter_context(server)
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        self._stack.callback(server.shutdown)


def _body(request: BaseHTTPRequestHandler) -> bytes:
    return request.rfile.read(int(request.headers.get("Content-Length", 0)))
