"""A tiny reader on Feedwright: it subscribes to the given URLs, then prints each entry once, for ever.

FEEDWRIGHT_API_TOKEN=$(feedwright token) python example_app.py http://127.0.0.1:8400 [URL...]
"""

import os
import sqlite3
import sys
import time

import requests

server, *urls = sys.argv[1:]
api = requests.Session()
api.headers["Authorization"] = f"Bearer {os.environ['FEEDWRIGHT_API_TOKEN']}"

db = sqlite3.connect("reader.db")
db.execute("CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, feed_id, title, url)")
db.execute("CREATE TABLE IF NOT EXISTS place (id INTEGER PRIMARY KEY, cursor)")


def call(method, path, **options):
    while True:
        try:
            response = api.request(method, f"{server}/v1{path}", timeout=60, **options)
            if response.ok:
                return response.json()
            if response.status_code < 500:
                sys.exit(response.json()["error"]["message"])
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError):
            pass
        print("Feedwright is not answering; trying again", file=sys.stderr)
        time.sleep(2)  # Both of this app's requests are safe to repeat.


for url in urls:
    feed = call("POST", "/subscriptions", json={"reader": "me", "url": url})
    print(f"Subscribed to feed {feed['id']}", flush=True)

[cursor] = db.execute("SELECT cursor FROM place").fetchone() or [None]
while True:
    page = call("GET", "/events", params={"after": cursor, "wait": 30})
    cursor = page["next"]
    with db:  # The entries and the cursor commit together, so a crash loses and repeats nothing.
        for event in page["events"]:
            if entry := event.get("entry"):
                db.execute("REPLACE INTO entries VALUES (:id, :feed_id, :title, :url)", entry)
        db.execute("REPLACE INTO place VALUES (1, ?)", [cursor])
    for event in page["events"]:
        if event["type"] == "entry.created" and event["entry"]:
            print("Earlier:" if event["backfill"] else "New:", event["entry"]["title"], flush=True)
