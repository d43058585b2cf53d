"""What a publisher is told of a failed connection follows the HTTP client's real messages."""

from tests.support.web import serving


def test_a_server_that_hangs_up_without_answering_is_said_to_have(crawler, origin):
    origin.route("/feed", lambda request: None)
    with serving(crawler) as client:
        page = client.get("/publishers/validator", params={"url": origin.url("/feed")}).text
    assert "the server closed the connection without answering" in page
