"""WebSub's state in words, for the command line and the operator."""

from crawler.pipeline.services import Services
from crawler.settings import Settings
from crawler.store.views import JSON


def why_off(settings: Settings) -> str | None:
    missing = [
        f"FEEDWRIGHT_{name.upper()}" for name in ("redis_url", "public_url") if not getattr(settings, name)
    ]
    return f"off: set {' and '.join(missing)}" if missing else None


def describe_feed(services: Services, feed: JSON) -> JSON:
    return {"summary": why_off(services.settings) or "on"}


def describe(services: Services) -> JSON:
    return {"summary": why_off(services.settings) or "on"}
