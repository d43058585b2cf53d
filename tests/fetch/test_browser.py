"""The browser's one try, in real Chromium against challenge pages on loopback."""

import gzip
import shutil
import socket
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from select import select

import psutil
import pytest

from crawler.fetch.browser import MOST_CHALLENGES, Browser
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request, resource_key
from crawler.model import InvalidInput, Outcome
from crawler.politeness import choices
from tests.support.crawler import wait_until
from tests.support.documents import item, rss

pytest.importorskip("playwright", reason="the browser extra is not installed")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

AGENT = "Feedwright/1.0 (3 subscribers; feed-id=7)"
HTML = {"Content-Type": "text/html"}
# Not UTF-8, and with the words of a challenge in it.
FEED = rss(item(1, title="Café", extra="<!-- Checking your browser <script> -->"))
FEED = FEED.replace("utf-8", "iso-8859-1").encode("latin-1")
PASS = "document.cookie = 'pass=1; path=/'; location.reload()"


def page(script):
    return f"<title>Just a moment...</title><body><script>(async () => {{ {script} }})()</script>"


def challenge(origin, script=PASS, passed=(200, {}, FEED), path="/feed"):
    def answer(request):
        return passed if "pass=1" in request.headers.get("Cookie", "") else (403, HTML, page(script))

    origin.route(path, answer)


@pytest.fixture
def new_browser(new_crawler, monkeypatch):
    async def skip(self):
        """The trial start has tests of its own, and would double the time of all the others."""

    def make(**settings):
        monkeypatch.setattr(Browser, "_try_starting", skip)
        services = new_crawler(**settings).services
        browser = Browser(services.clients["default"], services.settings)
        browser.services = services
        return browser

    return make


def fetch(browser, url, **options):
    return browser.fetch(Request(url, headers={"User-Agent": AGENT}, **options))


def chromiums(parent=None):
    found = []
    for child in (parent or psutil.Process()).children(recursive=True):
        with suppress(psutil.Error):
            if "chrom" in child.name() and is_alive(child):
                found.append(child)
    return found


def is_alive(process):
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_passed_challenge_gives_the_feeds_own_answer_and_no_cookie_outlives_it(new_browser, origin):
    headers = {"ETag": '"a"', "Content-Encoding": "gzip", "Content-Disposition": "attachment"}
    script = "await fetch('/seen', {method: 'POST', body: [navigator.userAgent, navigator.webdriver]});"
    challenge(origin, script + PASS, (200, headers, gzip.compress(FEED)), "/new")
    origin.serve("/old", status=301, headers={"Location": "/new"})
    browser = new_browser(egresses="default=127.0.0.9")

    with ThreadPoolExecutor(2) as threads:
        responses = list(threads.map(lambda _: fetch(browser, origin.url("/old")), range(2)))

    for response in responses:
        assert (response.status, response.body.take(), response.headers["etag"]) == (200, FEED, '"a"')
        assert (response.url, response.hops) == (origin.url("/new"), [(301, origin.url("/new"))])
    assert [hit.body.decode() for hit in origin.hits("/seen")] == [f"{AGENT},true"] * 2
    assert sorted(hit.path for hit in origin.requests) == ["/new"] * 4 + ["/old"] * 2 + ["/seen"] * 2
    for hit in origin.requests:
        assert (hit.headers["User-Agent"], hit.headers["Referer"], hit.source) == (AGENT, None, "127.0.0.9")
        assert "Chrom" not in str(hit.headers)
    wait_until(lambda: not chromiums())


def test_the_steps_of_a_challenge_are_not_moves_and_validators_still_go(new_browser, origin):
    challenge(origin, "location = '/wait'", (304, {}, b""))
    origin.serve("/wait", '<meta http-equiv="refresh" content="0; url=/verify">', headers=HTML)
    origin.serve("/verify", status=301, headers={"Location": "/feed", "Set-Cookie": "pass=1; HttpOnly"})
    url = origin.url("/feed")

    response = fetch(new_browser(), url, validators={"If-None-Match": "a"}, validators_for=resource_key(url))

    assert (response.status, response.url, response.hops) == (304, url, [])
    assert [hit.headers["If-None-Match"] for hit in origin.requests] == ["a", None, None, "a"]


def test_a_feed_at_an_address_that_a_script_chose_has_not_moved(new_browser, origin):
    challenge(origin, "location = '/verify'")
    origin.serve("/verify", status=301, headers={"Location": "/once?token=1"})
    origin.serve("/once", FEED)
    response = fetch(new_browser(), origin.url("/feed"))
    assert (response.body.take(), response.moved_to) == (FEED, None)


@pytest.mark.parametrize(
    ("script", "requests"),
    [("location.reload()", MOST_CHALLENGES), ("location = '/gone'", 2), ("for (;;) {}", 1)],
)
def test_a_challenge_that_is_not_passed_is_the_answer(new_browser, origin, script, requests):
    challenge(origin, script)
    origin.serve("/gone", status=410)
    response = fetch(new_browser(fetch_timeout=3 if requests == 1 else 60), origin.url("/feed"))
    assert (response.status, response.body.take().decode()) == (403, page(script))
    assert len(origin.requests) == requests
    wait_until(lambda: not chromiums())


def test_a_redirect_from_the_feed_meets_the_guard(new_browser, origin, new_origin):
    closed = new_origin("127.0.2.1")
    challenge(origin, passed=(302, {"Location": closed.url("/feed")}, b""))
    with pytest.raises(FetchError) as raised:
        fetch(new_browser(allow_networks="127.0.1.0/24"), origin.url("/feed"))
    assert (raised.value.outcome, closed.requests) == (Outcome.REFUSED_ADDRESS, [])


def test_a_page_reaches_only_what_the_client_allows(new_browser, origin, new_origin, stack):
    other, opted_out = new_origin(), new_origin()
    # Bare sockets outside the allowed range, so that even a connection with no request would show.
    tcp = stack.enter_context(socket.create_server(("127.0.2.1", 0)))
    udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(tcp.getsockname())
    closed = "{}:{}".format(*tcp.getsockname())
    origin.serve("/hop", status=302, headers={"Location": f"http://{closed}/"})
    origin.serve(
        "/worker",
        "fetch('/from-worker').then(() => postMessage(1))",
        headers={"Content-Type": "text/javascript"},
    )
    script = f"""
        document.body.innerHTML = `<img src=/image><video src=/video></video><p style="font-family: f">x
            <style>@font-face {{ font-family: f; src: url(/font) }}</style><link rel=prefetch href=/ahead>
            <link rel=preconnect href=//{closed}><iframe src=//{closed}></iframe>`;
        open('//{closed}');
        new WebSocket('ws://{closed}');
        new WebTransport('https://{closed}');
        const blank = document.body.appendChild(document.createElement('iframe')).contentWindow;
        if ([window, blank].some(w => w.RTCPeerConnection || w.webkitRTCPeerConnection)) fetch('/webrtc');
        await new Promise(done => new Worker('/worker').onmessage = done);
        await Promise.allSettled(['/hop', '//{closed}', '{other.url()}', '{opted_out.url()}'].map(
            url => fetch(url, {{mode: 'no-cors'}})));
        await new Promise(done => setTimeout(done, 1000));
    """
    challenge(origin, script + PASS)
    browser = new_browser(allow_networks="127.0.1.0/24", fetch_timeout=40)
    choices.record_choice(browser.services.feeds, opted_out.host)

    assert fetch(browser, origin.url("/feed").replace("//", "//ann:secret@")).body.take() == FEED

    assert {hit.path for hit in origin.requests} == {"/feed", "/worker", "/from-worker", "/hop"}
    basic = "Basic " + b64encode(b"ann:secret").decode()
    assert {hit.headers["Authorization"] for hit in origin.requests} == {basic}
    assert [hit.headers["Authorization"] for hit in other.requests] == [None]
    assert opted_out.requests == []
    assert select([tcp, udp], [], [], 0)[0] == []


def test_a_crash_costs_only_its_own_check(new_browser, origin):
    challenge(origin, "fetch('/running')", path="/crash")
    challenge(origin)
    browser = new_browser(fetch_timeout=600)
    with ThreadPoolExecutor() as threads:
        crashing = threads.submit(fetch, browser, origin.url("/crash"))
        wait_until(lambda: origin.hits("/running"))
        chromiums()[0].kill()
        assert crashing.result().status == 403
    assert fetch(browser, origin.url("/feed")).body.take() == FEED


@pytest.mark.parametrize("missing", ["Chromium", "Playwright", "cannot run"])
def test_what_is_missing_is_named(new_crawler, monkeypatch, missing):
    services = new_crawler(chromium=shutil.which("false") if missing == "cannot run" else None).services
    if missing == "Chromium":
        monkeypatch.setenv("PATH", "")
    if missing == "Playwright":
        monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    with pytest.raises(InvalidInput, match=missing):
        Browser(services.clients["default"], services.settings)


def test_chromium_inherits_no_password(new_crawler, tmp_path, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "hunter2")
    program = tmp_path / "chromium"
    program.write_text(f"#!/bin/sh\nenv > {tmp_path}/environment\nexit 1\n")
    program.chmod(0o755)
    services = new_crawler(chromium=program).services
    with pytest.raises(InvalidInput, match="cannot run"):
        Browser(services.clients["default"], services.settings)
    inherited = (tmp_path / "environment").read_text()
    assert "PATH=" in inherited
    assert "hunter2" not in inherited


def test_root_is_refused_unless_it_is_allowed(new_browser, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    with pytest.raises(InvalidInput, match="FEEDWRIGHT_CHROMIUM_ALLOW_ROOT"):
        new_browser(chromium_allow_root=False)
    assert new_browser(chromium_allow_root=True)
