"""Which hub a feed has as its headers change, and which checks count against that hub."""

import pytest

from crawler.model import DAY, HOUR, MINUTE, CheckReason, FeedInfo, HubLinks
from crawler.policy import hub_discovery
from crawler.scheduling.refreshes import refresh
from crawler.websub import keys
from tests.support.documents import rss
from tests.websub.hubs import Hub, links


def subscribe_by_header(site, body, **headers):
    link = f'<{site.hub.url}>; rel="hub", <{site.url}>; rel="self"'
    site.origin.serve("/feed", body, headers={"Link": link, **headers})
    site.crawler.add(site.url)
    site.crawler.poll()
    site.review()


@pytest.mark.parametrize("items", [[1], [2, 1]], ids=["same body", "new entry"])
def test_a_hub_that_leaves_the_link_header_is_dropped(site, items):
    subscribe_by_header(site, rss(1))
    site.origin.serve("/feed", rss(*items))
    site.crawler.check()
    site.review()
    assert site.hub.modes == ["subscribe", "unsubscribe"]
    assert site.summary == "not subscribed: the feed names no hub"


def test_the_documents_hub_and_topic_take_over_from_the_headers(site, new_origin):
    own, topic = Hub(new_origin()), site.origin.url("/topic")
    body = rss(1, head=links(own.url, topic))
    subscribe_by_header(site, body)
    site.origin.serve("/feed", body)
    site.crawler.check()
    site.review()
    assert (site.hub.subscriptions, list(own.subscriptions)) == ({}, [topic])


@pytest.mark.parametrize("status", [304, 500])
def test_an_answer_without_a_document_leaves_the_hub_alone(site, status):
    subscribe_by_header(site, rss(1))
    site.origin.serve("/feed", status=status)
    site.crawler.check()
    site.review()
    assert (site.hub.modes, site.summary) == (["subscribe"], "subscribed")


@pytest.mark.parametrize("refresh_first", [True, False])
def test_a_check_that_a_push_and_a_person_both_asked_for_does_not_blame_the_hub(each_site, refresh_first):
    site = each_site.subscribe()
    site.publish(2, 1)
    if refresh_first:
        refresh(site.services.feeds, [1])
    site.hub.push("", None)
    if not refresh_first:
        refresh(site.services.feeds, [1])
    assert site.crawler.record().request.requested_by is CheckReason.PUSH
    site.crawler.poll()
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert (site.is_stretched, site.crawler.record().request.requested_by) == (True, None)


def test_a_refresh_that_finds_what_a_working_hub_left_out_blames_it(site):
    site.subscribe().hub.push(rss(2))
    site.publish(3, 2, 1)
    site.crawler.check()
    assert "missed an entry" in site.summary


def subscribe_at_several(site, *hubs):
    site.origin.serve(
        "/feed",
        rss(1),
        headers={"Link": ", ".join(f"<{hub.url}>; rel=hub" for hub in hubs) + f", <{site.url}>; rel=self"},
    )
    site.crawler.add(site.url)
    site.crawler.poll()
    site.review()


def test_of_several_hubs_only_the_first_is_asked_while_it_works(site, new_origin, clock):
    spare = Hub(new_origin())
    subscribe_at_several(site, site.hub, spare)
    clock(site.hub.lease * 0.9)
    site.review()
    assert (site.hub.modes, spare.modes, site.summary) == (["subscribe"] * 2, [], "subscribed")


def test_the_next_hub_is_tried_when_one_refuses_and_when_one_never_verifies(site, new_origin, clock):
    refusing, silent, working = site.hub, Hub(new_origin()), Hub(new_origin())
    refusing.answer = 400, {"Content-Type": "text/html"}, b"hub.callback must use port 80, 443 or 8080"
    silent.verifies = False
    subscribe_at_several(site, refusing, silent, working)
    assert (silent.modes, working.modes) == (["subscribe"], [])
    clock(2 * MINUTE + 1)
    site.review()
    working.push(rss(2))
    assert site.crawler.titles() == ["Post 1", "Post 2"]
    assert (site.is_stretched, site.crawler.feed()["hub_url"]) == (True, working.url)
    assert f"at {refusing.url} the hub answered HTTP 400: hub.callback must use port 80" in site.summary
    assert silent.verify().status_code == 404

    asked = len(refusing.forms + silent.forms)
    clock(10 * HOUR)
    site.review()
    assert len(refusing.forms + silent.forms) == asked
    assert site.counts["summary"] == "on: 1 of 1 subscription verified"


def test_a_hub_that_refuses_a_renewal_is_replaced_before_its_lease_ends(site, new_origin, clock):
    spare = Hub(new_origin())
    subscribe_at_several(site, site.hub, spare)
    site.hub.answer = 503, {"Retry-After": "120"}, b""
    clock(site.hub.lease * 0.9)
    site.review()
    assert (list(spare.subscriptions), site.is_stretched) == ([site.url], True)
    assert site.hub.push(rss(2)).status_code == 410


def test_a_refusal_is_quoted_as_text_and_without_the_credentials_that_it_echoes(site):
    def refuse(request):
        site.hub.handle(request)
        form = site.hub.forms[-1]
        page = f"<h1>Bad\x1b request</h1><p>{form['hub.callback']} {form['hub.secret']}</p>{'word ' * 9999}"
        return 400, {"Content-Type": "text/html"}, page.encode()

    site.hub.verifies = False
    site.hub.origin.route("/hub", refuse)
    summary = site.subscribe().summary
    assert f"request {site.services.settings.public_url}/websub/… … word" in summary
    assert summary.isprintable()
    assert len(summary) < 400


def test_a_record_that_redis_lost_without_a_wipe_is_made_again_within_a_day(site, clock):
    site.subscribe().services.redis.delete(keys.record(1))
    clock(DAY)
    site.review()
    assert site.hub.modes == ["subscribe"] * 2


@pytest.mark.parametrize(
    ("url", "channel"),
    [
        ("https://www.youtube.com/feeds/videos.xml?channel_id=UC-a_1", "UC-a_1"),
        ("http://youtube.com/feeds/videos.xml?hl=en&channel_id=UC1", "UC1"),
        ("https://www.youtube.com/feeds/videos.xml?user=someone", "UCsite"),
        ("https://www.youtube.com/feeds/videos.xml?playlist_id=PL1", None),
        ("https://www.youtube.com/feeds/videos.xml?channel_id=a%26b", None),
        ("https://www.youtube.com.example/feeds/videos.xml?channel_id=UC1", None),
    ],
)
def test_only_youtubes_channel_feeds_are_given_googles_hub(url, channel):
    info = FeedInfo("atom", self_url=url, site_url="https://www.youtube.com/channel/UCsite")
    topic = f"https://www.youtube.com/xml/feeds/videos.xml?channel_id={channel}"
    expected = HubLinks(("https://pubsubhubbub.appspot.com/",), topic) if channel else HubLinks((), url)
    assert hub_discovery.discover(url, HubLinks(), info) == expected
