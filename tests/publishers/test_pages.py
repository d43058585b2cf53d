"""What the pages say, how they are limited, and how they behave in Chromium."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from crawler.web import forms
from tests.support.chromium import chromium
from tests.support.crawler import wait_until
from tests.support.documents import item, rss

VALIDATOR = "/publishers/validator"
HOSTILE = '"><img src=x onerror=alert(1)><script>alert(1)</script>{{ 7*7 }}' + "W" * 300


def test_the_page_follows_the_running_policy(new_crawler, visit):
    usual = visit(new_crawler()).get("/", follow_redirects=True).text
    assert "10 to 29 posts</td><td>2 hours" in usual and "Try once in a real browser" in usual
    assert usual.index("No post for 365 days") < usual.index("has boosted")  # A later row overrides.
    assert "does not subscribe to WebSub" in usual and "has not published a contact" in usual

    settings = {"policy": "device", "policy_overrides": {"tiers": [[1, 18000]]}, "product": "Gazette/2"}
    settings |= {"public_url": "https://crawl.example", "contact": "ops@example.com", "host_rate": 7}
    page = visit(new_crawler(**settings, redis_url="redis://127.0.0.1")).get("/publishers").text
    for expected in (
        "1 to 29 posts</td><td>5 hours",
        "1 hour, 2 hours, 4 hours, 8 hours, 1 day",
        "We use no browser",
        "at most 7<",
        "A WebSub hub pushes your posts",
        "Gazette/2 (+https://crawl.example/publishers; 12 subscribers; feed-id=345)",
        'href="mailto:ops@example.com"',
    ):
        assert expected in page


def test_the_address_lists_give_sources_or_the_stated_public_addresses(new_crawler, visit):
    egresses = "a=192.0.2.1,b=2001:db8::1,nat=10.0.0.5,proxy=http://ann:secret@proxy.example,again=192.0.2.1"
    client = visit(new_crawler(egresses=egresses, public_addresses="nat=198.51.100.0/28"))
    listed = client.get("/ips.json").json()
    assert datetime.fromisoformat(listed["creationTime"])
    assert listed["prefixes"] == [
        {"ipv4Prefix": "192.0.2.1/32"},
        {"ipv6Prefix": "2001:db8::1/128"},
        {"ipv4Prefix": "198.51.100.0/28"},
    ]
    assert client.get("/ips.txt").text == "192.0.2.1/32\n2001:db8::1/128\n198.51.100.0/28\n"
    page = client.get("/publishers").text
    assert "Some of our requests come from" in page and "proxy.example" not in page


def test_the_limit_holds_across_replicas_and_ignores_forged_addresses(
    new_crawler, database_url, visit, origin, clock, name_server
):
    replicas = [visit(new_crawler(database_url=database_url)) for _ in range(2)]

    def use(n):
        forged = {"X-Forwarded-For": f"192.0.2.{n}"}
        return replicas[n % 2].get(VALIDATOR, params={"url": origin.url("/feed")}, headers=forged)

    answers = [use(n) for n in range(forms.USES + 2)]
    assert [answer.status_code for answer in answers] == [200] * forms.USES + [429] * 2
    assert len(origin.requests) == forms.USES
    proving = {"domain": "example.com", "wish": "stop", "method": "dns"}
    assert replicas[0].post("/publishers/opt-out", params=proving).status_code == 422
    clock(int(answers[-1].headers["Retry-After"]))
    assert use(0).status_code == 200


def test_behind_a_trusted_proxy_each_visitor_has_a_limit(new_crawler, visit, monkeypatch, name_server):
    monkeypatch.setattr(forms, "USES", 1)
    client = visit(new_crawler(trusted_proxies="127.0.0.1"))
    proving = {"domain": "example.com", "wish": "stop", "method": "dns"}
    for forwarded, is_limited in [
        ("192.0.2.1", False),
        ("192.0.2.9, 192.0.2.1", True),
        ("2001:db8::1", False),
        ("2001:db8::2", True),
        ("2001:db8:1::1", False),
    ]:
        answer = client.post("/publishers/opt-out", params=proving, headers={"X-Forwarded-For": forwarded})
        assert (answer.status_code == 429) == is_limited


def test_slow_feeds_cannot_take_all_the_servers_threads(new_crawler, visit, new_origin):
    client, go_on = visit(new_crawler()), threading.Event()
    origins = [new_origin() for _ in range(forms.AT_ONCE + 1)]

    def use(origin):
        origin.route("/", lambda _: go_on.wait(30) and (404, {}, ""))
        return client.get(VALIDATOR, params={"url": origin.url()}).status_code

    with ThreadPoolExecutor(forms.AT_ONCE) as threads:
        waiting = threads.map(use, origins[1:])
        wait_until(lambda: all(origin.requests for origin in origins[1:]))
        one_more = use(origins[0])
        go_on.set()
    assert (one_more, set(waiting)) == (503, {200})


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def phone(browser):
    """A narrow page, which must load nothing besides itself and raise no error."""
    page, surprises = browser.new_page(viewport={"width": 340, "height": 700}), []
    page.on("console", lambda message: "status of 422" in message.text or surprises.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or surprises.append(request.url))
    yield page
    page.close()
    assert not surprises


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def is_in_sight(page, role):
    box = page.get_by_role(role).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def test_a_mistyped_address_gets_a_page_that_leads_on(crawler, visit, browser):
    client = visit(crawler)
    for copied in ("/publishers;", "/publishers)", "/publishers; 12 subscribers; feed-id=345)"):
        assert "Found Feedwright in your logs?" in client.get(copied).text
    assert client.get("/v1/publishers").json()["error"]["code"] == "not_found"
    with browser.new_page() as page:
        assert page.goto(f"{client.base_url}/publishers/opt/out").status == 404
        page.get_by_role("link", name="Slow us down").click()
        assert page.inner_text("h1") == "Opt out, or slow us down"


def test_a_hostile_feed_stays_text_on_a_phone_in_light_and_dark(crawler, visit, origin, phone):
    escaped = HOSTILE.replace("<", "&lt;")
    entries = [item(n, title=escaped, guid=HOSTILE, date=HOSTILE) for n in (1, 2)]
    origin.serve("/feed", rss(*entries, title=escaped), headers={"Content-Type": "<img src=x>"})
    url = origin.url('/feed?"><img src=x>')
    crawler.add(url)
    crawler.poll()
    phone.goto(str(visit(crawler).base_url))
    assert fits(phone)
    phone.get_by_label("See how we read your feed").fill(url)
    phone.get_by_role("button", name="Check feed").click()

    assert phone.inner_text("#feed h2") == phone.inner_text("#entries h3") == HOSTILE
    assert HOSTILE[:100] in phone.inner_text("[data-code=guids_repeated]")
    assert phone.input_value("#url") == url
    assert phone.locator("img, script").count() == 0
    assert "We check this feed every 8 hours" in phone.inner_text("#updates")
    assert phone.locator("#updates rect.good").bounding_box()["height"] > 50
    assert "Subscribers\n1" in phone.inner_text("#delivery")
    assert fits(phone)
    light = phone.evaluate("getComputedStyle(document.body).backgroundColor")
    phone.emulate_media(color_scheme="dark")
    assert phone.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_publisher_opts_out_on_a_phone(crawler, visit, phone, name_server):
    crawler.add("https://blog.example.com/feed")
    phone.goto(f"{visit(crawler).base_url}/publishers")
    phone.get_by_role("link", name="Opt out", exact=True).click()
    phone.get_by_label("Your host name").fill("https://Example.com/about")
    phone.get_by_role("button", name="Continue").click()
    phone.get_by_role("button", name="Check the record").click()
    assert "no TXT record yet" in phone.get_by_role("alert").inner_text()
    assert fits(phone) and is_in_sight(phone, "alert")

    phone.get_by_role("link", name="Validator").first.click()
    phone.go_back()
    assert "no TXT record yet" in phone.get_by_role("alert").inner_text()
    failed = phone.url
    phone.goto(failed.replace("domain=", "domain=other."))
    assert phone.get_by_role("alert").count() == 0
    phone.goto(failed)

    name_server.records["_feedwright.example.com"] = [phone.inner_text("#proof")]
    phone.get_by_role("button", name="Check the record").click()
    assert "stop all requests, for example.com" in phone.get_by_role("status").inner_text()
    assert is_in_sight(phone, "status")
    assert crawler.feed()["state"] == "opted_out"
    phone.go_back()
    assert (phone.get_by_role("alert").count(), phone.get_by_role("status").count()) == (0, 1)
