"""A method for each route of the API. Written by `python -m ops.generate_client`: do not edit."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, cast

from feedwright_client import types as api
from feedwright_client.transport import OMITTED, File, Listing, Omitted, Transport, segment


class Routes(Transport):
    def subscribe(
        self,
        *,
        reader: str,
        boost: Omitted | bool | None = OMITTED,
        interval_seconds: Omitted | int | None = OMITTED,
        news_since: Omitted | datetime | str | None = OMITTED,
        full_text: Omitted | bool | None = OMITTED,
        private: Omitted | bool | None = OMITTED,
        url: str,
        title: Omitted | str | None = OMITTED,
        folder: Omitted | list[str] = OMITTED,
        headers: Omitted | dict[str, str] | None = OMITTED,
        wait: Omitted | float = OMITTED,
    ) -> api.SubscribedFeed:
        """POST /v1/subscriptions

        Subscribe, and answer with the feed. Asking again is harmless, and changes the options given.

        reader: The app's own id for a reader: printable text.

        boost: Check it every 10 minutes. Needs a paid plan.

        interval_seconds: Check it this often. Null leaves it to the policy again.

        news_since: When your old fetcher last checked. In a feed's first fetch, posts dated later are news.

        full_text: Opening an entry fetches its full article.

        private: Never merge it, show it publicly or give it to a hub. That is the default for a URL such as
        `?token=…`, unless a single subscription says false.

        url: A feed, or a page that links to one.

        title: The reader's own name for it.

        folder: From the outermost inwards.

        headers: Sent to the URL's origin alone, and never shown. They make a separate, private feed.

        wait: Seconds to wait for the first fetch; answers with the entries.
        """
        return cast(
            api.SubscribedFeed,
            self._json(
                "POST",
                "/v1/subscriptions",
                {},
                {
                    "reader": reader,
                    "boost": boost,
                    "interval_seconds": interval_seconds,
                    "news_since": news_since,
                    "full_text": full_text,
                    "private": private,
                    "url": url,
                    "title": title,
                    "folder": folder,
                    "headers": headers,
                    "wait": wait,
                },
            ),
        )

    def list_subscriptions(
        self, *, reader: str, after: int | None = None, limit: int | None = None
    ) -> Listing[api.Subscription]:
        """GET /v1/subscriptions

        reader: The app's own id for a reader: printable text.

        after: The `next` of the page before.

        limit: A page never holds more than 1,000.
        """
        return self._listing(
            "subscriptions", "after", "/v1/subscriptions", {"reader": reader, "after": after, "limit": limit}
        )

    def unsubscribe(self, *, reader: str, feed: int | str) -> None:
        """DELETE /v1/subscriptions

        The feed and its entries are kept.

        reader: The app's own id for a reader: printable text.

        feed: A feed's id or URL, also a former one.
        """
        self._json("DELETE", "/v1/subscriptions", {"reader": reader, "feed": feed})

    def change_subscription(
        self,
        *,
        reader: str | None = None,
        feed: int | str | None = None,
        title: Omitted | str | None = OMITTED,
        folder: Omitted | list[str] | None = OMITTED,
        boost: Omitted | bool = OMITTED,
        full_text: Omitted | bool = OMITTED,
        interval_seconds: Omitted | int | None = OMITTED,
        private: Omitted | bool = OMITTED,
        headers: Omitted | dict[str, str] | None = OMITTED,
    ) -> api.Subscription:
        """PATCH /v1/subscriptions

        Change only the fields that are given.

        title: Null clears it.

        interval_seconds: Null leaves it to the policy.

        headers: These replace all. Null removes them.
        """
        return cast(
            api.Subscription,
            self._json(
                "PATCH",
                "/v1/subscriptions",
                {"reader": reader, "feed": feed},
                {
                    "title": title,
                    "folder": folder,
                    "boost": boost,
                    "full_text": full_text,
                    "interval_seconds": interval_seconds,
                    "private": private,
                    "headers": headers,
                },
            ),
        )

    def subscribe_in_bulk(
        self,
        *,
        reader: str,
        boost: Omitted | bool | None = OMITTED,
        interval_seconds: Omitted | int | None = OMITTED,
        news_since: Omitted | datetime | str | None = OMITTED,
        full_text: Omitted | bool | None = OMITTED,
        private: Omitted | bool | None = OMITTED,
        subscriptions: list[api.Wanted],
    ) -> api.Imported:
        """POST /v1/subscriptions/bulk

        One result for each URL, in order. An unusable URL is skipped, and fails none of the others.

        reader: The app's own id for a reader: printable text.

        boost: Check it every 10 minutes. Needs a paid plan.

        interval_seconds: Check it this often. Null leaves it to the policy again.

        news_since: When your old fetcher last checked. In a feed's first fetch, posts dated later are news.

        full_text: Opening an entry fetches its full article.

        private: Never merge it, show it publicly or give it to a hub. That is the default for a URL such as
        `?token=…`, unless a single subscription says false.
        """
        return cast(
            api.Imported,
            self._json(
                "POST",
                "/v1/subscriptions/bulk",
                {},
                {
                    "reader": reader,
                    "boost": boost,
                    "interval_seconds": interval_seconds,
                    "news_since": news_since,
                    "full_text": full_text,
                    "private": private,
                    "subscriptions": subscriptions,
                },
            ),
        )

    def import_opml(
        self,
        file: bytes | str,
        *,
        reader: str,
        private: bool | None = None,
        interval_seconds: int | None = None,
        news_since: datetime | str | None = None,
    ) -> api.Imported:
        """POST /v1/opml

        The body is the file itself, of any content type: OPML, or URLs as text or CSV.  As
        `application/json`, it may also be the file's text in a JSON string.

        reader: The app's own id for a reader: printable text.

        private: Make every feed private, marked so or not.

        interval_seconds: Check every feed this often.

        news_since: When your old fetcher last checked. In a feed's first fetch, posts dated later are news.
        """
        return cast(
            api.Imported,
            self._json(
                "POST",
                "/v1/opml",
                {
                    "reader": reader,
                    "private": private,
                    "interval_seconds": interval_seconds,
                    "news_since": news_since,
                },
                file.encode("utf-8-sig") if isinstance(file, str) else file,
            ),
        )

    def export_opml(self, *, reader: str | None = None) -> str:
        """GET /v1/opml

        Subscriptions with their titles, folders and any credentials.

        reader: Only this reader's.
        """
        return self._file("GET", "/v1/opml", {"reader": reader}).content.decode()

    def read_events(
        self,
        *,
        after: str | None = None,
        limit: int | None = None,
        wait: float | None = None,
        types: str | None = None,
        feed: int | str | None = None,
        reader: str | None = None,
        folder: str | list[str] | None = None,
        backfill: bool | None = None,
        entry: int | None = None,
    ) -> api.EventPage:
        """GET /v1/events

        Events in the order of their commits. Passing each `next` as `after` gives every one exactly once.

        after: A cursor. Without one, from the oldest event.

        limit: A page never holds more than 1,000.

        wait: Seconds to wait if there is no event yet.

        types: Only these, with commas between: entry.created, entry.updated, entry.removed, feed.updated,
        feed.moved, feed.merged, feed.split, feed.failing, feed.recovered, feed.gap, feed.gone,
        feed.opted_out, article.ready.

        feed: Only this feed's: its id or URL, also a former one.

        reader: Only this reader's.

        folder: Only those in this folder of the reader's. Repeat it to name an inner one.

        backfill: False leaves out the events of old posts.

        entry: Only the events of the entry with this id.
        """
        return cast(
            api.EventPage,
            self._json(
                "GET",
                "/v1/events",
                {
                    "after": after,
                    "limit": limit,
                    "wait": wait,
                    "types": types,
                    "feed": feed,
                    "reader": reader,
                    "folder": folder,
                    "backfill": backfill,
                    "entry": entry,
                },
            ),
        )

    def stream_events(
        self,
        *,
        types: str | None = None,
        feed: int | str | None = None,
        reader: str | None = None,
        folder: str | list[str] | None = None,
        backfill: bool | None = None,
        entry: int | None = None,
        after: str | None = None,
    ) -> Iterator[api.Event]:
        """GET /v1/events/stream

        Server-sent events: each message's `data` is one event, and its `id` the cursor.

        types: Only these, with commas between: entry.created, entry.updated, entry.removed, feed.updated,
        feed.moved, feed.merged, feed.split, feed.failing, feed.recovered, feed.gap, feed.gone,
        feed.opted_out, article.ready.

        feed: Only this feed's: its id or URL, also a former one.

        reader: Only this reader's.

        folder: Only those in this folder of the reader's. Repeat it to name an inner one.

        backfill: False leaves out the events of old posts.

        entry: Only the events of the entry with this id.

        after: A cursor. Without one, from the oldest event.
        """
        return self._stream(
            "GET",
            "/v1/events/stream",
            {
                "types": types,
                "feed": feed,
                "reader": reader,
                "folder": folder,
                "backfill": backfill,
                "entry": entry,
                "after": after,
            },
        )

    def list_feeds(
        self,
        *,
        state: Literal["new", "active", "failing", "gone", "idle", "opted_out"] | None = None,
        reader: str | None = None,
        after: int | None = None,
        limit: int | None = None,
    ) -> Listing[api.Feed]:
        """GET /v1/feeds

        reader: Only this reader's.

        after: The `next` of the page before.

        limit: A page never holds more than 1,000.
        """
        return self._listing(
            "feeds", "after", "/v1/feeds", {"state": state, "reader": reader, "after": after, "limit": limit}
        )

    def look_up_feed(self, *, url: str) -> api.FeedInDetail:
        """GET /v1/feeds/lookup

        The feed that has, or once had, this URL.
        """
        return cast(api.FeedInDetail, self._json("GET", "/v1/feeds/lookup", {"url": url}))

    def get_feed(self, feed_id: int) -> api.FeedInDetail:
        """GET /v1/feeds/{feed_id}

        feed_id: A feed's id, also from before a merge.
        """
        return cast(api.FeedInDetail, self._json("GET", f"/v1/feeds/{segment(feed_id)}", {}))

    def change_feed(
        self,
        feed_id: int,
        *,
        url: Omitted | str | None = OMITTED,
        headers: Omitted | dict[str, str] | None = OMITTED,
    ) -> api.Feed:
        """PATCH /v1/feeds/{feed_id}

        Give a feed another URL or other headers, for all its readers. It keeps its id and entries.  It is
        fetched at once. If the URL is another public feed's, it then merges into that one.

        feed_id: A feed's id, also from before a merge.

        headers: These replace all. Null removes them.
        """
        return cast(
            api.Feed,
            self._json("PATCH", f"/v1/feeds/{segment(feed_id)}", {}, {"url": url, "headers": headers}),
        )

    def erase_feed(self, feed_id: int) -> None:
        """DELETE /v1/feeds/{feed_id}

        Erase a feed for all its readers, with its entries, events, checks and credentials.

        feed_id: A feed's id, also from before a merge.
        """
        self._json("DELETE", f"/v1/feeds/{segment(feed_id)}", {})

    def list_checks(self, feed_id: int, *, limit: int | None = None) -> Listing[api.Check]:
        """GET /v1/feeds/{feed_id}/checks

        Recent checks, newest first.

        feed_id: A feed's id, also from before a merge.

        limit: A page never holds more than 1,000.
        """
        return self._listing("checks", "after", f"/v1/feeds/{segment(feed_id)}/checks", {"limit": limit})

    def backfill_feed(self, feed_id: int) -> api.FeedInDetail:
        """POST /v1/feeds/{feed_id}/backfill

        Fetch the older posts in the feed's archive. The feed's `backfill` shows the progress.

        feed_id: A feed's id, also from before a merge.
        """
        return cast(api.FeedInDetail, self._json("POST", f"/v1/feeds/{segment(feed_id)}/backfill", {}))

    def refresh_feed(self, feed_id: int, *, force: bool | None = None) -> api.FeedInDetail:
        """POST /v1/feeds/{feed_id}/refresh

        Make a feed due now, even one that is gone. Requests within a minute become one fetch.

        feed_id: A feed's id, also from before a merge.

        force: Fetch without validators, and read everything again.
        """
        return cast(
            api.FeedInDetail,
            self._json("POST", f"/v1/feeds/{segment(feed_id)}/refresh", {"force": force}, {}),
        )

    def list_entries(
        self,
        *,
        feed: int | str | None = None,
        reader: str | None = None,
        folder: str | list[str] | None = None,
        url: str | None = None,
        order: Literal["found", "published"] | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        found_since: datetime | str | None = None,
        found_until: datetime | str | None = None,
        before: int | str | None = None,
        limit: int | None = None,
    ) -> Listing[api.Entry]:
        """GET /v1/entries

        Entries, newest first. Follow the event log from the `cursor` of the first page.

        feed: Only this feed's: its id or URL, also a former one.

        reader: Only this reader's.

        folder: Only those in this folder of the reader's. Repeat it to name an inner one.

        url: Only those that have, or once had, this link.

        order: By when they were found, or by their own dates.

        since: Only those published then or later.

        until: Only those published before then.

        found_since: Only those found then or later.

        found_until: Only those found before then.

        before: The `next` of the page before.

        limit: A page never holds more than 1,000.
        """
        return self._listing(
            "entries",
            "before",
            "/v1/entries",
            {
                "feed": feed,
                "reader": reader,
                "folder": folder,
                "url": url,
                "order": order,
                "since": since,
                "until": until,
                "found_since": found_since,
                "found_until": found_until,
                "before": before,
                "limit": limit,
            },
        )

    def explain_post(self, *, url: str, reader: str | None = None) -> api.Why:
        """GET /v1/why

        When and how a post was found and announced, or why it may not have been, in sentences.

        url: A post's link, or one that it used to have.

        reader: Also say whether this reader has it.
        """
        return cast(api.Why, self._json("GET", "/v1/why", {"url": url, "reader": reader}))

    def list_readers(self, *, after: str | None = None, limit: int | None = None) -> Listing[api.Reader]:
        """GET /v1/readers

        after: The `next` of the page before.

        limit: A page never holds more than 1,000.
        """
        return self._listing("readers", "after", "/v1/readers", {"after": after, "limit": limit})

    def list_feed_readers(
        self, feed_id: int, *, after: str | None = None, limit: int | None = None
    ) -> Listing[api.Reader]:
        """GET /v1/feeds/{feed_id}/readers

        Everyone who subscribes to a feed, active or not.

        feed_id: A feed's id, also from before a merge.

        after: The `next` of the page before.

        limit: A page never holds more than 1,000.
        """
        return self._listing(
            "readers", "after", f"/v1/feeds/{segment(feed_id)}/readers", {"after": after, "limit": limit}
        )

    def put_reader(
        self,
        reader: str,
        *,
        plan: Omitted | Literal["free", "pro", "team"] | None = OMITTED,
        active_at: Omitted | datetime | str | None = OMITTED,
    ) -> api.Reader:
        """PUT /v1/readers/{reader}

        Create a reader, change their plan, or report their activity. What is left out stays as it is.

        reader: The app's own id for a reader: printable text.

        active_at: When they last used the app.
        """
        return cast(
            api.Reader,
            self._json("PUT", f"/v1/readers/{segment(reader)}", {}, {"plan": plan, "active_at": active_at}),
        )

    def get_reader(self, reader: str) -> api.Reader:
        """GET /v1/readers/{reader}

        reader: The app's own id for a reader: printable text.
        """
        return cast(api.Reader, self._json("GET", f"/v1/readers/{segment(reader)}", {}))

    def delete_reader(self, reader: str) -> None:
        """DELETE /v1/readers/{reader}

        Forget a reader, their subscriptions and the private feeds that only they read.

        reader: The app's own id for a reader: printable text.
        """
        self._json("DELETE", f"/v1/readers/{segment(reader)}", {})

    def list_webhooks(self) -> Listing[api.Webhook]:
        """GET /v1/webhooks"""
        return self._listing("webhooks", "after", "/v1/webhooks", {})

    def create_webhook(
        self,
        *,
        url: str,
        after: Omitted | str | None = OMITTED,
        types: Omitted
        | list[
            Literal[
                "entry.created",
                "entry.updated",
                "entry.removed",
                "feed.updated",
                "feed.moved",
                "feed.merged",
                "feed.split",
                "feed.failing",
                "feed.recovered",
                "feed.gap",
                "feed.gone",
                "feed.opted_out",
                "article.ready",
            ]
        ]
        | str
        | None = OMITTED,
        feed: Omitted | int | str | None = OMITTED,
        reader: Omitted | str | None = OMITTED,
        folder: Omitted | list[str] | str | None = OMITTED,
        backfill: Omitted | bool = OMITTED,
    ) -> api.NewWebhook:
        """POST /v1/webhooks

        Have `{"events": […]}` posted to a URL, in order and at least once, signed as Standard Webhooks.

        after: A cursor. Without one, from now on.

        types: Only these: a list, or with commas.

        feed: Only this feed's: its id or URL.

        reader: Only those of this reader's feeds.

        folder: Only those in this folder of the reader's.

        backfill: False leaves out the events of old posts.
        """
        return cast(
            api.NewWebhook,
            self._json(
                "POST",
                "/v1/webhooks",
                {},
                {
                    "url": url,
                    "after": after,
                    "types": types,
                    "feed": feed,
                    "reader": reader,
                    "folder": folder,
                    "backfill": backfill,
                },
            ),
        )

    def get_webhook(self, webhook_id: str) -> api.Webhook:
        """GET /v1/webhooks/{webhook_id}"""
        return cast(api.Webhook, self._json("GET", f"/v1/webhooks/{segment(webhook_id)}", {}))

    def change_webhook(
        self,
        webhook_id: str,
        *,
        url: Omitted | str | None = OMITTED,
        enabled: Omitted | bool | None = OMITTED,
    ) -> api.Webhook:
        """PATCH /v1/webhooks/{webhook_id}

        Move, pause or resume a webhook. It keeps its place in the log, and any back-off ends.
        """
        return cast(
            api.Webhook,
            self._json("PATCH", f"/v1/webhooks/{segment(webhook_id)}", {}, {"url": url, "enabled": enabled}),
        )

    def delete_webhook(self, webhook_id: str) -> None:
        """DELETE /v1/webhooks/{webhook_id}"""
        self._json("DELETE", f"/v1/webhooks/{segment(webhook_id)}", {})

    def replay_webhook(self, webhook_id: str, *, after: str | None) -> api.Webhook:
        """POST /v1/webhooks/{webhook_id}/replay

        Deliver from another place in the log, earlier or later. This also enables the webhook.

        after: A cursor, or null for the oldest event.
        """
        return cast(
            api.Webhook,
            self._json("POST", f"/v1/webhooks/{segment(webhook_id)}/replay", {}, {"after": after}),
        )

    def create_output(
        self,
        *,
        feed: Omitted | int | str | None = OMITTED,
        reader: Omitted | str | None = OMITTED,
        folder: Omitted | list[str] | str | None = OMITTED,
    ) -> api.NewOutput:
        """POST /v1/outputs

        Publish a feed, or a reader's feeds, as Atom and JSON Feed at addresses that need no token.

        feed: This feed's entries: its id or URL.

        reader: Or the entries of all this reader's feeds.

        folder: Only those in this folder of the reader's.
        """
        return cast(
            api.NewOutput,
            self._json("POST", "/v1/outputs", {}, {"feed": feed, "reader": reader, "folder": folder}),
        )

    def list_outputs(
        self,
        *,
        feed: int | str | None = None,
        reader: str | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> Listing[api.ListedOutput]:
        """GET /v1/outputs

        Their addresses are not kept, so they cannot be shown again.

        feed: Only this feed's: its id or URL, also a former one.

        reader: Only this reader's.

        after: The `next` of the page before.

        limit: A page never holds more than 1,000.
        """
        return self._listing(
            "outputs",
            "after",
            "/v1/outputs",
            {"feed": feed, "reader": reader, "after": after, "limit": limit},
        )

    def delete_output(self, output_id: str) -> None:
        """DELETE /v1/outputs/{output_id}

        Make both of an output's addresses stop working.
        """
        self._json("DELETE", f"/v1/outputs/{segment(output_id)}", {})

    def list_tokens(self) -> Listing[api.Token]:
        """GET /v1/tokens

        It needs the main token.
        """
        return self._listing("tokens", "after", "/v1/tokens", {})

    def create_token(self, *, name: str, scopes: list[api.Scope]) -> api.NewToken:
        """POST /v1/tokens

        Make a token with these scopes. It needs the main token.

        name: What it is for, such as prometheus.
        """
        return cast(api.NewToken, self._json("POST", "/v1/tokens", {}, {"name": name, "scopes": scopes}))

    def revoke_token(self, name: str) -> None:
        """DELETE /v1/tokens/{name}

        Make a token stop working. It needs the main token.
        """
        self._json("DELETE", f"/v1/tokens/{segment(name)}", {})

    def get_status(self) -> api.Status:
        """GET /v1/status

        What `feedwright status --json` prints. `health.verdict` sums it up.
        """
        return cast(api.Status, self._json("GET", "/v1/status", {}))

    def pause(
        self,
        *,
        host: Omitted | str | None = OMITTED,
        egress: Omitted | str | None = OMITTED,
        reason: Omitted | str = OMITTED,
    ) -> api.Pause:
        """POST /v1/pauses

        Stop requests to a host, from an egress, or, with neither, all of them. Safe to repeat.

        host: Only the registrable domain of this host.

        egress: Only this egress.

        reason: Shown in the status.
        """
        return cast(
            api.Pause,
            self._json("POST", "/v1/pauses", {}, {"host": host, "egress": egress, "reason": reason}),
        )

    def list_pauses(self) -> Listing[api.Pause]:
        """GET /v1/pauses"""
        return self._listing("pauses", "after", "/v1/pauses", {})

    def resume(self, *, host: str | None = None, egress: str | None = None) -> None:
        """DELETE /v1/pauses

        Undo the pause that had the same `host` or `egress`.
        """
        self._json("DELETE", "/v1/pauses", {"host": host, "egress": egress})

    def set_budget(
        self,
        *,
        host: Omitted | str | None = OMITTED,
        server: Omitted | str | None = OMITTED,
        rate: float,
        concurrency: Omitted | int | None = OMITTED,
    ) -> api.Budget:
        """POST /v1/budgets

        Give a host or a server a budget of its own, in place of any that it had.

        host: The budget is for this host's registrable domain.

        server: Or for each address of this IP address or range.

        rate: Requests a minute.

        concurrency: Requests at a time.
        """
        return cast(
            api.Budget,
            self._json(
                "POST",
                "/v1/budgets",
                {},
                {"host": host, "server": server, "rate": rate, "concurrency": concurrency},
            ),
        )

    def list_budgets(self) -> Listing[api.Budget]:
        """GET /v1/budgets"""
        return self._listing("budgets", "after", "/v1/budgets", {})

    def remove_budget(self, *, host: str | None = None, server: str | None = None) -> None:
        """DELETE /v1/budgets

        Return a host or a server to the default budget.
        """
        self._json("DELETE", "/v1/budgets", {"host": host, "server": server})

    def add_optout(
        self,
        *,
        domain: str,
        by: Omitted | str | None = OMITTED,
        why: Omitted | str | None = OMITTED,
        min_interval: Omitted | int | None = OMITTED,
    ) -> api.OptOutMade:
        """POST /v1/optouts

        Record a publisher's choice. It takes effect within seconds.

        domain: A host name, with its subdomains, or an IP address.

        by: Who asked.

        why: Their reason.

        min_interval: Only slow it, to these seconds.
        """
        return cast(
            api.OptOutMade,
            self._json(
                "POST",
                "/v1/optouts",
                {},
                {"domain": domain, "by": by, "why": why, "min_interval": min_interval},
            ),
        )

    def list_optouts(self) -> Listing[api.OptOut]:
        """GET /v1/optouts"""
        return self._listing("optouts", "after", "/v1/optouts", {})

    def remove_optout(self, *, domain: str) -> None:
        """DELETE /v1/optouts

        Undo an opt-out or a minimum interval.
        """
        self._json("DELETE", "/v1/optouts", {"domain": domain})

    def open_entry(self, entry_id: int, *, reader: str | None = None) -> api.OpenedEntry:
        """GET /v1/entries/{entry_id}

        One entry. If the reader's subscription is always full text, this fetches its article.

        reader: On whose behalf. With none, no plan is checked.
        """
        return cast(
            api.OpenedEntry, self._json("GET", f"/v1/entries/{segment(entry_id)}", {"reader": reader})
        )

    def get_article(self, entry_id: int, *, reader: str | None = None) -> api.Article:
        """GET /v1/entries/{entry_id}/article

        The full article, fetched the first time that anyone asks.

        reader: On whose behalf. With none, no plan is checked.
        """
        return cast(
            api.Article, self._json("GET", f"/v1/entries/{segment(entry_id)}/article", {"reader": reader})
        )

    def order_articles(
        self, *, entries: list[int], reader: Omitted | str | None = OMITTED
    ) -> api.QueuedArticles:
        """POST /v1/articles

        Ask for many articles without waiting. Each comes as an `article.ready` event, whatever its status.

        entries: Entry ids.

        reader: On whose behalf. With none, no plan is checked.
        """
        return cast(
            api.QueuedArticles, self._json("POST", "/v1/articles", {}, {"entries": entries, "reader": reader})
        )

    def get_icon(self, feed_id: int) -> File:
        """GET /v1/feeds/{feed_id}/icon

        The feed's icon, fetched the first time that anyone asks.
        """
        return self._file("GET", f"/v1/feeds/{segment(feed_id)}/icon", {})

    def discover(self, *, url: str) -> api.Candidates:
        """GET /v1/discover

        The feeds that a page links to, likeliest first.
        """
        return cast(api.Candidates, self._json("GET", "/v1/discover", {"url": url}))

    def rediscover(self, feed_id: int) -> api.Candidates:
        """POST /v1/feeds/{feed_id}/rediscover

        Look at a broken feed's site for its new address. The feed is left as it is.
        """
        return cast(api.Candidates, self._json("POST", f"/v1/feeds/{segment(feed_id)}/rediscover", {}))

    def validate(self, *, url: str) -> api.Report:
        """POST /v1/validate

        Fetch a feed now and list its problems. One that cannot be read is a report too, with no `format`.
        """
        return cast(api.Report, self._json("POST", "/v1/validate", {}, {"url": url}))
