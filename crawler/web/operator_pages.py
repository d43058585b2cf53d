"""The operator's pages."""

import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from crawler.checking import last_answers
from crawler.explaining.posts import story_of
from crawler.model import STATES, InvalidInput, NotFound, Outcome, Unavailable
from crawler.monitor import overview, words
from crawler.monitor.search import MOST_FOUND, MOST_POSTS, Found, page_of, search
from crawler.monitor.timeline import timeline
from crawler.monitor.waiting import waiting_of
from crawler.policy import privacy, urls
from crawler.policy.secrets import Secret
from crawler.policy.week import week_of
from crawler.politeness import optouts
from crawler.services import Services
from crawler.store import events, feeds, progress, shapes, views
from crawler.store.dialects import Transaction
from crawler.store.listing import Listing, Place
from crawler.store.shapes import JSON
from crawler.subscriptions import queries as subscription_queries
from crawler.tokens.scopes import Scope
from crawler.web.access import signed_in_for
from crawler.web.deps import ServicesDep
from crawler.web.operator_report import report
from crawler.web.pages import render
from crawler.websub.report import describe_feed

CHECKS_SHOWN = 25
ENTRIES_SHOWN = 15


class _PageRoute(APIRoute):
    """A person is reading, so an error is a page too."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_error_pages(request: Request) -> Response:
            try:
                return await handle(request)
            except Unavailable as error:
                return _page(request, "unavailable", 503, cause=urls.redact(str(error)))
            except HTTPException as refusal:
                page = _page(request, "sign_in", refusal.status_code, cause=refusal.detail)
                # The browser would hold up the overview's own request, to ask for a new password.
                if not {"authorization", "x-requested-with"} <= set(request.headers):
                    page.headers.update(refusal.headers or {})
                return page

        return with_error_pages


router = APIRouter(
    include_in_schema=False, route_class=_PageRoute, dependencies=[Depends(signed_in_for(Scope.OPERATOR))]
)


@router.get("/operator")
def overview_page(request: Request, services: ServicesDep) -> Response:
    now = time.time()
    view, webhooks, websub, _ = report(services, now)
    parts = {"view": view, "webhooks": webhooks, "websub": websub, **overview.notable_hosts(services, now)}
    return _page(request, "overview", words=words, limits=overview, now=now, **parts)


@router.get("/operator/feeds")
def feeds_page(
    request: Request,
    services: ServicesDep,
    q: str = "",
    reader: str = "",
    cause: str = "",
    state: str = "",
    after: str = "",
) -> Response:
    start = feeds.storable_id(int(after[:20])) if after.isdecimal() else 0
    if q.strip():
        return _search_page(request, services, q, start, reader)
    cause, state = cause if cause in list(Outcome) else "", state if state in STATES else ""
    with services.db.read() as tx:
        if reader and not _is_reader(tx, reader):
            found, reader = Found([], "No reader has this id."), ""
        elif cause:
            found = page_of(tx, feeds.failing_ids(tx, cause, MOST_FOUND + 1, after=start), cause=cause)
        else:
            listed = views.feed_page(
                tx, after=start, limit=MOST_FOUND + 1, state=state or None, reader=reader or None
            )
            found = page_of(tx, [feed["id"] for feed in listed], state=state, reader=reader)
    return _list_page(request, services, found, cause=cause, state=state, reader=reader)


@router.get("/operator/feeds/{feed_id}")
def feed_page(request: Request, services: ServicesDep, feed_id: str, before: str = "") -> Response:
    now = time.time()
    try:
        by_date = Listing("published", before=Place.parse(before, "published") if before else None)
        with services.db.read() as tx:
            feed = views.feed(tx, feeds.find(tx, feed_id))
            [record] = feeds.load(tx, [feed["id"]])
            entries, older = views.entry_page(tx, feed_id=feed["id"], limit=ENTRIES_SHOWN, listing=by_date)
            checks = views.recent_checks(tx, feed["id"], limit=CHECKS_SHOWN)
            announced, last_answer = timeline(tx, feed), last_answers.shown(tx, feed)
    except (NotFound, InvalidInput):
        return _list_page(request, services, Found([], "No feed has this id."), 404)
    not_before = record.health.not_before
    return _page(
        request,
        "feed",
        feed=_with_hindrances(services, [feed])[0],
        asked_to_wait_until=not_before if not_before and not_before > now else None,
        websub=describe_feed(services, feed)["summary"],
        week=week_of(record),
        announced=announced,
        last_answer=last_answer,
        entries=entries,
        older=older and older.token,
        checks=checks,
        # `run` and `poll` check feeds without any task.
        flower_url=services.settings.flower_url if overview.runs_as_cluster(services, now) else None,
    )


@router.get("/operator/entries/{entry_id}")
def entry_page(request: Request, services: ServicesDep, entry_id: str, reader: str = "") -> Response:
    number = feeds.storable_id(int(entry_id[:20])) if entry_id.isdecimal() else 0
    return _entries_page(request, services, [number], reader)


@router.get("/operator/opt-outs")
def opt_outs_page(request: Request, services: ServicesDep) -> Response:
    with services.db.read() as tx:
        choices = sorted(optouts.listed(tx), key=lambda choice: -choice.created_at)
    return _page(request, "opt_outs", choices=choices)


def _search_page(request: Request, services: Services, text: str, after: int, reader: str) -> Response:
    with services.db.read() as tx:
        try:
            found = search(tx, text, services.settings.max_url_bytes, after=after)
        except InvalidInput:
            # What was typed is not quoted back, because it may be a private feed's URL with a slip in it.
            found = Found([], "That is not an id, a URL, a link, a domain or a reader.")
        # A reader's id may be any text, such as `42` or `ann@example.com`, and so may find feeds as well.
        named_reader = text.strip() if not after and _is_reader(tx, text.strip()) else ""
    if len(found.entry_ids) == 1:
        for_reader = f"?{urlencode({'reader': reader})}" if reader else ""
        return RedirectResponse(f"entries/{found.entry_ids[0]}{for_reader}", 303)
    if found.entry_ids:
        return _entries_page(request, services, found.entry_ids, reader)
    if named_reader and found.miss:
        return RedirectResponse(f"feeds?{urlencode({'reader': named_reader})}", 303)
    if len(found.feeds) == 1 and not (found.miss or named_reader or after):
        return RedirectResponse(f"feeds/{found.feeds[0]['id']}", 303)
    is_bare_name = set(text).isdisjoint("/?@#")
    return _list_page(request, services, found, q=text if is_bare_name else "", also_reader=named_reader)


def _entries_page(request: Request, services: Services, ids: Sequence[int], reader: str) -> Response:
    """The story of one entry, or of each that has some link."""
    with services.db.read() as tx:
        events.freeze(tx)
        known_reader = reader if _is_reader(tx, reader) else None
        entries = views.entries_by_id(tx, ids[:MOST_POSTS])
        posts = [_post(tx, entries[entry_id], known_reader) for entry_id in ids if entry_id in entries]
    if not posts:
        return _list_page(request, services, Found([], "No entry has this id."), 404)
    return _page(
        request,
        "entry",
        posts=posts,
        has_more=len(ids) > MOST_POSTS,
        reader=known_reader,
        unknown_reader=reader and not known_reader,
    )


def _post(tx: Transaction, entry: shapes.Entry, reader: str | None) -> JSON:
    feed, story = views.feed(tx, entry["feed_id"]), story_of(tx, entry, reader)
    # After a merge, the feed that the entry came from may have a secret that `feed` has not.
    secret = feeds.secrets_of(tx, [entry["feed_id"]])[entry["feed_id"]]
    title = secret.cut_from(entry["title"]) if secret and entry["title"] else entry["title"]
    link = entry["url"] and privacy.shown_url(entry["url"], private=secret is not None)
    return {"entry": {**entry, "title": title}, "feed": feed, "link": link, "story": story}


def _is_reader(tx: Transaction, text: str) -> bool:
    return text.isprintable() and subscription_queries.get(tx, text) is not None


def _list_page(
    request: Request, services: Services, found: Found, status: int = 200, **chosen: Any
) -> Response:
    with services.db.read() as tx:
        counts = dict.fromkeys(STATES, 0) | progress.totals(tx, "state")
    context = {"q": "", "cause": "", "state": "", "reader": "", "also_reader": ""} | chosen
    return _page(
        request,
        "feeds",
        status,
        feeds=_with_hindrances(services, found.feeds),
        miss=found.miss,
        counts=counts,
        next_page=found.next_page,
        **context,
    )


def _with_hindrances(services: Services, shown: list[shapes.Feed]) -> list[JSON]:
    """Each feed with its `waiting`, and the publishers' `choices` that cover it."""
    ids = [feed["id"] for feed in shown]
    waiting = waiting_of(services, ids, time.time())
    with services.db.read() as tx:
        choices = optouts.covering(tx, feeds.load(tx, ids))
    return [
        {**feed, "waiting": waiting.get(feed["id"]), "choices": choices.get(feed["id"], [])} for feed in shown
    ]


def _safe_text(feed: JSON, text: str) -> str:
    """Whatever a feed or its server says may quote the feed's own URL."""
    if not feed["private"]:
        return urls.redact(text)
    return Secret([feed["url"]]).cut_from(privacy.conceal(text, feed["url"]))


def _shown_url(feed: JSON) -> str:
    return privacy.shown_url(feed["url"], private=feed["private"])


def _page(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    context |= {"safe_text": _safe_text, "shown_url": _shown_url}
    return render(
        request, f"operator_{name}.html", status, scripted=name in ("overview", "unavailable"), **context
    )
