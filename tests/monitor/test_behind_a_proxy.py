"""Every page in Chromium, behind nginx with TLS and a path prefix."""

import trustme

from tests.support.chromium import chromium
from tests.support.documents import rss
from tests.support.stock_servers import Nginx
from tests.support.web import serving


def proxy_for(client, folder):
    pem = folder / "proxy.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    location = f"location /crawl/ {{ proxy_pass {client.base_url}/; proxy_redirect off; }}"
    return Nginx(tls=f"ssl_certificate {pem}; ssl_certificate_key {pem}; {location}")


def test_no_link_form_redirect_or_script_leaves_the_prefix(stack, crawler, origin, tmp_path):
    origin.serve("/feed", rss(1))
    crawler.add(origin.url("/feed"))
    crawler.poll()
    proxy = stack.enter_context(proxy_for(stack.enter_context(serving(crawler)), tmp_path))
    root, answers = f"https://127.0.0.1:{proxy.port}/crawl/", []
    with chromium() as browser:
        sign_in = {"username": "anyone", "password": "test-token"}
        page = browser.new_page(ignore_https_errors=True, http_credentials=sign_in)
        page.on("response", lambda answer: answers.append((answer.url, answer.status)))
        page.clock.install()
        _use_the_operators_pages(page, root, origin)
        _use_the_publishers_pages(page, root, origin)
        _try_out_the_api(page, root)
    assert not [(url, status) for url, status in answers if not url.startswith(root) or status >= 400]


def _use_the_operators_pages(page, root, origin):
    page.goto(root + "operator/")
    with page.expect_response(root + "operator"):
        page.clock.run_for(5000)
    for link in ("1 active", "Example", "Opt-outs"):
        page.get_by_role("link", name=link).click()
    page.get_by_role("searchbox").fill(origin.host)
    page.get_by_role("button", name="Find").click()
    page.wait_for_url(root + "operator/feeds/1")


def _use_the_publishers_pages(page, root, origin):
    page.goto(root)
    page.wait_for_url(root + "publishers")
    for path, field, value in [
        ("validator", "url", origin.url("/feed")),
        ("opt-out", "domain", "example.test"),
    ]:
        page.locator(f'nav a[href$="{path}"]').click()
        page.locator(f"input[name={field}]").first.fill(value)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        targets = page.evaluate(
            "[...document.links].map(a => a.href).concat([...document.forms].map(f => f.action))"
        )
        assert all(target.startswith(root) for target in targets if "127.0.0.1" in target)


def _try_out_the_api(page, root):
    page.goto(root + "docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill("test-token")
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
    page.locator("#operations-Subscriptions-subscribe .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response(root + "v1/subscriptions") as sent:
        page.get_by_role("button", name="Execute").click()
    assert sent.value.json()["url"] == "https://example.com/feed.xml"
