"""A cluster on a Redis that speaks only TLS."""

import pytest
import requests
import trustme
from celery import Celery
from kombu.exceptions import OperationalError

from ops.servers import Redis, free_port
from tasks.broker import broker_settings
from tests.support.crawler import wait_until
from tests.support.processes import Processes


class TlsRedis(Redis):
    """Its certificate is for 127.0.0.1 alone, from an authority of its own."""

    def __init__(self):
        super().__init__()
        authority = trustme.CA()
        self.ca = self.folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            self.folder / "own.pem"
        )

    def _command(self):
        files = ["--tls-cert-file", "own.pem", "--tls-key-file", "own.pem", "--tls-auth-clients", "no"]
        return [*super()._command(), "--port", "0", "--tls-port", str(self.port), *files]


@pytest.fixture(scope="module")
def redis():
    with TlsRedis() as server:
        yield server


def connect(url):
    with Celery(set_as_current=False) as app:
        app.conf.update(broker_settings(url))
        with app.connection() as connection:
            connection.ensure_connection(max_retries=0)
            return connection.default_channel.client.ping()


def test_celery_refuses_a_certificate_that_it_cannot_verify(redis):
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        connect(f"rediss://127.0.0.1:{redis.port}/0")


def test_celery_refuses_a_certificate_for_another_name(redis):
    with pytest.raises(OperationalError, match="mismatch"):
        connect(f"rediss://localhost:{redis.port}/0?ssl_ca_certs={redis.ca}")


def test_the_url_can_relax_the_checks(redis):
    assert connect(f"rediss://127.0.0.1:{redis.port}/0?ssl_cert_reqs=none")
    assert connect(f"rediss://localhost:{redis.port}/0?ssl_ca_certs={redis.ca}&ssl_check_hostname=no")


def test_a_worker_and_flower_trust_the_authority_that_the_url_names(redis, stack, tmp_path, postgres_url):
    url = f"rediss://127.0.0.1:{redis.port}/0?ssl_ca_certs={redis.ca}"
    cluster = stack.enter_context(Processes(tmp_path, database_url=postgres_url, redis_url=url))
    assert cluster.crawler
    listen = f"127.0.0.1:{free_port()}"
    cluster.ready(cluster.start("worker"))
    cluster.ready(cluster.start("flower", "--listen", listen))

    def queues():
        answer = requests.get(f"http://{listen}/api/queues/length", auth=("feedwright", "test-token"))
        assert answer.status_code == 200
        return answer.json()["active_queues"]

    wait_until(lambda: len(queues()) > 1)
