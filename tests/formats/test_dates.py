import time

import pytest

from crawler.formats.dates import parse_date
from tests.formats.samples import entries, rss, utc


@pytest.fixture(autouse=True)
def far_from_greenwich(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XYZ-11")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "written",
    [
        "Tue, 03 Mar 2020 14:33:00 GMT",
        "Tue, 03 Mar 2020 16:33:00 CEST",
        "Tuesday, 3 March 2020 09:33 EST",
        "Tue, 03 Mar 2020 09:33:00 --0500",
        "Tue, 03 Mar 2020 14:33:00 0000",
        "2020-03-03T15:33:00[Europe/Berlin]",
        "Tue, 03 Mar 20 15:33:00 +0100 (CET)",
        "Tue, 03 Mar 2020 20:03:00 GMT+05:30",
        "03 Mar 2020 11:03:00 -0330",
        "Tue Mar 3 14:33:00 UTC 2020",
        "Tue Mar 03 2020 15:33:00 GMT+0100 (Central European Time)",
        "March 3, 2020 2:33 PM",
        "March 3rd, 2020 at 2:33 p.m.",
        "2020-03-03T14:33:00Z",
        "2020-03-03T15:33:00.000+01:00",
        "2020-03-03 14:33:00",
        "20200303T143300Z",
        "2020-03-03T15:33:00+01:00[Europe/Paris]",
        "3. März 2020, 15:33 Uhr MEZ",
        "2020-03-03 15:33:00 CET",
        "2020-3-3T14:33:00Z",
        "2020/3/3 14:33:00",
        "03.03.2020 14:33",
        "Di, 03 Mär 2020 15:33:00 +0100",
        "3. März 2020 15:33 MEZ",
        "Вт, 03 мар 2020 17:33:00 +0300",
        "3 марта 2020 17:33 MSK",
        "mar., 03 mars 2020 14:33:00 +0000",
        "2020年3月3日 14:33",
        "Tue, 03 Mar 2020 06:33:00 America/Los_Angeles",
        "2020-03-03 11:33:00 America/Argentina/Buenos_Aires",
        "Tue, 03 Mar 2020 15:33:00 +0100 Europe/Paris",
        "1583245980",
        "1583245980000",
        "2020-03-03T09:33:00-05:00Z",
        "03/03/20 14:33:00",
    ],
)
def test_one_moment_however_it_is_written(written):
    assert parse_date(written) == utc(2020, 3, 3, 14, 33)


@pytest.mark.parametrize(
    ("written", "day"),
    [("2020/1/10", 10), ("13/01/2020", 13), ("01/13/2020", 13), ("01/30/20", 30), ("02.01.2020", 2)],
)
def test_a_numeric_date_is_read_where_its_order_is_plain(written, day):
    assert parse_date(written) == utc(2020, 1, day)


@pytest.mark.parametrize(
    "written",
    [
        "",
        "yesterday",
        "3 days ago",
        "March 2020",
        "3 March 14:33",
        "01/02/2020",
        "31 Feb 2020 10:00 GMT",
        "3 Mar 2020 25:00 GMT",
        "3 Mar 2020 10:00 IST",
        "0000-00-00 00:00:00",
        "Wed, 30 Nov -0001 00:00:00 +0000",
        "0001-01-01T00:00:00+05:00",
        "0001-01-01T00:00:00Z",
        "Thu, 01 Jan 1970 00:00:00 +0000",
        "01/02/20 10:00",
        "3 Mar 2020 10:00 Mars/Olympus",
        "2020030314",
    ],
)
def test_no_date_is_better_than_a_guess(written):
    assert parse_date(written) is None


def test_absurd_dates_do_not_lose_the_entry():
    dates = ["Thu, 01 Jan 2099 00:00:00 GMT", "Mon, 01 Jan 0001 00:00:00 GMT", "soon"]
    found = entries(rss(*(f"<guid>1</guid><pubDate>{date}</pubDate>" for date in dates)))
    assert [entry.published_at for entry in found] == [utc(2099, 1, 1), None, None]
