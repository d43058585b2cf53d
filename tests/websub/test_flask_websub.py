"""The real commands against a hub that someone else wrote."""

import threading

import pytest
from celery import Celery
from flask import Flask
from flask_websub.hub import Hub, SQLite3HubStorage
from werkzeug.serving import make_server

from tests.support.crawler import wait_until
from tests.support.documents import rss
from tests.websub.hubs import http


@pytest.fixture
def hub(tmp_path):
    celery = Celery(set_as_current=False)
    celery.conf.task_always_eager = True
    hub, app = Hub(SQLite3HubStorage(str(tmp_path / "hub.db")), celery), Flask(__name__)
    app.config["PUBLISH_SUPPORTED"] = True
    app.register_blueprint(hub.build_blueprint("/hub"))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    hub.url = f"http://127.0.0.1:{server.port}/hub"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield hub
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("setup", "commands"),
    [("processes", ["run"]), ("cluster", ["serve", "worker", "beat"])],
    ids=["run", "cluster"],
)
def test_a_feed_is_subscribed_pushed_to_and_unsubscribed(request, setup, commands, hub, origin, redis_server):
    product, topic = request.getfixturevalue(setup), origin.url("/feed")
    product.settings |= {"redis_url": redis_server.url, "public_url": product.url, "log_level": "debug"}
    crawler, headers = product.crawler, {"Link": f'<{hub.url}>; rel="hub", <{topic}>; rel="self"'}
    origin.serve("/feed", rss(1), headers=headers)
    crawler.add(topic)
    crawler.poll()
    running = [product.ready(product.start(command))[0] for command in commands]
    [(callback, secret)] = wait_until(lambda: list(hub.storage.get_callbacks(topic)))

    origin.serve("/feed", rss(2, 1), headers=headers)
    http.post(hub.url, data={"hub.mode": "publish", "hub.topic": topic}).raise_for_status()
    wait_until(lambda: crawler.titles() == ["Post 1", "Post 2"] and crawler.feed()["push"])
    assert len(crawler.checks()) == 1
    [shown] = product.json("feed", topic)
    assert (shown["websub"]["summary"], shown["hub_url"]) == ("subscribed", hub.url)
    assert shown["pushed_at"] < shown["push_until"]

    product.run("remove", topic)
    wait_until(lambda: not list(hub.storage.get_callbacks(topic)))
    logs = "".join(process.log.read_text() for process in running)
    assert callback[-32:] not in logs
    assert secret not in logs
    assert "Traceback" not in logs
