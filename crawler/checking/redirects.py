"""Recording where checks were redirected: whose budget a feed waits for, and whose choices cover it."""

from collections.abc import Sequence

from crawler.checking.attempt import Attempt
from crawler.model import Answer, Feed
from crawler.policy import redirects, urls
from crawler.politeness import optouts
from crawler.store.dialects import Event
from crawler.store.feeds import Editor


def join_queue(editor: Editor, feed: Feed, answer: Answer) -> None:
    """The feed stays due, but on the busy host that it was sent to, so that dispatch paces it there."""
    redirects.queue(feed, urls.budget_host_of(answer.visited[-1]), answer.resume_from, editor.now)
    editor.hosts.new.add(feed.host)
    if redirects.remember_hosts(feed, answer.visited, is_whole_way=False):
        apply_choices(editor, [feed])


def leave_queue(editor: Editor, feed: Feed) -> None:
    if redirects.is_queued(feed):
        redirects.leave_queue(feed)
        editor.hosts.new.add(feed.host)


def meet_opt_out(editor: Editor, feed: Feed, answer: Answer) -> None:
    """The feed stops, unless the opt-out has been undone since. It resumes when that happens."""
    redirects.remember_hosts(feed, answer.visited, is_whole_way=False)
    apply_choices(editor, [feed])


def remember_hosts(editor: Editor, attempts: Sequence[Attempt]) -> None:
    changed = []
    for attempt in attempts:
        feed, answer = editor[attempt.feed.id], attempt.answer
        # A failure may have come before a redirect that is still there.
        if redirects.remember_hosts(feed, answer.visited, is_whole_way=answer.outcome.succeeded):
            changed.append(feed)
        if feed.private and attempt.reading and answer.visited:
            redirects.remember_secret_address(feed, answer.visited[-1])
    apply_choices(editor, changed)


def apply_choices(editor: Editor, feeds: Sequence[Feed]) -> None:
    for feed in optouts.apply(editor.tx, feeds):
        editor.tx.events.append(Event("feed.opted_out", feed.id, editor.now))
