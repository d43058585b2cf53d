"""An overview that is left open, in Chromium."""

import pytest
from playwright.sync_api import expect

from crawler.scheduling import standalone
from crawler.tokens import manage
from crawler.tokens.scopes import Scope
from tests.monitor.test_waiting import pretend_to_run
from tests.support.chromium import chromium
from tests.support.web import serving


@pytest.fixture
def open_overview(stack):
    def open_for(client, password="test-token"):
        page = stack.enter_context(chromium()).new_page(
            http_credentials={"username": "x", "password": password}
        )
        page.clock.install()
        page.goto(f"{client.base_url}/operator")
        return page

    return open_for


def test_selected_text_holds_up_no_bad_news_and_a_revoked_token_is_named(crawler, stack, open_overview):
    pretend_to_run(crawler)
    page = open_overview(
        stack.enter_context(serving(crawler)), manage.create(crawler.db, "me", [Scope.OPERATOR])
    )
    page.get_by_text("Keeping up").select_text()
    with crawler.db.write() as tx:
        standalone.announce(tx, [])
    page.clock.run_for(5000)
    expect(page.locator("#figures .notice")).to_contain_text("Stalled")
    manage.revoke(crawler.db, "me")
    page.clock.run_for(5000)
    expect(page.locator("#notices")).to_contain_text("no longer accepted")
    expect(page.locator("#figures")).to_be_hidden()


def test_one_that_was_loaded_during_an_outage_recovers(
    new_crawler, postgres, postgres_url, stack, open_overview
):
    client = stack.enter_context(serving(new_crawler(database_url=postgres_url)))
    postgres.stop()
    try:
        page = open_overview(client)
        expect(page.locator("h1")).to_have_text("The database is down")
    finally:
        postgres.start()
    client.get("/readyz")
    page.clock.run_for(5000)
    expect(page.locator("h1")).to_have_text("Overview", timeout=30_000)
