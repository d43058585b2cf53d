import pytest

from ops.servers import free_port
from tests.support.crawler import InlineJobs
from tests.support.web import serving
from tests.websub.hubs import Hub, Site


@pytest.fixture
def new_site(redis_server, new_crawler, new_origin, stack, monkeypatch):
    monkeypatch.setattr("crawler.websub.inbox.GATHER_SECONDS", 0)

    def start(**settings):
        listen = f"127.0.0.1:{free_port()}"
        ours = {"redis_url": redis_server.url, "listen": listen, "public_url": f"http://{listen}"}
        crawler = new_crawler(**ours | settings)
        crawler.services.jobs = InlineJobs(crawler.services)
        stack.enter_context(serving(crawler))
        return Site(crawler, new_origin(), Hub(new_origin()))

    return start


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def each_site(new_site, database_url):
    return new_site(database_url=database_url)
