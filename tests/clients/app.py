"""An app on the client that openapi-python-client generates. It prints what it saw, as JSON."""

import json
import sys
from io import BytesIO

from feedwright_client.api.content import get_icon
from feedwright_client.api.events import read_events
from feedwright_client.api.feeds_and_entries import get_feed, list_checks, list_entries
from feedwright_client.api.subscriptions import export_opml, import_opml, list_subscriptions, subscribe

from feedwright_client import AuthenticatedClient, models
from feedwright_client.types import File

base_url, token, feed_url = sys.argv[1:]
client = AuthenticatedClient(base_url, token)

wanted = models.OneSubscription(reader="ann", url=feed_url, folder=["News"], wait=30)
feed = subscribe.sync(client=client, body=wanted)
subscribe.sync(client=client, body=models.OneSubscription(reader="ann", url=feed_url, full_text=True))
[subscription] = list_subscriptions.sync(client=client, reader="ann").subscriptions

exported = export_opml.sync(client=client, reader="ann")
imported = import_opml.sync(client=client, reader="bob", body=File(BytesIO(exported.encode())))

events = read_events.sync(client=client, feed=feed.id).events
payload = models.WebhookPayload.from_dict({"events": [event.to_dict() for event in events]})

seen = {
    "titles": [entry.title for entry in list_entries.sync(client=client, feed=feed.id).entries],
    "folder": subscription.folder,
    "imported": [result.url for result in imported.results],
    "icon_bytes": len(get_icon.sync(feed.id, client=client).payload.read()),
    "events": [e.entry.title if isinstance(e, models.EntryEvent) else e.type_ for e in payload.events],
    "outcome": list_checks.sync(feed.id, client=client).checks[0].outcome,
    "error": get_feed.sync(0, client=client).error.code,
}
print(json.dumps(seen))
