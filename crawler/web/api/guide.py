"""What a person needs on /docs: an introduction, and examples that work as they stand."""

from typing import Any

INTRODUCTION = """\
Your app says who reads what. Feedwright fetches each feed once for all its readers, and hands back
every new entry exactly once.

1. Press **Authorize**, and paste the token that `feedwright token` prints.
2. `POST /v1/subscriptions` subscribes a reader to a feed. A reader is any id of your own.
3. `GET /v1/events` is the log of new and changed entries. Pass each answer's `next` as `after`,
   and you miss and repeat nothing. Or register a webhook, and have the same events posted to you.

Entries with `backfill` are old ones: store them, but notify nobody. Times are RFC 3339, in UTC. Every error
is `{"error": {"code": …, "message": …}}`. A token with the scope `read` can use only `GET`.
"""

_READER = "ann"
_FEED = "https://example.com/feed.xml"
_HOST = "publisher.example"

# By operation. Without one, Swagger UI fills in every field, with values that are refused.
_BODIES: dict[str, Any] = {
    "subscribe": {"reader": _READER, "url": _FEED, "folder": ["News"]},
    "subscribe_in_bulk": {"reader": _READER, "subscriptions": [{"url": _FEED, "title": "Example"}]},
    "change_subscription": {"reader": _READER, "feed": _FEED, "full_text": True},
    "change_feed": {"url": "https://example.org/feed.xml"},
    "refresh_feed": {"force": False},
    "import_opml": _FEED,
    "order_articles": {"entries": [1]},
    "put_reader": {"plan": "pro"},
    # A name that can never resolve, so that trying it out sends nobody your events.
    "create_webhook": {"url": "https://app.example/feedwright"},
    "change_webhook": {"enabled": False},
    "replay_webhook": {"after": None},
    "create_output": {"reader": _READER, "folder": ["News"]},
    "create_token": {"name": "search-indexer", "scopes": ["read"]},
    "pause": {"host": _HOST, "reason": "their migration"},
    "set_budget": {"host": _HOST, "rate": 30},
    "add_optout": {"domain": _HOST, "min_interval": 3600},
    "validate": {"url": _FEED},
}
_REQUIRED_PARAMETERS = {"reader": _READER, "feed": _FEED, "url": _FEED, "name": "search-indexer"}
# Not all are required, but without them `DELETE /v1/pauses` would be about the whole crawl.
_HOST_PARAMETERS = ("host", "domain")


def add_examples(document: dict[str, Any]) -> None:
    for operations in document["paths"].values():
        for operation in operations.values():
            if (name := operation["operationId"]) in _BODIES:
                operation["requestBody"]["content"]["application/json"]["example"] = _BODIES[name]
            for parameter in operation.get("parameters", ()):
                if parameter.get("required") and parameter["name"] in _REQUIRED_PARAMETERS:
                    parameter["example"] = _REQUIRED_PARAMETERS[parameter["name"]]
                elif parameter["name"] in _HOST_PARAMETERS:
                    parameter["example"] = _HOST
