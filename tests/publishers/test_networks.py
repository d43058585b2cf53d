"""The ranges that the operator opens for crawling stay closed to strangers."""

from tests.support.documents import rss
from tests.support.web import serving


def test_only_the_operators_validator_reads_from_an_allowed_range(new_crawler, origin):
    crawler = new_crawler(public_form_networks="")
    origin.serve("/feed", rss(1, title="Intranet"))
    crawler.add(origin.url("/feed"))
    with serving(crawler) as client:
        page = client.get("/publishers/validator", params={"url": origin.url("/feed")}).text
        assert "private or special" in page
        assert "Delivery" not in page
        assert not origin.requests
        assert client.post("/v1/validate", json={"url": origin.url("/feed")}).json()["title"] == "Intranet"


def test_a_redirect_does_not_take_the_public_validator_there(new_crawler, new_origin):
    outside, inside = new_origin(), new_origin()
    outside.serve("/feed", status=302, headers={"Location": inside.url("/feed")})
    with serving(new_crawler(public_form_networks=outside.host)) as client:
        client.get("/publishers/validator", params={"url": outside.url("/feed")})
    assert outside.requests
    assert not inside.requests
