import socketserver
import threading
from types import SimpleNamespace

import dns.message
import dns.rcode
import dns.resolver
import dns.rrset
import pytest

from tests.support.web import serving


@pytest.fixture
def visit(stack):
    """Serves a crawler's pages, and gives a client without the token."""

    def start(crawler):
        client = stack.enter_context(serving(crawler))
        del client.headers["Authorization"]
        return client

    return start


@pytest.fixture
def name_server(stack, monkeypatch):
    """The only name server that dnspython asks. `records` maps a name to its TXT values, in zone syntax."""
    zone = SimpleNamespace(records={}, broken=False)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data, connection = self.request
            reply = dns.message.make_response(dns.message.from_wire(data))
            name = reply.question[0].name
            if values := zone.records.get(name.to_text(omit_final_dot=True)):
                reply.answer.append(dns.rrset.from_text(name, 0, "IN", "TXT", *values))
            else:
                reply.set_rcode(dns.rcode.SERVFAIL if zone.broken else dns.rcode.NXDOMAIN)
            connection.sendto(reply.to_wire(), self.client_address)

    server = stack.enter_context(socketserver.UDPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    stack.callback(server.shutdown)
    resolver = dns.resolver.Resolver(configure=False)
    resolver.port, resolver.nameservers = server.server_address[1], ["127.0.0.1"]
    monkeypatch.setattr(dns.resolver, "default_resolver", resolver)
    return zone
