"""Made-up blogs and podcasts whose size, markup and compressibility are like real ones'."""

import time
from collections import deque
from datetime import UTC, datetime
from email.utils import formatdate
from itertools import accumulate
from random import Random
from xml.sax.saxutils import escape

HOUR = 3600
LETTERS = "eeeeeeettttaaaaoooiiinnnsssrrrhhllddcumfpgwyb"
RSS_ROOT = (
    '<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom" xmlns:dc="http://purl.org/dc/elements/1.1/"'
    ' xmlns:content="http://purl.org/rss/1.0/modules/content/"'
    ' xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">'
)


class Writer:
    """Text in a made-up language, with a few common words and many rare ones."""

    def __init__(self, random: Random) -> None:
        self.random = random
        lengths = sorted(round(random.triangular(2, 12, 7)) for _ in range(8000))
        self._words = ["".join(random.choices(LETTERS, k=length)) for length in lengths]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(lengths) + 1)))
        self._sentences = [
            self.phrase(8, 22) + random.choice([".", ".", ".", "?", "’s."]) for _ in range(20000)
        ]

    def phrase(self, fewest: int, most: int) -> str:
        count = self.random.randint(fewest, most)
        return " ".join(self.random.choices(self._words, cum_weights=self._weights, k=count)).capitalize()

    def slug(self) -> str:
        return self.phrase(3, 6).lower().replace(" ", "-")

    def sentences(self, count: int) -> str:
        return " ".join(self.random.choices(self._sentences, k=count))

    def html(self, site: str) -> str:
        size = 400 * (5000 / 400) ** self.random.random()  # 0.4 to 5 KB, and more often short than long.
        html = ""
        while len(html) < size - 150:  # The last block overshoots by about that much.
            html += self._block(site) + "\n"
        return html

    def _block(self, site: str) -> str:
        roll = self.random.random()
        if roll < 0.35:
            return f"<p>{self.sentences(3)}</p>"
        if roll < 0.65:
            link = f'<a href="{site}/{self.slug()}/?ref=feed&amp;page=1">{self.phrase(2, 4)}</a>'
            return f"<p>{self.sentences(1)} {link} {self.sentences(2)}</p>"
        if roll < 0.75:
            return f"<p><strong>{self.phrase(2, 5)}</strong> &#8212; {self.sentences(2)}</p>"
        if roll < 0.85:
            image = (
                f'<img src="/media/{self.slug()}.jpg" alt="{self.phrase(3, 6)}" width="800" height="450" />'
            )
            return f'<figure class="wide">{image}<figcaption>{self.sentences(1)}</figcaption></figure>'
        if roll < 0.93:
            return f"<h2>{self.phrase(3, 7)}</h2>"
        return "<ul>" + "".join(f"<li>{self.sentences(1)}</li>" for _ in range(3)) + "</ul>"


class Blog:
    """An RSS feed of its newest entries. `published` counts those that have scrolled out too."""

    suffix = "rss"

    def __init__(self, writer: Writer, site: str, size: int) -> None:
        self.published = 0
        self._writer = writer
        self._site = site
        self._title = writer.phrase(2, 4)
        self._about = writer.sentences(1)
        self._author = writer.phrase(2, 2).title()
        self._uses_cdata = writer.random.random() < 0.5
        self._entries: deque[str] = deque(maxlen=size)
        pace = writer.random.uniform(6, 168) * HOUR
        for age in range(size, 0, -1):
            self._add(time.time() - age * pace)

    def post(self) -> None:
        for _ in range(self._writer.random.randint(1, 2)):
            self._add(time.time())

    def render(self, built: float) -> bytes:
        document = self._document("\n".join(self._entries), built)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'.encode()

    def _add(self, at: float) -> None:
        self.published += 1
        link = f"{self._site}/{self.published}/{self._writer.slug()}/"
        html = self._writer.html(self._site)
        content = f"<![CDATA[{html}]]>" if self._uses_cdata else escape(html)
        self._entries.appendleft(self._entry(self._writer.phrase(4, 10), link, at, content))

    def _document(self, entries: str, built: float) -> str:
        return f"""{RSS_ROOT}
<channel>
  <title>{self._title}</title>
  <link>{self._site}/</link>
  <description>{self._about}</description>
  <language>en</language>
  <lastBuildDate>{formatdate(built, usegmt=True)}</lastBuildDate>
{entries}
</channel>
</rss>"""

    def _entry(self, title: str, link: str, at: float, content: str) -> str:
        return f"""  <item>
    <title>{title}</title>
    <link>{link}</link>
    <guid isPermaLink="false">{self._site}/?p={self._writer.random.getrandbits(48)}</guid>
    <pubDate>{formatdate(at, usegmt=True)}</pubDate>
    {self._details(content)}
  </item>"""

    def _details(self, content: str) -> str:
        return f"""<dc:creator>{self._author}</dc:creator>
    <category>{self._writer.phrase(1, 2)}</category>
    <description>{self._writer.sentences(1)}</description>
    <content:encoded>{content}</content:encoded>"""


class Podcast(Blog):
    def _details(self, content: str) -> str:
        seconds = self._writer.random.randint(600, 7200)
        audio = f"{self._site}/audio/{self._writer.slug()}.mp3"
        return f"""<description>{content}</description>
    <enclosure url="{audio}" length="{seconds * 16000}" type="audio/mpeg"/>
    <itunes:author>{self._author}</itunes:author>
    <itunes:duration>{seconds}</itunes:duration>
    <itunes:episode>{self.published}</itunes:episode>
    <itunes:explicit>false</itunes:explicit>"""


class AtomBlog(Blog):
    suffix = "atom"

    def _document(self, entries: str, built: float) -> str:
        return f"""<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en">
  <title>{self._title}</title>
  <subtitle>{self._about}</subtitle>
  <id>{self._site}/</id>
  <link rel="alternate" type="text/html" href="{self._site}/"/>
  <updated>{_rfc3339(built)}</updated>
{entries}
</feed>"""

    def _entry(self, title: str, link: str, at: float, content: str) -> str:
        return f"""  <entry>
    <title>{title}</title>
    <id>{link}</id>
    <link rel="alternate" type="text/html" href="{link}"/>
    <published>{_rfc3339(at)}</published>
    <updated>{_rfc3339(at)}</updated>
    <author><name>{self._author}</name></author>
    <category term="{self._writer.phrase(1, 2)}"/>
    <content type="html">{content}</content>
  </entry>"""


def generate(random: Random, sites: list[str]) -> list[Blog]:
    """One feed for each site: 70% RSS, 27% Atom and 3% podcasts."""
    writer = Writer(random)
    podcasts, atoms = round(0.03 * len(sites)), round(0.27 * len(sites))
    kinds: list[type[Blog]] = [Podcast] * podcasts + [AtomBlog] * atoms
    kinds += [Blog] * (len(sites) - len(kinds))
    random.shuffle(kinds)
    return [
        kind(writer, site, 200 if kind is Podcast else random.randint(10, 50))
        for kind, site in zip(kinds, sites, strict=True)
    ]


def _rfc3339(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
