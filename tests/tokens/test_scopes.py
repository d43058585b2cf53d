"""Named tokens, through the command line and over HTTP."""

import json
import re

import pytest

from crawler.tokens import manage
from crawler.tokens.scopes import Scope
from tests.support.documents import rss
from tests.support.web import serving


def bearer(crawler, *scopes):
    return {"Authorization": f"Bearer {manage.create(crawler.db, '-'.join(scopes), scopes)}"}


def test_a_token_is_printed_once_and_works_until_it_is_revoked(processes, tmp_path):
    made = processes.run("token", "create", "prometheus", "--scope", "metrics")
    [token] = made.stdout.splitlines()
    assert token not in made.stderr
    assert not [file for file in tmp_path.glob("feedwright.db*") if token[3:].encode() in file.read_bytes()]
    assert [(row["name"], row["scopes"]) for row in processes.json("token", "list")] == [
        ("prometheus", ["metrics"])
    ]
    assert "already" in processes.run("token", "create", "prometheus", "--scope", "read", check=False).stderr
    with serving(processes.crawler) as client:
        assert client.get("/metrics", auth=("any", token)).status_code == 200
        processes.run("token", "revoke", "prometheus")
        assert client.get("/metrics", auth=("any", token)).status_code == 401
    assert processes.run("token").stdout == "test-token\n"


@pytest.mark.parametrize("scope", Scope)
def test_every_route_refuses_a_token_outside_its_scope(crawler, scope):
    headers = bearer(crawler, scope)
    with serving(crawler) as client:
        routes = {("get", "/metrics"): {"metrics", "operator"}, ("get", "/operator"): {"operator"}}
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            for method in methods:
                only_reads = method == "get" and path != "/v1/opml"
                routes[method, re.sub(r"\{.*?\}", "1", path)] = {"read", "write"} if only_reads else {"write"}
        routes |= {(method, path): set() for method, path in routes if path.startswith("/v1/tokens")}
        for_admins = ("/v1/status", "/v1/pauses", "/v1/budgets", "/v1/optouts")
        routes |= {(method, path): {"admin"} for method, path in routes if path in for_admins}
        for (method, path), opened_by in routes.items():
            with client.stream(method, path, headers=headers) as answer:
                assert answer.status_code != 401
                assert (answer.status_code != 403) == (scope in opened_by), (method, path)


def test_read_sees_no_credentials(each_crawler, origin):
    origin.serve("/s3cret/old", status=301, headers={"Location": "/s3cret/new?token=hunter2"})
    origin.serve("/s3cret/new", rss(1))
    each_crawler.add(origin.url("/s3cret/old?token=hunter2"), private=True)
    each_crawler.poll()
    each_crawler.add("https://example.com/public?page=1")
    paths = ["feeds", "feeds/1", "subscriptions?reader=local", "events", "entries", "webhooks"]
    read = bearer(each_crawler, Scope.READ)
    with serving(each_crawler) as client:
        client.post("/v1/webhooks", json={"url": origin.url("/s3cret/hook")}).raise_for_status()
        assert "hunter2" in client.get("/v1/events").text
        shown = [client.get(f"/v1/{path}", headers=read).raise_for_status().json() for path in paths]
        with client.stream("GET", "/v1/events/stream", headers=read) as stream:
            moved = next(line for line in stream.iter_lines() if "feed.moved" in line)
    assert [feed["url"] for feed in shown[0]["feeds"]] == [
        origin.url("/…"),
        "https://example.com/public?page=1",
    ]
    assert not re.search("s3cret|hunter2", json.dumps(shown) + moved)


def test_the_main_token_makes_lists_and_revokes_others(crawler):
    with serving(crawler) as client:
        made = client.post("/v1/tokens", json={"name": "my app", "scopes": ["read"]}).json()
        [listed] = client.get("/v1/tokens").json()["tokens"]
        assert (listed["name"], listed["scopes"]) == ("my app", ["read"])
        headers = {"Authorization": f"Bearer {made['token']}"}
        assert client.get("/v1/feeds", headers=headers).status_code == 200
        assert client.delete("/v1/tokens/my app").status_code == 204
        assert client.get("/v1/feeds", headers=headers).status_code == 401


def test_a_known_token_outlasts_a_database_outage(new_crawler, postgres, postgres_url):
    crawler = new_crawler(database_url=postgres_url)
    token = manage.create(crawler.db, "app", [Scope.READ])
    verifier = manage.Verifier(crawler.db)
    assert verifier.holder_of(token).scopes == {Scope.READ}
    postgres.stop()
    try:
        assert verifier.holder_of(token).scopes == {Scope.READ}
    finally:
        postgres.start()
