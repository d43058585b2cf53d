"""What the fork server imports, once for all the commands that the tests run."""

import gc
import importlib

MODULES = """
    tests.support.offline.sitecustomize tests.support.forks
    crawler.web.server crawler.web.app crawler.worker.local crawler.store.postgres crawler.store.redis_client
    crawler.maintenance.housekeeping crawler.websub.review crawler.archives.walking crawler.websub.migration
    tasks.cli tasks.beat tasks.worker tasks.checks tasks.jobs
    celery.apps.beat celery.apps.worker celery.app.amqp celery.app.control celery.worker.consumer
    celery.concurrency.thread kombu.transport.redis
    sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite uvicorn
"""

for name in MODULES.split():
    importlib.import_module(name)
# So that no fork pays for collecting, and so copying, what it has inherited.
gc.freeze()
