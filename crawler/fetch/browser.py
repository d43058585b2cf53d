"""One try at a JavaScript challenge, in a Chromium that has no network but the one HTTP client."""

import asyncio
import os
import re
import shutil
import time
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crawler.fetch.body import Body
from crawler.fetch.client import REDIRECTS, Client
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request, Response, user_agent
from crawler.model import FeedwrightError, InvalidInput, Outcome, Unavailable
from crawler.policy import answers, urls
from crawler.settings import Settings
from crawler.threads import Pool

if TYPE_CHECKING:
    from playwright import async_api as playwright

# A page that needs more is going round in circles at the publisher's cost.
MOST_REQUESTS = 50
MOST_CHALLENGES = 3
# Starting Chromium is our own business, and is not counted against the server.
START_WITHIN = 60

_FLAGS = [
    # Whatever is not intercepted, such as a WebSocket, finds no host. IP addresses are covered too.
    # Versions differ in how they spell that.
    "--host-resolver-rules=MAP * ^NOTFOUND, MAP * ~NOTFOUND",
    "--no-proxy-server",
    # Should a page get hold of WebRTC after all: its UDP does not ask the resolver.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
]
# Chromium runs strangers' scripts, and the rest of our environment may hold passwords.
_ENVIRONMENT = ("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "CHROME_DEVEL_SANDBOX")
_NEEDED = {"Document", "Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"}
_NOT_SENT = re.compile(r"referer|user-agent|accept-encoding|sec-ch-.*", re.IGNORECASE)
# The client has already undone these.
_NOT_SHOWN = {"content-encoding", "content-length", "transfer-encoding"}
_FEED_START = re.compile(rb"<(?:\w+:)?(?:rss|feed|RDF)[\s>]|jsonfeed\.org")


class Browser:
    """Each fetch has a Chromium of its own, so nothing outlives a check and a crash costs no other."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._path = settings.chromium or shutil.which("chromium") or shutil.which("chromium-browser")
        if not self._path:
            raise InvalidInput("the browser pool needs Chromium: install it, or set FEEDWRIGHT_CHROMIUM")
        if os.geteuid() == 0 and not settings.chromium_allow_root:
            raise InvalidInput(
                "as root, Chromium would run strangers' scripts with no sandbox:"
                " run the browser pool as another user, or set FEEDWRIGHT_CHROMIUM_ALLOW_ROOT=true"
            )
        try:
            asyncio.run(self._try_starting())
        except ImportError as error:
            raise InvalidInput("the browser pool needs Playwright: install feedwright[browser]") from error
        except Unavailable as error:
            raise InvalidInput(str(error)) from error

    def fetch(self, request: Request) -> Response:
        """The server's own answer once the challenge is passed, or else the challenge."""
        return asyncio.run(self._fetch(request))

    async def _fetch(self, request: Request) -> Response:
        async with self._chromium() as chromium:
            visit = _Visit(self._client, self._settings, request)
            await asyncio.wait_for(visit.open_tab(chromium), START_WITHIN)
            return await visit.run()

    async def _try_starting(self) -> None:
        async with self._chromium():
            pass

    @asynccontextmanager
    async def _chromium(self) -> AsyncIterator["playwright.Browser"]:
        """Driven through pipes, whose closing ends it however this process ends."""
        from playwright.async_api import Error, async_playwright

        async with async_playwright() as driver:
            try:
                chromium = await driver.chromium.launch(
                    executable_path=self._path,
                    args=_FLAGS,
                    chromium_sandbox=os.geteuid() != 0,  # It refuses to sandbox itself as root.
                    env={name: os.environ[name] for name in _ENVIRONMENT if name in os.environ},
                    timeout=START_WITHIN * 1000,
                )
                yield chromium
            except Error as error:
                cause = "it has no usable sandbox" if "sandboxing failed" in error.message else error.message
                raise Unavailable(f"cannot run {self._path}: {cause.splitlines()[0]}") from error


class _Visit:
    """Answers each request that Chromium makes, and watches the tab's own for the feed."""

    def __init__(self, client: Client, settings: Settings, request: Request) -> None:
        self._client, self._settings, self._request = client, settings, request
        self._agent = request.headers.get("User-Agent") or user_agent(settings)
        self._threads = Pool("browser", 4)
        self._over = asyncio.Event()
        self._result: Response | FeedwrightError | None = None
        self._requests = self._challenges = 0
        self._ends_at = 0.0
        # Chromium's spelling of the feed's URL.
        self._start: str | None = None
        # The redirects that lead from the feed's URL, as the servers last gave them.
        self._hops: list[tuple[int, str]] = []
        self._redirected: int | None = None

    async def open_tab(self, chromium: "playwright.Browser") -> None:
        context = await chromium.new_context(
            user_agent=self._agent, accept_downloads=False, service_workers="block"
        )
        # Even with UDP forbidden, WebRTC would open multicast sockets and look for routes.
        await context.add_init_script(
            "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection"
        )
        page = await context.new_page()
        self._tab = await context.new_cdp_session(page)
        self._frame = (await self._tab.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        # Playwright's own routing lets redirects go by unseen. This sees them, in every frame and worker.
        self._session = await chromium.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._on_request)
        await self._session.send("Fetch.enable")
        page.on("crash", lambda _: self._over.set())
        page.on("close", lambda _: self._over.set())

    async def run(self) -> Response:
        timeout, url = self._settings.fetch_timeout, urls.without_credentials(self._request.url)
        self._ends_at = time.monotonic() + timeout
        # Not waited for, and its error is of no interest: the requests tell how the visit goes.
        opening = asyncio.create_task(self._tab.send("Page.navigate", {"url": url}))
        opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._over.wait(), timeout)
        crashed = self._over.is_set()
        self._over.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if isinstance(self._result, Response):
            return self._result
        if not self._result and crashed:
            raise Unavailable("Chromium ended before the server had answered")
        raise self._result or FetchError(
            Outcome.TIMEOUT, f"no complete answer in {timeout:g} s (FEEDWRIGHT_FETCH_TIMEOUT)"
        )

    async def _on_request(self, event: dict[str, Any]) -> None:
        from playwright.async_api import Error

        shown = None
        if _is_needed(event) and not self._over.is_set():
            self._requests += 1
            if self._requests > MOST_REQUESTS:
                self._over.set()
            elif event["resourceType"] == "Document" and event["frameId"] == self._frame:
                shown = await self._navigate(event["request"])
            else:
                with suppress(FeedwrightError, ValueError):
                    shown = _shown(*await self._send(self._forwarded(event["request"])))
        method, reply = ("fulfillRequest", shown) if shown else ("failRequest", {"errorReason": "Aborted"})
        with suppress(Error):  # The page has moved on, or ended.
            await self._session.send(f"Fetch.{method}", {"requestId": event["requestId"], **reply})

    async def _navigate(self, asked: dict[str, Any]) -> dict[str, Any] | None:
        """What to show in the tab, or None once the visit is over. The feed itself is never shown."""
        feed, is_own = self._request, self._start is None or self._redirected is not None
        self._start = self._start or asked["url"]
        try:
            request = self._forwarded(asked)
            request.headers |= feed.headers
            request.limit = feed.limit
            if asked["url"] == self._start:
                request.url = feed.url
            if request.method == "GET":
                request.validators, request.validators_for = feed.validators, feed.validators_for
            is_own = self._follow(request)
            response, body = await self._send(request)
            if response.status in REDIRECTS and "location" in response.headers:
                urls.follow(request.url, response.headers["location"])
                self._redirected = response.status if is_own else None
                return _shown(response, body)
            if self._goes_on(response, body, is_own):
                return _shown(response, body)
        except (InvalidInput, ValueError) as error:
            self._result = FetchError(Outcome.BAD_REDIRECT, str(error)) if is_own else self._result
        except FeedwrightError as error:
            self._result = error if is_own else self._result
        self._over.set()
        return None

    def _follow(self, request: Request) -> bool:
        """Is this the feed's own address or where that redirects, rather than a step of the challenge?"""
        trail = [self._request.url, *(target for _, target in self._hops)]
        if self._redirected:
            if len(self._hops) == self._settings.max_redirects:
                raise InvalidInput(f"more than {len(self._hops)} redirects (FEEDWRIGHT_MAX_REDIRECTS)")
            self._hops.append((self._redirected, request.url))
            self._redirected = None
        elif request.method == "GET" and request.url in trail:
            del self._hops[trail.index(request.url) :]
        else:
            return False
        return True

    def _goes_on(self, response: Response, body: bytes, is_own: bool) -> bool:
        """Keep the answer if it is the feed's. A step's 404 or 301 says nothing about the feed."""
        is_feed = response.status == 304 or (response.status < 300 and _FEED_START.search(body, 0, 2048))
        outcome = answers.outcome_of(response.status, response.headers, body)
        is_challenge = not is_feed and outcome is Outcome.CHALLENGE
        if is_own or is_feed:
            again = Body()
            again.write(body)
            again.complete = response.body.complete
            self._result = replace(response, body=again, hops=list(self._hops) if is_own else [])
        self._challenges += is_challenge
        if is_challenge:
            return self._challenges < MOST_CHALLENGES
        return not (is_own or is_feed) and response.status < 300

    def _forwarded(self, asked: dict[str, Any]) -> Request:
        headers = {name: value for name, value in asked["headers"].items() if not _NOT_SENT.fullmatch(name)}
        parts = [b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ())]
        return Request(
            urls.follow(self._request.url, asked["url"]),
            asked["method"],
            headers | {"User-Agent": self._agent},
            None if asked["method"] in ("GET", "HEAD") else b"".join(parts),
            origin_headers=self._request.origin_headers,
            limit="max_article_bytes",
            follow_redirects=False,
        )

    async def _send(self, request: Request) -> tuple[Response, bytes]:
        def send() -> tuple[Response, bytes]:
            request.timeout = max(self._ends_at - time.monotonic(), 0.001)
            response = self._client.fetch(request)
            return response, response.body.take()

        return await asyncio.wrap_future(self._threads.submit(send))


def _is_needed(event: dict[str, Any]) -> bool:
    """The tab's icon and prefetches pass for other types, and only their headers tell."""
    headers = event["request"]["headers"]
    is_image = headers.get("Accept", "").startswith("image/")
    return event["resourceType"] in _NEEDED and not is_image and "Sec-Purpose" not in headers


def _shown(response: Response, body: bytes) -> dict[str, Any]:
    headers = [(name, value) for name, value in response.headers.items() if name.lower() not in _NOT_SHOWN]
    return {
        "responseCode": response.status,
        "responsePhrase": "-",  # Without one, Chromium refuses statuses that it does not know.
        "responseHeaders": [{"name": name, "value": value} for name, value in headers],
        "body": b64encode(body).decode(),
    }
