"""Heartbeats, and what beat concludes from them."""

import json
import time

import pytest
from fakeredis import FakeRedis

from crawler.model import HOUR, Unavailable
from crawler.scheduling import fleet, troubles
from crawler.scheduling.clock import SetbackDetector, free_hosts_after_setback, is_wrong
from crawler.scheduling.dispatch import Pool, dispatch
from crawler.scheduling.fleet import Heartbeat, Trouble
from crawler.scheduling.roster import GONE_AFTER, Roster
from crawler.scheduling.troubles import Cause, Troubles
from tests.support.documents import rss


def test_heartbeats_of_other_versions_are_read_and_nonsense_is_dropped():
    redis, now = FakeRedis(), time.time()
    records = {
        "newer": {"worker": "newer", "egress": "a", "at": now, "colour": "red", "trouble": ["new", "odd", 1]},
        "older": {"worker": "older", "egress": "a", "at": now},
        "future": {"worker": "future", "egress": "a", "at": now + 2 * HOUR},
        "list": [1],
    }
    redis.hset(fleet.WORKERS, mapping={name: json.dumps(each) for name, each in records.items()} | {"x": "{"})
    found = {each.worker: each.trouble for each in fleet.live_workers(redis, now)}
    assert found == {"newer": ("new", "odd"), "older": None}
    assert redis.hlen(fleet.WORKERS) == 2


def test_a_wrong_clock_changes_nobodys_age():
    redis = FakeRedis()
    fleet.announce(redis, Heartbeat("one", "a", at=time.time() + 2 * HOUR))
    [seen] = fleet.live_workers(redis, now=5000)
    assert seen.at == pytest.approx(5000, abs=fleet.DEAD_AFTER)


def watch(roster, start, end):
    for now in range(start, end):
        roster.update([], now)


def test_a_worker_loses_its_leases_only_after_beat_has_watched_it_stay_silent():
    roster = Roster()
    roster.update([Heartbeat("one", "a", at=100, leases=[7])], 100)
    # Beat could not see Redis from 105 until 500.
    watch(roster, 101, 105)
    watch(roster, 500, 500 + int(GONE_AFTER))
    assert (roster.live(), roster.take_abandoned_leases()) == ([], [])
    watch(roster, 500 + int(GONE_AFTER), 502 + int(GONE_AFTER))
    assert (roster.take_abandoned_leases(), roster.take_abandoned_leases()) == ([7], [])


def test_a_restart_under_the_same_name_does_not_hide_the_leases_of_the_process_that_died():
    roster = Roster()
    roster.update([Heartbeat("one", "a", at=0, leases=[7], started_at=-9)], 0)
    for now in range(1, int(GONE_AFTER) + 2):
        roster.update([Heartbeat("one", "a", at=now, leases=[8], started_at=1)], now)
    assert roster.take_abandoned_leases() == [7]


def test_a_worker_with_a_wrong_clock_loses_its_leases_at_once_and_is_in_no_pool():
    roster, trouble = Roster(), Trouble("clock", "is ahead")
    wrong = Heartbeat("one", "a", resting=True, capacity=9, at=1, trouble=trouble, leases=[7])
    roster.update([wrong, Heartbeat("two", "b", capacity=9, at=1, leases=[8])], 1)
    assert roster.take_abandoned_leases() == [7]
    assert [pool.egress for pool in roster.pools({"egress.a": 0, "egress.b": 0})] == ["b"]


@pytest.mark.parametrize(
    ("offset", "peers", "wrong"),
    [
        (HOUR, [0], True),
        (-HOUR, [0, 2], True),
        (5, [HOUR], False),
        (HOUR, [0, HOUR], True),
        (HOUR, [0, HOUR, HOUR], False),
        (HOUR, [HOUR], False),
        (HOUR, [], False),
    ],
)
def test_a_clock_is_wrong_unless_more_peers_agree_with_it_than_with_the_databases(offset, peers, wrong):
    assert is_wrong(offset, peers) is wrong


def test_hosts_come_free_when_the_only_clock_is_set_back(each_crawler, origin, clock):
    crawler, settings = each_crawler, each_crawler.services.settings
    origin.serve("/feed", rss(1))
    clock(2 * HOUR)
    crawler.add(origin.url("/feed?1"))
    crawler.poll()
    setbacks = SetbackDetector()
    clock(-2 * HOUR)
    crawler.add(origin.url("/feed?2"))
    assert dispatch(crawler.db, settings, [Pool("default", 1)], time.time()) == []
    assert (setbacks.clock_went_back(), setbacks.clock_went_back()) == (True, False)
    free_hosts_after_setback(crawler.db, settings)
    assert len(dispatch(crawler.db, settings, [Pool("default", 1)], time.time())) == 1


def test_a_write_that_fails_or_hangs_is_trouble_until_the_same_one_works(monkeypatch):
    monkeypatch.setattr(troubles, "FAILING_AFTER", 0)
    monkeypatch.setattr(troubles, "SILENT_AFTER", 0.01)
    watched = Troubles()
    with watched.using_database("store"):
        time.sleep(0.02)
        assert "to answer" in watched.worst().detail
    with pytest.raises(Unavailable), watched.using_database("store"):
        raise Unavailable("the disk is full")
    with watched.using_database("accept"):
        pass
    assert "the disk is full" in watched.worst().detail
    with watched.using_database("store"):
        pass
    assert watched.worst() is None


def test_the_register_gives_the_worst_trouble_that_concerns_an_egress():
    register = Troubles()
    register.report(Cause.STUCK, "is stuck")
    register.report(Cause.PROXY, "has no proxy", egress="a", rests=HOUR)
    register.report(Cause.CLOCK, "has ended", lasts=0)
    register.report(Cause.DATABASE, "has not begun", after=HOUR, rests=2 * HOUR)
    assert [register.worst(egress).cause for egress in "ab"] == ["proxy", "stuck"]
    assert [register.is_resting(egress) for egress in ("a", "b", None)] == [True, False, False]
