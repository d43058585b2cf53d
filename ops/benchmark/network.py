"""A private network with only loopback and its own DNS server, for names and for real feeds' links."""

import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from ops.benchmark.web import address_of, name_of

INSIDE = "BENCHMARK_NETWORK_IS_PRIVATE"
RESOLVER_FILES = {"/etc/resolv.conf": "nameserver 127.0.0.1\n", "/etc/nsswitch.conf": "hosts: files dns\n"}


@contextmanager
def private_network(hosts: int) -> Iterator[None]:
    """Starts this program afresh in new network and mount namespaces, which takes root."""
    if os.environ.get(INSIDE) != str(os.getpid()):
        os.environ[INSIDE] = str(os.getpid())
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, *sys.orig_argv[1:]])

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for path, text in RESOLVER_FILES.items():
        with tempfile.NamedTemporaryFile("w", buffering=1) as replacement:
            replacement.write(text)
            os.chmod(replacement.name, 0o644)
            subprocess.run(["mount", "--bind", replacement.name, path], check=True)

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        listener.bind(("127.0.0.1", 53))
        # A process of its own, so that its CPU is charged to nobody.
        server = multiprocessing.Process(target=_answer_queries, args=(listener, hosts), daemon=True)
        server.start()
        try:
            yield
        finally:
            server.kill()


def _answer_queries(listener: socket.socket, hosts: int) -> None:
    addresses = {f"{name_of(host)}.": address_of(host) for host in range(hosts)}
    while True:
        packet, client = listener.recvfrom(4096)
        query = dns.message.from_wire(packet)
        question = query.question[0]
        response = dns.message.make_response(query, recursion_available=True)
        address = addresses.get(str(question.name).lower())
        if address is None:
            response.set_rcode(dns.rcode.NXDOMAIN)
        elif question.rdtype == dns.rdatatype.A:
            response.answer.append(dns.rrset.from_text(question.name, 300, "IN", "A", address))
        listener.sendto(response.to_wire(), client)
