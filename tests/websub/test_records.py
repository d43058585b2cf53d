"""The subscriber's rules and its keys in Redis, with no server and no hub."""

import time
from dataclasses import replace

import pytest
from fakeredis import FakeRedis
from hypothesis import given
from hypothesis import strategies as st

from crawler.model import DAY, HOUR, MINUTE
from crawler.websub import keys, records
from crawler.websub.callbacks import Callback, Callbacks
from crawler.websub.choice import next_review_at, reconcile
from crawler.websub.subscription import (
    Denied,
    Failed,
    Postponed,
    Requesting,
    SecretExposed,
    State,
    Subscription,
    TimePassed,
    Unwanted,
    Verified,
    Wanted,
    transition,
)

NOW = 1_800_000_000
ASK = Requesting("fresh")
REFUSAL = Failed("subscribe", "no", refused=True)


@pytest.fixture
def redis():
    return FakeRedis()


def new(hub="a", now=NOW):
    return Subscription(
        f"https://{hub}.example/", "https://site.example/feed", "callback", "secret", ask_at=now
    )


def after(*events):
    subscription = new()
    for event in events:
        subscription = transition(subscription, event, NOW)
    return subscription


def review(redis, hubs, feed_ids=(1,)):
    now = time.time()
    candidates = {hub: new(hub, now) for hub in hubs}
    return records.revise(redis, feed_ids, lambda _, record: reconcile(record, candidates, now))


def send(redis, hub, *events, feed_id=1):
    for event in events:
        records.apply(redis, Callback(feed_id, hub), event)


def states(record):
    return {name: each.state for name, each in record.items()}


def counts(redis):
    return [int(number or 0) for number in redis.hmget(keys.COUNTS, ["verified", "unverified"])]


@pytest.mark.parametrize(
    ("events", "state", "asks_in"),
    [
        ([ASK], State.ASKED, 2 * MINUTE),
        ([ASK, Postponed(new())], State.NEW, 0),
        ([ASK, Failed("subscribe", "timed out")], State.ASKED, 2 * MINUTE),
        ([ASK, replace(REFUSAL, retry_after=HOUR)], State.REFUSED, HOUR),
        ([ASK, Verified(5 * DAY)], State.ACTIVE, 4 * DAY),
        ([ASK, Verified(5 * DAY), REFUSAL], State.ACTIVE, 4 * DAY),
        ([ASK, Verified(), Denied("no")], State.REFUSED, DAY),
        ([Unwanted()], State.ENDED, 0),
        ([ASK, Verified(), Unwanted()], State.LEAVING, 0),
        ([ASK, Unwanted(), REFUSAL], State.LEAVING, 0),
        ([ASK, Verified(), Unwanted(), Wanted()], State.NEW, 0),
        ([ASK, Verified(), Unwanted(), ASK, Verified()], State.ENDED, 2 * MINUTE),
    ],
)
def test_where_events_lead(events, state, asks_in):
    subscription = after(*events)
    assert (subscription.state, subscription.ask_at - NOW) == (state, asks_in)


def test_a_secret_is_replaced_only_if_it_was_exposed():
    assert transition(after(ASK, Verified()), ASK, NOW + 9 * DAY).secret == "secret"
    assert transition(after(ASK, SecretExposed(), Verified()), ASK, NOW + 9 * DAY).secret == "fresh"


def test_a_lease_outlasts_a_refused_renewal_until_its_end():
    refused = transition(transition(after(ASK, Verified()), ASK, NOW + 9 * DAY), REFUSAL, NOW + 9 * DAY)
    assert refused.has_lease(NOW + 9 * DAY)
    assert transition(refused, TimePassed(), NOW + 10 * DAY).lease_ends_at is None


@given(
    st.lists(
        st.tuples(
            st.sampled_from("abc"),
            st.sampled_from([ASK, ASK, REFUSAL, Verified(HOUR), Denied("no")]),
            st.sampled_from([0, 3 * MINUTE, DAY]),
            st.sampled_from(["abc", "abc", "cb", "a", ""]),
        )
    )
)
def test_whatever_hubs_do_one_at_most_is_active_and_the_feed_is_never_forgotten(steps):
    record, now = {}, NOW
    for hub, event, wait, named in steps:
        now += wait
        if hub in record:
            record[hub] = transition(record[hub], event, now)
        record = reconcile(record, {hub: new(hub, now) for hub in named}, now)
        wanted = {name for name, each in record.items() if each.is_wanted}
        assert bool(wanted) == bool(named)
        assert wanted <= set(named)
        assert list(states(record).values()).count(State.ACTIVE) <= 1
        assert not record or next_review_at(record, now) > now


def test_a_record_is_counted_once_and_leaves_nothing_behind(redis):
    review(redis, "a")
    assert counts(redis) == [0, 1]
    send(redis, "a", ASK, Verified(5 * DAY))
    renewal = pytest.approx(time.time() + 4 * DAY, abs=MINUTE)
    assert next_review_at(review(redis, "a")[1], time.time()) == renewal
    assert counts(redis) == [1, 0]

    review(redis, "")
    send(redis, "a", ASK, Verified())
    review(redis, "")
    assert (redis.exists(keys.record(1)), counts(redis)) == (0, [0, 0])


def test_hubs_are_tried_in_turn_and_a_passed_over_one_returns_when_the_chosen_one_fails(redis, clock):
    assert states(review(redis, "abc")[1]) == {"a": State.NEW}
    send(redis, "a", ASK, REFUSAL)
    review(redis, "abc")
    send(redis, "b", ASK)
    assert states(review(redis, "abc")[1]) == {"a": State.REFUSED, "b": State.ASKED}
    clock(2 * MINUTE + 1)
    review(redis, "abc")
    send(redis, "c", ASK, Verified())
    assert states(review(redis, "abc")[1]) == {"a": State.STANDBY, "b": State.STANDBY, "c": State.ACTIVE}
    send(redis, "c", Denied("no"))
    assert states(review(redis, "abc")[1]) == {"a": State.NEW, "b": State.STANDBY, "c": State.REFUSED}


def test_a_request_that_is_stuck_in_its_hubs_queue_lets_the_next_hub_be_tried(redis, clock):
    review_at = next_review_at(review(redis, "ab")[1], time.time())
    clock(2 * MINUTE + 1)
    assert review_at < time.time()
    assert list(review(redis, "ab")[1]) == ["a", "b"]


def test_an_edit_that_loses_a_race_is_made_again(redis):
    review(redis, "a")
    seen = []

    def edit(_, record):
        seen.append(record["a"].state)
        if len(seen) == 1:
            send(redis, "a", ASK, Verified())
        return record

    records.revise(redis, [1], edit)
    assert (seen, counts(redis)) == ([State.NEW, State.ACTIVE], [1, 0])


def test_a_callback_is_the_one_that_version_1_0_gave_to_the_hub():
    ours = Callbacks("https://crawler.example", b"key")
    callback = ours.callback_for(7, "https://hub.example/", "https://site.example/feed")
    assert (
        ours.url(callback)
        == "https://crawler.example/websub/7-4edce971a6dc207f-56913269737fb8be0e22b76ba698f59b"
    )
