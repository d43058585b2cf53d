"""The validator against real servers: in the API, on the command line and on the public page."""

import gzip
import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.model import DAY, HOUR, MINUTE
from crawler.policy.pauses import Scope
from crawler.policy.words import utc
from crawler.politeness.choices import record_choice
from crawler.publishers import content_problems
from crawler.publishers.validator import report_on
from crawler.store import pauses
from tests.support.crawler import wait_until
from tests.support.documents import item, rss
from tests.support.web import serving

DATE = "Tue, 05 Mar 2024 14:30:00 +0000"
HEADERS = {"Content-Type": "application/rss+xml", "ETag": '"1"'}
HUB = "https://hub.example/"
PAGE = "/publishers/validator"


def link(relation, href):
    return f'<link xmlns="http://www.w3.org/2005/Atom" rel="{relation}" href="{href}"/>'


def sound(*items, head=None, **options):
    head = link("self", "/feed") + link("hub", HUB) if head is None else head
    return rss(*items or [item(1, date=DATE)], head=f"<description>About</description>{head}", **options)


def report(crawler, url):
    return report_on(crawler.services, url, public=True)


def codes(crawler, url):
    return [problem["code"] for problem in report(crawler, url)["problems"]]


def test_a_sound_feed_has_no_problems_and_costs_three_requests(crawler, origin):
    origin.serve("/feed", sound(), headers=HEADERS)
    found = report(crawler, origin.url("/feed"))
    assert (found["format"], found["title"], found["entries"], found["hub_url"]) == (
        "rss20",
        "Example",
        1,
        HUB,
    )
    first = {"title": "Post 1", "published_at": "2024-03-05T14:30:00Z", "url": "https://example.com/posts/1"}
    assert (found["first_entries"], found["verdict"]) == (
        [first | {"image": None, "enclosures": []}],
        "Looks good",
    )
    assert (found["problems"], found["updates"], crawler.feeds()) == ([], None, [])
    assert [request.headers["If-None-Match"] for request in origin.requests] == [None, '"1"', None]


ATOM = (
    f'<feed xmlns="http://www.w3.org/2005/Atom">{link("self", "/feed")}{link("hub", HUB)}'
    "<id>urn:f</id><updated>2024-03-05T14:30:00Z</updated><author><name>Ann</name></author>"
    f"<title>T</title>{link('alternate', '/')}<entry><id>1</id><title>A</title>{link('alternate', '/1')}"
    "<summary>B</summary><updated>%s</updated></entry></feed>"
)
JSON = json.dumps(
    {
        "version": "https://jsonfeed.org/version/1.1",
        "feed_url": "/feed",
        "hubs": [{"type": "WebSub", "url": HUB}],
        "title": "T",
        "home_page_url": "https://a.example/",
        "items": [
            {
                "id": "1",
                "title": "A",
                "url": "https://a.example/1",
                "content_text": "B",
                "date_published": "%s",
            }
        ],
    }
)
RUSSIAN = sound(title="Новости науки и техники за неделю")
DOCUMENTS = {
    "atom": (ATOM % "2024-03-05T14:30:00Z", []),
    "json": (JSON % "2024-03-05T14:30:00+01:00", []),
    "declared encoding": (RUSSIAN.replace("utf-8", "windows-1251").encode("cp1251"), []),
    "utf-16": (RUSSIAN.replace("utf-8", "utf-16").encode("utf-16"), ["no_compression"]),
    "byte order mark": (RUSSIAN.encode("utf-8-sig"), []),
    "no guid": (sound(item(1, guid=None, date=DATE)), ["guids_missing"]),
    "one guid": (sound(*(item(n, guid="urn:same", date=DATE) for n in (1, 2))), ["guids_repeated"]),
    "no date": (sound(1), ["dates_missing"]),
    "unreadable date": (sound(item(1, date="last Tuesday")), ["date_format"]),
    "odd date": (sound(item(1, date="2024/3/5 14:30:00")), ["date_format"]),
    "odd atom date": (ATOM % DATE, ["date_format"]),
    "odd json date": (JSON % DATE, ["date_format"]),
    "future date": (sound(item(1, date=time.time() + 9 * DAY)), ["dates_implausible"]),
    "stray byte": (sound().encode().replace(b"Post", b"P\xf6st"), ["encoding"]),
    "undeclared encoding": (RUSSIAN.partition("\n")[2].encode("cp1251"), ["encoding"]),
    "bare ampersand": (sound().replace("Post", "R&D"), ["malformed"]),
    "cut short": (sound(item(1, date=DATE), 2)[:-40], ["cut_short"]),
    "empty entry": (sound(item(1, date=DATE), "<item></item>"), ["unreadable"]),
    "no link": (sound(item(1, date=DATE, link=None)), ["entry_link_missing"]),
    "no entries": (sound(""), ["no_entries"]),
    "large": (sound(item(1, date=DATE, description="word " * 400)), ["no_compression"]),
    "wrong self": (sound(head=link("self", "/other") + link("hub", HUB)), ["self_link_wrong"]),
    "no links": (sound(head=""), ["self_link_missing", "no_hub"]),
    "plain hub": (sound(head=link("self", "/feed") + link("hub", "http://hub.example/")), ["hub_insecure"]),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_fault_in_a_document_is_found_and_no_other(new_crawler, origin, name):
    crawler = new_crawler(redis_url="redis://127.0.0.1", public_url="https://crawler.example")
    body, expected = DOCUMENTS[name]
    origin.serve("/feed", body, headers=HEADERS)
    assert codes(crawler, origin.url("/feed")) == expected


def test_validators_that_are_missing_ignored_or_unstable_are_told_apart(crawler, origin):
    numbers = itertools.count()
    for expected, answer in {
        "validators_missing": lambda _: (200, {"Content-Type": "text/xml"}, sound()),
        "validators_ignored": lambda _: (200, HEADERS, sound()),
        "validators_unstable": lambda _: (200, HEADERS | {"ETag": str(next(numbers))}, sound()),
        "validators_untested": lambda asked: (
            429 if asked.headers["If-None-Match"] else 200,
            HEADERS,
            sound(),
        ),
    }.items():
        origin.route("/feed", answer)
        assert codes(crawler, origin.url("/feed")) == [expected]


def test_headers_are_judged_too(crawler, origin):
    large = gzip.compress(DOCUMENTS["large"][0].encode())
    links = f'<{HUB}>; rel="hub", </feed>; rel="self"'
    for body, headers, expected in [
        (large, {"Content-Encoding": "gzip"}, []),
        (large, {}, []),
        (sound(head=""), {"Link": links}, []),
        (sound(), {"Content-Type": "text/html"}, ["content_type"]),
        (RUSSIAN, {"Content-Type": "text/xml; charset=iso-8859-1"}, ["encoding"]),
    ]:
        origin.serve("/feed", body, headers=HEADERS | headers)
        assert codes(crawler, origin.url("/feed")) == expected


def test_redirects_and_pages_lead_to_the_feed_and_are_reported(crawler, origin):
    origin.serve("/feed", sound(), headers=HEADERS)
    origin.serve("/old", status=301, headers={"Location": "/feed"})
    origin.serve("/for-now", status=302, headers={"Location": "/feed"})
    origin.serve("/", '<html><link rel="alternate" type="application/rss+xml" href="/feed"></html>')
    assert codes(crawler, origin.url("/old")) == ["moved"]
    assert codes(crawler, origin.url("/for-now")) == ["temporary_redirect"]
    assert codes(crawler, origin.url("/")) == ["discovered"]
    assert report(crawler, origin.url("/"))["url"] == origin.url("/feed")
    assert codes(crawler, origin.url("/feed").removeprefix("http://")) == []


def test_a_pages_dead_feed_is_named_and_the_next_is_examined_as_by_a_check(crawler, origin):
    origin.serve("/", "<html><link rel=feed href=/dead><link rel=feed href=/feed></html>")
    assert (report(crawler, origin.url())["url"], codes(crawler, origin.url())) == (
        origin.url("/dead"),
        ["not_found", "discovered"],
    )
    origin.serve("/feed", sound(), headers=HEADERS)
    found = report(crawler, origin.url())
    assert (found["url"], found["verdict"]) == (origin.url("/feed"), "1 warning")
    assert origin.url("/dead") in found["problems"][0]["message"]


def test_a_feed_that_cannot_be_read_gets_the_cause(crawler, origin):
    origin.serve("/page", "<html><body>Hello</body></html>")
    origin.serve("/guarded", "", 403, {"cf-mitigated": "challenge"})
    origin.serve("/", '<html><link rel="alternate" type="application/rss+xml" href="/another"></html>')
    origin.serve("/sent-home", status=302, headers={"Location": "/"})
    causes = {"/page": "not_a_feed", "/guarded": "challenge", "/missing": "not_found"}
    for path, code in (causes | {"/sent-home": "not_a_feed"}).items():
        found = report(crawler, origin.url(path))
        assert (found["format"], [(p["level"], p["code"]) for p in found["problems"]]) == (
            None,
            [("error", code)],
        )


def test_the_guard_and_opt_outs_hold(new_crawler, origin):
    assert codes(new_crawler(public_form_networks=""), origin.url("/feed")) == ["refused_address"]
    crawler = new_crawler()
    record_choice(crawler.services.feeds, origin.host)
    assert codes(crawler, origin.url("/feed")) == ["opted_out"]
    assert not origin.requests


def test_a_paused_host_is_not_asked_and_its_feed_shows_its_record_and_when(
    crawler, new_crawler, origin, new_origin, visit, clock
):
    origin.serve("/feed", "", 429, {"Retry-After": "3600"})
    for number in (1, 2):
        clock(2 * MINUTE)  # One feed pauses its host for a minute, and the second for the hour.
        crawler.add(origin.url(f"/feed?{number}"))
        crawler.poll()
    asked = len(origin.requests)
    page = visit(crawler).get(PAGE, params={"url": origin.url("/feed?1")})
    found = report(crawler, origin.url("/feed?1"))
    assert (page.status_code, len(origin.requests)) == (200, asked)
    assert 'id="delivery"' in page.text and f"It can be fetched after {utc(found['retry_at'])}" in page.text
    assert found["retry_at"] <= found["updates"]["next_check_at"]

    elsewhere = new_origin()
    elsewhere.serve("/", status=302, headers={"Location": origin.url("/feed?1")})
    redirected = report(crawler, elsewhere.url())
    assert (redirected["retry_at"], redirected["delivery"]) == (found["retry_at"], found["delivery"])

    unseen = report(new_crawler(public_form_networks=""), origin.url("/feed?1"))
    assert (unseen["problems"][0]["code"], unseen["updates"]) == ("refused_address", None)


def test_the_operators_pause_is_named_without_its_reason_or_an_end(crawler, origin):
    with crawler.db.write() as tx, pauses.editing(tx) as paused:
        paused.add(Scope.HOST, origin.host, "a private reason", time.time())
    found = report(crawler, origin.url("/feed"))
    assert "our operator has paused" in found["problems"][0]["message"]
    assert (found["retry_at"], "private reason" in str(found), origin.requests) == (None, False, [])


def test_a_hub_is_advised_only_where_it_would_be_used(crawler, origin):
    origin.serve("/feed", sound(head=link("self", "/feed")), headers=HEADERS)
    assert codes(crawler, origin.url("/feed")) == []


def test_a_home_page_or_a_redirect_leads_to_the_record_of_the_feed_that_we_crawl(crawler, origin):
    home = origin.url("/plain-home")
    origin.serve("/feed", sound().replace("https://example.com/<", home + "<"), headers=HEADERS)
    origin.serve("/other", sound(), headers=HEADERS)
    offers = [
        f'<link rel="alternate" type="application/rss+xml" href="{path}">' for path in ("/other", "/feed")
    ]
    origin.serve("/", f"<html>{''.join(offers)}</html>")
    origin.serve("/plain-home", "<html>No links</html>")
    origin.serve("/to-feed", status=302, headers={"Location": "/feed"})
    origin.serve("/to-home", status=301, headers={"Location": home})
    crawler.add(origin.url("/feed"))
    crawler.poll()
    ways = [origin.url(path) for path in ("/", "/plain-home", "/to-feed", "/to-home")]
    assert codes(crawler, home) == ["not_a_feed", "feed_of_site"]
    origin.serve("/plain-home", f"<html>{offers[0]}</html>")
    assert [report(crawler, url)["delivery"]["subscribers"] for url in ways] == [1] * 4
    assert report(crawler, origin.url("/other"))["delivery"] is None
    assert {report(crawler, url)["updates"]["feed_url"] for url in ways} == {origin.url("/feed")}

    crawler.add(origin.url("/feed"), "another", private=True)
    assert [report(crawler, url)["delivery"] for url in ways] == [None] * 4
    assert report(crawler, ways[0])["url"] == origin.url("/other")


def test_the_report_shows_the_publishers_minimum_and_counts_entries_not_checks(crawler, origin, visit):
    origin.serve("/feed", sound(1, 2, 3), headers=HEADERS)
    crawler.add(origin.url("/feed"))
    crawler.poll()
    record_choice(crawler.services.feeds, origin.host, min_interval=HOUR)
    page = visit(crawler).get(PAGE, params={"url": origin.url("/feed")}).text
    assert "a minimum of 1 hour" in page and "It does not cover" in page
    assert "New entries: 3 " in page and "something new: 1" in page


def test_a_check_that_is_overdue_is_not_given_a_time_in_the_past(crawler, origin, visit):
    origin.serve("/feed", sound(), headers=HEADERS)
    crawler.add(origin.url("/feed"))
    page = visit(crawler).get(PAGE, params={"url": origin.url("/feed")}).text
    assert "The next is due" in page and "Next:" not in page


def test_the_verdict_claims_only_the_entries_that_were_checked(crawler, origin, monkeypatch):
    monkeypatch.setattr(content_problems, "MOST_EXAMINED", 2)
    origin.serve("/feed", sound(*(item(n, date=DATE) for n in range(3))), headers=HEADERS)
    found = report(crawler, origin.url("/feed"))
    assert (found["entries"], found["entries_checked"]) == (3, 2)
    assert found["verdict"] == "No warning in the first 2 entries"
    origin.serve("/feed", sound(*range(3)), headers=HEADERS)
    found = report(crawler, origin.url("/feed"))
    assert "2 of the first 2 entries" in found["problems"][0]["message"]
    assert found["verdict"] == "At least 1 warning"


def test_a_feed_that_we_crawl_shows_its_checks_and_its_delivery(each_crawler, origin, clock):
    crawler, items, sent = each_crawler, [item(0, date=time.time() - 5 * DAY)], 0
    for reader in "abc":
        crawler.add(origin.url("/feed"), reader)
    origin.serve("/feed", sound(*items))
    crawler.poll()
    clock(2 * DAY)
    for n, delay in enumerate([10 * MINUTE, 20 * MINUTE, 50 * MINUTE], 1):
        clock(HOUR)
        items.insert(0, item(n, date=time.time() - delay))
        origin.serve("/feed", sound(*items), headers={"ETag": str(n)})
        sent += len(sound(*items))
        crawler.check()
    crawler.check()
    origin.serve("/feed", status=401)
    crawler.check()

    found = report(crawler, origin.url("/feed"))
    assert found["updates"]["reason"] == crawler.feed()["reason"] == "every 8 hours: 1 failed check in a row"
    assert found["updates"]["hourly_checks"] == {
        "new_entries": [0] * 45 + [1, 1, 1],
        "nothing_new": [0] * 48,
        "not_modified": [0] * 47 + [1],
        "failed": [0] * 47 + [1],
    }
    assert found["delivery"] == {
        "interval_seconds": 8 * HOUR,
        "subscribers": 3,
        "checks": 5,
        "not_modified_share": 0.2,
        "bytes": sent,
        "push": False,
        "median_delay_seconds": pytest.approx(20 * MINUTE, abs=MINUTE),
    }
    assert report(crawler, origin.url("/feed?"))["updates"] is None


def test_to_the_public_a_private_feed_looks_like_one_that_nobody_follows(crawler, origin, visit):
    origin.serve("/feed", sound(), headers=HEADERS)
    url, client = origin.url("/feed?key=1"), visit(crawler)

    def page():
        return client.get(PAGE, params={"url": url}).text.partition("<body>")[2]

    before = page()
    crawler.add(url, private=True)
    crawler.poll()
    assert page() == before
    assert report_on(crawler.services, url, public=False)["delivery"]["subscribers"] == 1


def test_the_page_takes_neither_a_password_nor_a_feed_id(crawler, origin, visit):
    crawler.add(origin.url("/feed"))
    client = visit(crawler)
    for url in (
        "1",
        origin.url("/feed").replace("//", "//ann:pw@"),
        "file:///feed",
        "\0",
        "a.b/" + "x" * 9000,
    ):
        page = client.get(PAGE, params={"url": url})
        assert (page.status_code, 'role="alert"' in page.text) == (422, True)
    assert not origin.requests


def test_the_api_needs_the_token_and_hides_passwords(crawler, origin):
    origin.serve("/feed", sound(), headers=HEADERS)
    body = {"url": origin.url("/feed").replace("//", "//ann:secret@")}
    with serving(crawler) as client:
        assert client.post("/v1/validate", json=body, headers={"Authorization": "no"}).status_code == 401
        assert client.post("/v1/validate", json={"url": "no"}).json()["error"]["code"] == "invalid_input"
        answer = client.post("/v1/validate", json=body)
        paths = client.get("/openapi.json").json()["paths"]
    assert (answer.json()["entries"], answer.json()["problems"], "secret" in answer.text) == (1, [], False)
    assert "/v1/validate" in paths and PAGE not in paths


def test_the_command_prints_fixes_and_fails_only_without_a_feed(processes, origin):
    origin.serve("/feed", sound(title="Red\u009b31m\u202e"))
    processes.crawler.add(origin.url("/feed"))
    output = processes.run("validate", origin.url("/feed")).stdout
    assert "warning: There is no ETag" in output and "Fix: Send either" in output and "1 subscriber" in output
    assert "\u009b" not in output and "\u202e" not in output
    failed = processes.run("validate", origin.url("/missing"), "--json", check=False)
    assert json.loads(failed.stdout)["problems"][0]["code"] == "not_found"
    assert (failed.returncode, failed.stderr) == (
        1,
        "feedwright: The feed could not be read: HTTP 404 Not Found.\n",
    )


def test_in_a_cluster_the_requests_leave_from_a_worker(cluster, origin):
    origin.serve("/feed", sound(), headers=HEADERS)
    cluster.settings["egresses"] = "far=127.0.2.7"
    _ = cluster.crawler
    cluster.ready(cluster.start("worker", "--egress", "far"))
    [found] = cluster.json("validate", origin.url("/feed"), egresses=None)
    assert (found["entries"], {request.source for request in origin.requests}) == (1, {"127.0.2.7"})


def test_a_self_link_that_is_no_url_is_reported_without_its_credentials(crawler, origin):
    origin.serve("/feed", sound(head=link("self", "http://me:p@ss@[host]/feed")))
    problems = {each["code"]: each["message"] for each in report(crawler, origin.url("/feed"))["problems"]}
    assert "http://***@[host]/feed" in problems["self_link_wrong"]


def test_slow_validations_hold_up_no_other_route(crawler, monkeypatch, origin):
    go_on, started, call = threading.Event(), [], crawler.services.jobs.call

    def slow_call(*arguments, **payload):
        started.append(1)
        go_on.wait(60)
        return call(*arguments, **payload)

    monkeypatch.setattr(crawler.services.jobs, "call", slow_call)
    with serving(crawler) as api, ThreadPoolExecutor(41) as threads:
        try:
            for _ in range(41):
                threads.submit(api.post, "/v1/validate", json={"url": origin.url("/feed")})
            wait_until(lambda: len(started) == 41, seconds=30)
            assert api.get("/v1/feeds").status_code == 200
        finally:
            go_on.set()
