"""Where a few large sites keep the feed for a page. The page may not name it, or may turn crawlers away."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from crawler.model import Listed


@dataclass(frozen=True)
class Rule:
    # A pattern for the whole path. A query may follow it.
    page: str
    # Likeliest first. Each is filled with the pattern's groups and the page's `origin`.
    feeds: tuple[str, ...]


@dataclass(frozen=True)
class Site:
    hosts: str
    rules: tuple[Rule, ...]
    # For software that anyone can host: what shows, in one of its pages, that a server runs it.
    sign: bytes | None = None
    # Whether a feed takes its page's parameters, such as an order, a period or a reader's token.
    keeps_query: bool = False


_YOUTUBE_FEED = "https://www.youtube.com/feeds/videos.xml"
# Mixes, "Watch later" and "Liked videos" belong to one viewer, and have no feed.
_PLAYLIST = r"\?(?:.*&)?list=(?!RD|WL|LL)(?P<id>[\w-]+)(?:&.*)?"
_GITHUB_PAGES = "about|apps|collections|enterprise|events|explore|features|issues|login|marketplace|new"
_GITHUB_PAGES += "|notifications|orgs|pricing|pulls|search|settings|sponsors|timeline|topics|trending"
_OWNER = rf"/(?!(?:{_GITHUB_PAGES})(?![\w-]))(?P<owner>[\w-]+)"
_REPOSITORY = rf"(?P<repository>{_OWNER}/[\w.-]+?)(?<!\.atom)(?:\.git)?"
_ON_GITHUB = "https://github.com{repository}"
_ORDER = "best|new|hot|top|rising|controversial|search"
_LISTING = rf"(?P<listing>(?:/r/[\w+]+)?(?:/(?:{_ORDER}|comments(?:/\w+(?:/[\w%]+)?)?))?)"
# Reddit's share buttons and redirects add these.
_TRACKING = re.compile(r"(?:utm_\w+|share_id|rdt|ref|ref_source)=")
_MEDIUM_PAGES = "about|feed|m|me|membership|p|plans|search|sitemap|tag|topic"

SITES = (
    Site(
        r"(?:(?:www|m|music)\.)?youtube\.com|youtu\.be",
        (
            Rule(rf"/(?!feeds/|xml/)[\w/-]*{_PLAYLIST}", (_YOUTUBE_FEED + "?playlist_id={id}",)),
            Rule(r"/channel/(?P<id>UC[\w-]+)(?:/\w+)?", (_YOUTUBE_FEED + "?channel_id={id}",)),
            Rule(r"/user/(?P<name>[\w.-]+)(?:/\w+)?", (_YOUTUBE_FEED + "?user={name}",)),
        ),
    ),
    Site(
        r"(?:(?:www|old|new|m|np)\.)?reddit\.com",
        (
            Rule(_LISTING, ("https://www.reddit.com{listing}/.rss",)),
            Rule(
                r"/u(?:ser)?/(?P<user>[\w-]+(?:/(?:submitted|comments|saved|upvoted|m/\w+))?)",
                ("https://www.reddit.com/user/{user}/.rss",),
            ),
        ),
        keeps_query=True,
    ),
    Site(
        r"(?:www\.)?github\.com",
        (
            Rule(_OWNER, ("https://github.com/{owner}.atom",)),
            Rule(
                _REPOSITORY,
                (_ON_GITHUB + "/releases.atom", _ON_GITHUB + "/commits.atom", _ON_GITHUB + "/tags.atom"),
            ),
            Rule(_REPOSITORY + r"/(?P<list>releases|commits|tags)", (_ON_GITHUB + "/{list}.atom",)),
            Rule(_REPOSITORY + r"/releases/(?:latest|tag/[^?]+)", (_ON_GITHUB + "/releases.atom",)),
            Rule(
                _REPOSITORY + r"/(?:commits|tree)/(?P<branch>[\w./-]*[\w-])(?<!\.atom)",
                (_ON_GITHUB + "/commits/{branch}.atom",),
            ),
        ),
    ),
    Site(
        r"mastodon\.(?:social|online|world)|mstdn\.social|fosstodon\.org|hachyderm\.io|infosec\.exchange",
        (
            Rule(r"/(?:@|users/)(?P<user>\w+)(?:/\d+|/media|/with_replies)?", ("{origin}/@{user}.rss",)),
            Rule(r"/@(?P<user>\w+)@(?P<home>[a-z0-9-]+(?:\.[a-z0-9-]+)+)", ("https://{home}/@{user}.rss",)),
            Rule(r"(?P<tag>/tags/[\w%]+|/@\w+/tagged/[\w%]+)", ("{origin}{tag}.rss",)),
        ),
        sign=rb"""<div\s(?:[^<>]{0,500}\s)?id=["']?mastodon["'\s>]""",
    ),
    Site(
        r"(?:www\.)?medium\.com",
        (
            Rule(r"(?P<tag>/tag/[\w%-]+|/[\w-]+/tagged/[\w%-]+)", ("https://medium.com/feed{tag}",)),
            Rule(
                rf"/(?!(?:{_MEDIUM_PAGES})(?![\w-]))(?P<name>@[\w.-]+|[\w-]+)(?:/[\w%-]+)?",
                ("https://medium.com/feed/{name}",),
            ),
        ),
    ),
    Site(r"(?!www\.)[\w-]+\.medium\.com", (Rule(r"/(?!feed(?![\w-]))[\w%-]*", ("{origin}/feed",)),)),
)


def known_feeds(url: str, page: bytes = b"") -> list[Listed]:
    """The feeds for a normalised address, or none. Given its `page`, a site is also known by its sign."""
    parts = urlsplit(url)
    if parts.username:
        return []
    address = f"{parts.path}?{parts.query}" if parts.query else parts.path
    for site in SITES:
        if re.fullmatch(site.hosts, parts.hostname or "") or (site.sign and re.search(site.sign, page)):
            feeds = _apply(site.rules, f"{parts.scheme}://{parts.netloc}", address)
            kept = [each for each in parts.query.split("&") if each and not _TRACKING.match(each)]
            query = "?" + "&".join(kept) if kept and site.keeps_query else ""
            return [Listed(feed + query) for feed in feeds]
    return []


def _apply(rules: tuple[Rule, ...], origin: str, address: str) -> list[str]:
    for rule in rules:
        if found := re.fullmatch(rf"{rule.page}/?(?:\?.*)?", address):
            return [feed.format(origin=origin, **found.groupdict()) for feed in rule.feeds]
    return []
