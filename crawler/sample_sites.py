"""The sites that the demo, the tutorial and the guides crawl.

They keep nothing. A POST makes one of them do what publishers do.
"""

import time
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from email.utils import formatdate
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DAY = 86_400
NAMESPACES = (
    'xmlns:atom="http://www.w3.org/2005/Atom" xmlns:georss="http://www.georss.org/georss" '
    'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" '
    'xmlns:podcast="https://podcastindex.org/namespace/1.0"'
)
ICON = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1"/></svg>'
ARTICLE = (
    "<p>The bed by the shed was dug over in the autumn, and the frost has broken it down well.</p>"
    "<p>Sow thinly, water in the evening, and keep the pigeons off with a net until the plants are tall.</p>"
    "<p>Last year's crop was ready in fourteen weeks, and there was enough to give half of it away.</p>"
)
REPORT = (
    "<p>The council said in a statement that it would publish the details by the end of the week.</p>"
    "<p>Traders near the harbour had mixed views, and several asked to be told sooner next time.</p>"
    "<p>A public meeting will be held in the town hall, where residents can put their questions.</p>"
)


@dataclass
class Post:
    number: int
    title: str
    at: float = field(default_factory=time.time)
    # A sentence that is on its page, but not in its feed.
    text: str = ""


def daily(*titles: str, first: int = 1, days_ago: int = 1) -> list[Post]:
    """Posts a day apart, oldest first. The last is `days_ago` old."""
    start = time.time() - (days_ago + len(titles) - 1) * DAY
    return [Post(first + index, title, start + index * DAY) for index, title in enumerate(titles)]


class SampleSites:
    def __init__(self, url: str) -> None:
        self.url = url
        self.old_posts = daily("Taking on the plot", "Digging", days_ago=400)
        self.posts = daily("Sowing beans", "The first frost", "Pruning the apple tree", first=3)
        self.blog_path = "posts"
        self.episodes = daily("The Moon", "Mars", "Saturn")
        self.artwork = "cover.png"
        self.podcast_has_moved = False
        self.stories = daily("Council approves new bridge", "Harbour reopens")
        self.alerts = daily("Flood warning for the lower town")
        self.letters = daily("A letter to members")
        self.key = "first-key"

    def get(self, path: str) -> str | None:
        pages: dict[str, Callable[[], str]] = {
            "/blog/": self._blog_home,
            "/blog/feed.xml": self._blog,
            "/blog/older.xml": lambda: self._rss("The Allotment", "/blog/", self._blog_items(self.old_posts)),
            "/favicon.ico": lambda: ICON,
            "/podcast/feed.xml": self._podcast,
            "/new-host/night-sky.xml": self._podcast,
            "/news/sitemap.xml": self._news_sitemap,
            "/news/local.xml": lambda: self._rss("Local News", "/news/", self._items("/news", self.stories)),
            "/alerts/feed.xml": self._alerts,
            "/members/feed.xml": self._members,
        }
        if path in pages:
            return pages[path]()
        for post in self.old_posts + self.posts:
            if path == f"/blog/{self.blog_path}/{post.number}":
                return _article(post, ARTICLE)
        for story in self.stories:
            if path == f"/news/{story.number}":
                return _article(story, REPORT)
        return None

    def act(self, path: str, title: str, text: str = "") -> str | None:
        """Do what a POST to this path asks for, and say what was done."""
        match path:
            case "/blog/publish" | "/news/publish":
                posts = self.posts if path == "/blog/publish" else self.stories
                posts.append(Post(posts[-1].number + 1, title, text=text))
                return f"Published: {title}"
            case "/blog/correct":
                self.posts[-1].title = title
                return f"The newest post is now called: {title}"
            case "/blog/migrate":
                self.blog_path = f"new-{self.blog_path}"
                return "Every post has a new link and a new guid"
            case "/podcast/pull":
                self.episodes = [episode for episode in self.episodes if episode.title != title]
                return f"Pulled: {title}"
            case "/podcast/redesign":
                self.artwork = f"new-{self.artwork}"
                return "The show has new artwork"
            case "/podcast/move":
                self.podcast_has_moved = True
                return "The show has moved to a new host"
            case "/members/change-key":
                self.key = "second-key"
                return f"The key is now {self.key}"
        return None

    def admits(self, headers: Message, query: dict[str, str]) -> bool:
        """The members' feed takes its key as a password, a header or a query parameter."""
        as_password = f"Basic {b64encode(f'member:{self.key}'.encode()).decode()}"
        offered = (headers["X-Api-Key"], query.get("token"))
        return self.key in offered or headers["Authorization"] == as_password

    def _blog_home(self) -> str:
        link = '<link rel="alternate" type="application/rss+xml" title="Posts" href="/blog/feed.xml">'
        return _page("The Allotment", "<h1>The Allotment</h1>", head=link)

    def _blog(self) -> str:
        older = f'<atom:link rel="next" href="{self.url}/blog/older.xml"/>'
        return self._rss("The Allotment", "/blog/", older + self._blog_items(self.posts))

    def _blog_items(self, posts: list[Post]) -> str:
        return self._items(f"/blog/{self.blog_path}", posts)

    def _podcast(self) -> str:
        def recording(episode: Post) -> str:
            file = f"{self.url}/podcast/{episode.number}"
            return (
                f'<enclosure url="{file}.mp3" type="audio/mpeg" length="24000000"/>'
                f"<itunes:episode>{episode.number}</itunes:episode><itunes:duration>25:00</itunes:duration>"
                f'<podcast:transcript url="{file}.vtt" type="text/vtt"/>'
            )

        show = (
            "<itunes:author>The Observatory</itunes:author><itunes:type>episodic</itunes:type>"
            '<itunes:category text="Science"><itunes:category text="Astronomy"/></itunes:category>'
            f'<itunes:image href="{self.url}/podcast/{self.artwork}"/>'
        )
        if self.podcast_has_moved:
            show += f"<itunes:new-feed-url>{self.url}/new-host/night-sky.xml</itunes:new-feed-url>"
        return self._rss("Night Sky", "/podcast/", show + self._items("/podcast", self.episodes, recording))

    def _alerts(self) -> str:
        items = self._items("/alerts", self.alerts, lambda _: "<georss:point>50.72 -3.53</georss:point>")
        return self._rss("River Alerts", "/alerts/", items)

    def _members(self) -> str:
        return self._rss("Members Only", "/members/", self._items("/members", self.letters))

    def _news_sitemap(self) -> str:
        stories = "".join(
            f"<url><loc>{self.url}/news/{story.number}</loc><news:news><news:publication>"
            "<news:name>The Harbour Post</news:name><news:language>en</news:language></news:publication>"
            f"<news:publication_date>{datetime.fromtimestamp(story.at, UTC):%Y-%m-%dT%H:%M:%SZ}"
            f"</news:publication_date><news:title>{escape(story.title)}</news:title></news:news></url>"
            for story in reversed(self.stories)
        )
        return (
            '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" '
            f'xmlns:news="http://www.google.com/schemas/sitemap-news/0.9">{stories}</urlset>'
        )

    def _items(self, folder: str, posts: list[Post], more: Callable[[Post], str] = lambda _: "") -> str:
        return "".join(
            f"<item><title>{escape(post.title)}</title><link>{self.url}{folder}/{post.number}</link>"
            f"<guid>{self.url}{folder}/{post.number}</guid>"
            f"<pubDate>{formatdate(post.at, usegmt=True)}</pubDate>"
            f"<description>{escape(f'<p>All about <b>{escape(post.title)}</b>.</p>')}</description>"
            f"{more(post)}</item>"
            for post in reversed(posts)
        )

    def _rss(self, title: str, home: str, content: str) -> str:
        channel = f"<title>{title}</title><link>{self.url}{home}</link>{content}"
        return f'<rss version="2.0" {NAMESPACES}><channel>{channel}</channel></rss>'


def _article(post: Post, body: str) -> str:
    lead = f"<p>{escape(post.text)}</p>" if post.text else ""
    return _page(post.title, f"<article><h1>{escape(post.title)}</h1>{lead}{body}</article>")


def _page(title: str, body: str, head: str = "") -> str:
    return f"<!doctype html><html><head><title>{escape(title)}</title>{head}</head><body>{body}</body></html>"


class SampleServer(ThreadingHTTPServer):
    def __init__(self, host: str, port: int) -> None:
        super().__init__((host, port), _Handler)
        self.sites = SampleSites(f"http://{host}:{self.server_port}")


class _Handler(BaseHTTPRequestHandler):
    server: SampleServer

    def do_GET(self) -> None:
        url, sites = urlsplit(self.path), self.server.sites
        if url.path.startswith("/members/") and not sites.admits(self.headers, dict(parse_qsl(url.query))):
            self.send_error(401)
        else:
            self._answer(sites.get(url.path), "application/xml" if url.path.endswith(".xml") else "text/html")

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        done = self.server.sites.act(self.path, form.get("title", "Untitled"), form.get("text", ""))
        self._answer(done and f"{done}\n", "text/plain")

    def _answer(self, text: str | None, content_type: str) -> None:
        if text is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass
