"""The examples that /docs fills in."""

JSON = "application/json"


def test_every_body_has_an_example_and_no_example_is_refused(crawler, api):
    crawler.resolve({})
    document = api.get("/openapi.json").json()
    assert "Authorize" in document["info"]["description"]
    ids = {"feed_id": crawler.add("https://other.example/feed"), "entry_id": 1}
    ids["webhook_id"] = api.post("/v1/webhooks", json={"url": "https://app.example/hook"}).json()["id"]
    ids["output_id"] = api.post("/v1/outputs", json={"reader": "local"}).json()["id"]
    operations = [
        (method, path, about) for path, each in document["paths"].items() for method, about in each.items()
    ]
    for method, path, about in sorted(operations, key=lambda operation: operation[0] == "delete"):
        given = {each["name"]: each["example"] for each in about.get("parameters", ()) if "example" in each}
        query = {name: value for name, value in given.items() if f"{{{name}}}" not in path}
        body = about["requestBody"]["content"][JSON]["example"] if "requestBody" in about else None
        with api.stream(method, path.format(**ids, **given), params=query, json=body) as answer:
            # Nothing can be fetched here, so there is no entry, icon or page.
            assert answer.is_success or ("Content" in about["tags"] and answer.status_code != 422), (
                method,
                path,
            )
