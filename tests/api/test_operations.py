"""Running the installation over HTTP. The routes and the commands see each other's changes."""

import time

import pytest
from pydantic import TypeAdapter

from crawler.scheduling import standalone
from crawler.scheduling.fleet import Heartbeat, Trouble
from crawler.tokens import manage
from crawler.tokens.scopes import Scope
from crawler.web.api.status_shape import Status
from tests.support.documents import rss
from tests.support.web import serving


@pytest.fixture
def admin(processes):
    with serving(processes.crawler) as client:
        token = manage.create(processes.crawler.db, "on-call", [Scope.ADMIN])
        client.headers["Authorization"] = f"Bearer {token}"
        yield client


def test_a_pause_stops_the_crawl_until_it_is_deleted(admin, processes, origin):
    origin.serve("/feed", rss(1))
    processes.crawler.add(origin.url("/feed"))
    made = admin.post("/v1/pauses", json={"host": origin.host, "reason": "their migration"}).json()
    assert (made["scope"], made["name"], made["reason"]) == ("host", origin.host, "their migration")
    assert admin.get("/v1/pauses").json() == {"pauses": [made]}
    status, [printed] = admin.get("/v1/status").json(), processes.json("status")
    assert status["pauses"] == printed["pauses"] == [made]
    assert status.keys() == printed.keys()
    processes.run("poll")
    assert not origin.requests

    assert admin.delete("/v1/pauses").status_code == 404
    assert admin.delete("/v1/pauses", params={"host": origin.host}).status_code == 204
    assert "1 new entry" in processes.run("poll").stdout


def test_the_status_has_the_shape_that_the_schema_gives(admin, processes, origin, new_origin):
    crawler, throttling = processes.crawler, new_origin()
    origin.serve("/feed", rss(1))
    throttling.serve("/feed", status=429, headers={"Retry-After": "600"})
    crawler.add(origin.url("/feed"))
    crawler.add(throttling.url("/feed"))
    crawler.poll()
    admin.post("/v1/pauses", json={"host": origin.host})
    with crawler.db.write() as tx:
        beat = Heartbeat("run", "default", at=time.time(), trouble=Trouble("stuck", "finishes no check"))
        standalone.announce(tx, [beat])
    answer = admin.get("/v1/status")
    status = TypeAdapter(Status).validate_json(answer.text, strict=True)
    assert status.keys() == answer.json().keys()
    assert all(status[name] for name in ("busiest_hosts", "paused_hosts", "slowed_hosts", "standalone"))
    assert status["health"]["problems"]
    assert "health" in admin.get("/openapi.json").json()["components"]["schemas"]["Status"]["required"]


def test_budgets_and_opt_outs(admin, processes):
    made = [
        admin.post("/v1/budgets", json={"host": "www.example.com", "rate": 30}).json(),
        admin.post("/v1/budgets", json={"server": "192.0.2.0/24", "rate": 9.5, "concurrency": 3}).json(),
    ]
    assert made[0] == {"domain": "example.com", "server": None, "rate": 30, "concurrency": 2}
    assert admin.get("/v1/budgets").json()["budgets"] == processes.json("budget", "list") == made
    for name in ({"host": "example.com"}, {"server": "192.0.2.0/24"}):
        assert [admin.delete("/v1/budgets", params=name).status_code for _ in range(2)] == [204, 404]

    processes.crawler.add("https://blog.example.com/feed")
    choice = {"domain": "Example.com", "by": "ann@example.com", "why": "too\0 much"}
    assert admin.post("/v1/optouts", json=choice).json() == {"domain": "example.com", "feeds": 1}
    assert admin.get("/v1/optouts").json()["optouts"] == processes.json("optout", "list") != []
    assert processes.crawler.feed()["state"] == "opted_out"
    assert admin.delete("/v1/optouts?domain=example.com").status_code == 204
    assert processes.crawler.feed()["state"] != "opted_out"


def test_a_mistake_is_refused_and_never_pauses_everything(admin):
    for path, body, cause in [
        ("pauses", {"hots": "example.com"}, "hots"),
        ("pauses", {"host": ""}, "not a host name"),
        ("pauses", {"egress": "west"}, "no egress 'west'"),
        ("pauses", {"host": "example.com", "egress": "default"}, "not both"),
        ("pauses", None, "JSON object"),
        ("budgets", {"rate": 1}, "either a host or a server"),
        ("budgets", {"host": "example.com", "rate": 0}, "at least one an hour"),
        ("budgets", {"host": "example.com", "rate": 1, "concurrency": 0}, "from 1 to 100"),
    ]:
        answer = admin.post(f"/v1/{path}", json=body)
        assert answer.status_code == 422
        assert cause in answer.json()["error"]["message"]
    assert admin.get("/v1/pauses").json() == {"pauses": []}


def test_a_token_as_a_password_is_refused(admin):
    assert admin.post("/v1/pauses", json={}, auth=("any", "test-token")).status_code == 401
