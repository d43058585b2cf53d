"""WebSub."""

from crawler.pipeline.services import Services


def review_hubs(services: Services) -> None:
    pass
