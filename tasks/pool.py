"""Celery's tasks run on `crawler.threads`. Its own pool would end the worker if a thread were refused."""

from typing import Any

from celery.concurrency.thread import TaskPool

from crawler import threads


class SupervisedPool(TaskPool):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._pool = threads.Pool("task", self.limit)
        self.executor: Any = self._pool

    def _get_info(self) -> Any:
        """For `celery inspect stats`, and Flower's page of a worker."""
        return {
            "implementation": f"{__name__}:SupervisedPool",
            "max-concurrency": self.limit,
            "threads": self._pool.size,
        }
