import pytest

from tests.support.web import serving


@pytest.fixture
def api(crawler):
    with serving(crawler) as client:
        yield client


@pytest.fixture
def each_api(each_crawler):
    with serving(each_crawler) as client:
        yield client
