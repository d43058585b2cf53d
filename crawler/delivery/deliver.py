"""Webhooks."""

from crawler.pipeline.services import Services


def deliver_webhooks(services: Services) -> None:
    pass
