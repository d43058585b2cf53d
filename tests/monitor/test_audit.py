"""Each change leaves one line that says who made it, and no secret."""

import getpass
import json
import socket

import httpx

SECRET_URL = "https://ann:hunter2@example.com/hunter2?key=hunter2"


def changes(log):
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    return [line for line in lines if line["event"] == "change"]


def test_a_command_that_changes_something_names_its_user(processes, monkeypatch):
    monkeypatch.delenv("SUDO_USER", raising=False)
    assert not changes(processes.run("feeds").stderr + processes.run("token", api_token=None).stderr)
    added = processes.run("add", SECRET_URL, "--header", "X-Key: hunter2", log_level="error").stderr
    [line] = changes(added)
    assert line["by"] == f"user {getpass.getuser()}@{socket.gethostname()}"
    assert (line["action"], line["details"]["addresses"]) == ("feedwright add", ["example.com"])
    assert "hunter2" not in str(line)

    assert not changes(processes.run("erase", "7", check=False).stderr)
    [line] = changes(processes.run("erase", "1").stderr)
    assert (line["action"], line["details"]) == ("feedwright erase", {"names": ["1"]})
    [line] = changes(processes.run("token", "create", "app", "--scope", "read").stderr)
    assert (line["action"], line["details"]) == (
        "feedwright token create",
        {"name": "app", "scope": ["read"]},
    )


def test_a_request_that_changes_something_names_its_token(processes):
    [server] = processes.ready(processes.start("serve"))
    with httpx.Client(base_url=processes.url, headers={"Authorization": "Bearer test-token"}) as api:
        token = api.post("/v1/tokens", json={"name": "app", "scopes": ["write"]}).json()["token"]
        api.headers["Authorization"] = f"Bearer {token}"
        wanted = {"reader": "ann", "url": SECRET_URL, "headers": {"X-Key": "hunter2"}}
        api.post("/v1/subscriptions", json=wanted).raise_for_status()
        api.get("/v1/feeds").raise_for_status()
        assert [api.delete("/v1/feeds/1").status_code for _ in range(2)] == [204, 404]
    log = server.log.read_text()
    assert [(line["by"], line["action"], line["details"]) for line in changes(log)] == [
        ("the main token", "POST /v1/tokens", {"name": "app", "scopes": ["write"]}),
        ("token app", "POST /v1/subscriptions", {"reader": "ann", "url": "example.com", "id": 1}),
        ("token app", "DELETE /v1/feeds/{feed_id}", {"feed_id": "1"}),
    ]
    assert "hunter2" not in log
    assert token not in log
