import pytest

from tests.support.documents import rss


@pytest.fixture
def crawl_a_small_web(new_origin):
    """Feeds 1 to 3 work and share a host. Feed 4 is missing, 5 forbidden and 6 throttled."""

    def crawl(crawler):
        busy = new_origin()
        for number in range(3):
            busy.serve(f"/{number}", rss(1, 2))
            crawler.add(busy.url(f"/{number}"))
        for status in (404, 403, 503):
            origin = new_origin()
            origin.serve("/feed", status=status, headers={"Retry-After": "900"})
            crawler.add(origin.url("/feed"))
        crawler.poll()
        return busy

    return crawl
