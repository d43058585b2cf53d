"""What holds for every route: the token, the errors' shape, the body's limit and the OpenAPI document."""

import re

from pydantic import TypeAdapter

from crawler.model import EVENT_TYPES
from crawler.store import views
from crawler.store.shapes import NewWebhook
from crawler.web.api import shapes
from crawler.web.errors import ErrorAnswer
from tests.support.chromium import chromium
from tests.support.documents import item, rss
from tests.support.web import serving

JSON = {"Content-Type": "application/json"}


def operations(api):
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        if path.startswith("/v1"):
            yield from ((method, re.sub(r"\{.*?\}", "1", path), about) for method, about in methods.items())


def test_every_route_needs_the_token_and_documents_the_one_error(api):
    found = list(operations(api))
    assert len(found) > 20
    for method, path, about in found:
        for header in ("", "Bearer wrong"):
            answer = api.request(method, path, headers={"Authorization": header})
            assert (answer.status_code, answer.json()["error"]["code"]) == (401, "unauthorized"), path
        assert about["security"], path
        assert about["responses"]["4XX"]["content"]["application/json"]["schema"]["$ref"].endswith(
            "/ErrorAnswer"
        )


def test_the_schema_describes_every_type_of_event_and_no_two_schemas_share_a_name(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    assert set(schemas["EventPage"]["properties"]["events"]["items"]["discriminator"]["mapping"]) == set(
        EVENT_TYPES
    )
    assert [name for name in schemas if "__" in name] == []


def test_every_error_has_the_one_shape_and_names_its_cause(api):
    def subscribe(body):
        return api.post("/v1/subscriptions", content=body, headers=JSON)

    for answer, status, code, cause in [
        (api.get("/v1/nothing"), 404, "not_found", "GET /v1/nothing"),
        (api.put("/v1/events"), 405, "method_not_allowed", "PUT"),
        (api.get(f"/v1/feeds/{10**30}"), 404, "not_found", "no feed"),
        (api.get("/v1/entries?reader=nobody"), 404, "not_found", "no reader nobody"),
        (api.get("/v1/entries?reader=%00"), 422, "invalid_input", "printable"),
        (api.get("/v1/events?limit=0"), 422, "invalid_input", "limit"),
        (api.get("/v1/events?types=feed.gone&types=feed.gap"), 422, "invalid_input", "only once"),
        (api.get("/v1/events?wait=nan"), 422, "invalid_input", "wait"),
        (api.post("/v1/subscriptions", data={"url": "x"}), 422, "invalid_input", "application/json"),
        (api.put("/v1/readers/a", json={"active_at": 0}), 422, "invalid_input", "active_at"),
        (subscribe("{"), 422, "invalid_input", "not JSON"),
        (subscribe('{"reader": "a"}'), 422, "invalid_input", "url: Field required"),
        (subscribe('{"reader": "a", "url": "a.example", "bost": true}'), 422, "invalid_input", "bost"),
        (subscribe('{"reader": "a", "url": "\\ud800"}'), 422, "invalid_input", "url"),
        (subscribe('{"reader": "a", "url": "ftp://a.example/"}'), 422, "invalid_input", "http://"),
    ]:
        assert (answer.status_code, list(answer.json())) == (status, ["error"]), answer.text
        error = ErrorAnswer.model_validate(answer.json()).error
        assert error.code == code and cause in error.message, answer.text


def test_a_wrong_method_is_told_all_the_right_ones(api):
    assert set(api.put("/v1/subscriptions").headers["Allow"].split(", ")) >= {"GET", "POST", "DELETE"}


def test_a_crash_has_the_one_shape_and_tells_nothing(api, monkeypatch):
    monkeypatch.setattr(views, "feed_page", lambda *_, **__: {}["secret"])
    answer = api.get("/v1/feeds")
    assert (answer.status_code, answer.json()["error"]["code"]) == (500, "internal_error")
    assert "secret" not in answer.text


def test_a_body_past_the_limit_is_refused_and_a_strangers_is_not_read(new_crawler):
    with serving(new_crawler(max_request_bytes=1000)) as api:
        for path in ("/v1/opml?reader=a", "/v1/subscriptions"):
            for body in (b"x" * 1001, iter([b"x" * 600] * 2)):
                answer = api.post(path, content=body, headers=JSON)
                assert answer.status_code == 413
                assert "FEEDWRIGHT_MAX_REQUEST_BYTES" in answer.json()["error"]["message"]
        assert (
            api.post("/v1/subscriptions", content="{", headers=JSON | {"Authorization": ""}).status_code
            == 401
        )


def test_answers_have_exactly_the_documented_fields(crawler, api, origin):
    extra = '<author>a@example.com (A)</author><enclosure url="https://a.example/1.mp3" length="5"/>'
    origin.serve("/old", status=301, headers={"Location": "/feed"})
    origin.serve("/feed", rss(item(1, date=1e9, extra=extra)))
    wanted = {"reader": "ann", "url": origin.url("/old")}
    crawler.add(**wanted)
    crawler.poll()
    for shape, answer in [
        (NewWebhook, api.post("/v1/webhooks", json={"url": origin.url("/hook")})),
        (shapes.WebhookList, api.get("/v1/webhooks")),
        (shapes.SubscribedFeed, api.post("/v1/subscriptions", json=wanted | {"wait": 1})),
        (shapes.Imported, api.post("/v1/opml?reader=ann", content=wanted["url"])),
        (shapes.SubscriptionPage, api.get("/v1/subscriptions?reader=ann")),
        (shapes.Reader, api.get("/v1/readers/ann")),
        (shapes.FeedPage, api.get("/v1/feeds")),
        (shapes.CheckList, api.get("/v1/feeds/1/checks")),
        (shapes.EntryPage, api.get("/v1/entries")),
        (shapes.EventPage, api.get("/v1/events")),
    ]:
        adapter = TypeAdapter(shape)
        assert adapter.dump_python(adapter.validate_json(answer.text), mode="json") == answer.json()
    assert crawler.event_types() == ["feed.moved", "entry.created"]


def test_no_schema_has_a_field_of_its_own_name(api):
    """A generated Python client would use one variable for both, and fail its user's type check."""
    for name, schema in api.get("/openapi.json").json()["components"]["schemas"].items():
        assert name.lower() not in {field.replace("_", "") for field in schema.get("properties", ())}


def test_the_docs_page_loads_from_this_server_alone(api):
    requested = []
    with chromium() as browser:
        page = browser.new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{api.base_url}/docs")
        page.wait_for_selector('[data-path="/v1/events"]')
    assert requested and all(url.startswith(str(api.base_url)) for url in requested)
