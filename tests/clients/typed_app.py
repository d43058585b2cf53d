"""An app on the Python client, as mypy's strict mode sees it. It is checked, and never run."""

from datetime import UTC, datetime
from typing import assert_type

from feedwright_client import Client, verify_webhook
from feedwright_client.types import Entry, Feed

client = Client("http://127.0.0.1:8400", "token")
assert_type(client.subscribe(reader="ann", url="https://example.com/", folder=["News"])["id"], int)
client.subscribe_in_bulk(reader="ann", subscriptions=[{"url": "https://example.com/"}])
client.subscribe(reader="ann", link="https://example.com/")  # type: ignore[call-arg]

for entry in client.list_entries(reader="ann", folder="News", found_since=datetime.now(UTC)):
    assert_type(entry["title"], str | None)

for event in client.follow(cursor_file="cursor"):
    assert_type(event["cursor"], str)
    assert_type(event.get("entry"), Entry | None)
    assert_type(event.get("feed"), Feed | None)
    if event["type"] == "entry.created":
        assert_type(event["entry"], Entry | None)
    elif event["type"] == "feed.moved":
        assert_type(event["feed"], Feed)

for event in verify_webhook("whsec_AA==", b"{}", {"webhook-id": "1"}):
    assert_type(event["at"], str)

for event in client.follow(once_per_story=True):
    if event["type"] == "article.ready":
        assert_type(event["article"]["text"], str | None)
