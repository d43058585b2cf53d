"""Tracking parameters that publishers' feeds add to their links."""

import pytest

from crawler.policy.pages import page_of

LINK = "https://a.example/story?cid=7"


@pytest.mark.parametrize(
    "added",
    [
        "utm_source=x&amp;utm_medium=y&srsltid=A&gad_source=1&feedType=RSS&feedName=top&.tsrc=rss",
        "maca=en-rss-en-all-1573-rdf&cid=rss&ftag=CAD5&guccounter=1&mwrsm=Email&postshare=92",
    ],
)
def test_they_make_no_other_page(added):
    assert page_of(f"{LINK}&{added}").address == "a.example/story?cid=7"
