"""Many HTTPS sites on one nginx, each with a loopback address and a certificate of its own."""

import os
import resource
import time
from dataclasses import dataclass
from ipaddress import IPv4Address

import trustme

from ops.servers import Server, find_program

FIRST_ADDRESS = IPv4Address("127.1.0.1")

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 16384; }}
http {{
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    log_format brief '$status $ssl_session_reused $request_uri';
    access_log access.log brief;
    types {{ application/rss+xml rss; application/atom+xml atom; application/xml xml; }}
    ssl_protocols TLSv1.2 TLSv1.3;
    {sessions}
    gzip on; gzip_types *; gzip_vary on; gzip_comp_level 4;
    server {{ listen 127.0.0.1:{port}; return 404; }}
    {sites}
}}
"""
# Without the key that made it, a ticket is of no use. See `Web.forget_sessions`.
SESSIONS = "ssl_session_timeout 1d; ssl_session_ticket_key ticket.key;"
SITE = """
    server {{
        listen {address}:{port} ssl;
        ssl_certificate sites/{host}.pem;
        ssl_certificate_key sites/{host}.pem;
        location / {{
            root with-validators;
            try_files $uri @without_validators;
            {headers}
        }}
        location @without_validators {{
            root without-validators;
            etag off; if_modified_since off; add_header Last-Modified "";
            {headers}
        }}
    }}
"""
USUAL_HEADERS = """
    add_header Cache-Control "public, max-age=300";
    add_header Strict-Transport-Security "max-age=31536000; includeSubDomains";
    add_header X-Content-Type-Options nosniff;
    add_header X-Frame-Options SAMEORIGIN;
    add_header Referrer-Policy strict-origin-when-cross-origin;
    add_header X-Request-Id $request_id;
"""


@dataclass(frozen=True)
class Request:
    status: int
    is_resumed: bool
    path: str


def address_of(host: int) -> str:
    return str(FIRST_ADDRESS + host)


def name_of(host: int) -> str:
    return f"site-{host}.example"


class Web(Server):
    """Hosts are numbered from 0, and all serve the same paths. With `names`, URLs need a resolver."""

    def __init__(self, hosts: int, names: bool = False) -> None:
        self._nginx = find_program("nginx", "/usr/sbin")
        super().__init__()
        self.hosts = hosts
        self.ca_file = self.folder / "ca.pem"
        self._hostname = name_of if names else address_of
        self._log_offset = 0
        self._modified: dict[str, int] = {}
        for folder in ("sites", "with-validators", "without-validators"):
            (self.folder / folder).mkdir()
        self._issue_certificates()
        self._write_config()
        self._change_ticket_key()
        # One listening socket for each host soon passes the usual limit of 1,024 open files.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def url(self, host: int, path: str = "") -> str:
        return f"https://{self._hostname(host)}:{self.port}{path}"

    def publish(self, path: str, body: bytes, validators: bool = True) -> None:
        """Serve `body` at `path`, such as /news.rss, with or without ETag and Last-Modified."""
        draft = self.folder / "draft"
        draft.write_bytes(body)
        # Both validators come from the file's time in whole seconds, so no two versions may share one.
        modified = self._modified[path] = max(int(time.time()), self._modified.get(path, 0) + 1)
        os.utime(draft, (modified, modified))
        wanted, other = ("with", "without") if validators else ("without", "with")
        draft.replace(self.folder / f"{wanted}-validators{path}")
        (self.folder / f"{other}-validators{path}").unlink(missing_ok=True)

    def take_requests(self) -> list[Request]:
        """The requests answered since the last call."""
        with (self.folder / "access.log").open("rb") as log:
            log.seek(self._log_offset)
            lines = [line for line in log if line.endswith(b"\n")]
        self._log_offset += sum(map(len, lines))
        return [Request(int(line[:3]), line[4:5] == b"r", line[6:-1].decode()) for line in lines]

    def forget_sessions(self) -> None:
        """As a server does whose sessions end between checks: it still hands out tickets, all in vain."""
        self._change_ticket_key()
        self.restart()

    def _change_ticket_key(self) -> None:
        (self.folder / "ticket.key").write_bytes(os.urandom(80))

    def _issue_certificates(self) -> None:
        root = trustme.CA(key_type=trustme.KeyType.ECDSA)
        root.cert_pem.write_to_path(self.ca_file)
        intermediate = root.create_child_ca()
        for host in range(self.hosts):
            certificate = intermediate.issue_cert(self._hostname(host))
            certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / f"sites/{host}.pem")

    def _write_config(self) -> None:
        sites = "".join(
            SITE.format(host=host, address=address_of(host), port=self.port, headers=USUAL_HEADERS)
            for host in range(self.hosts)
        )
        (self.folder / "nginx.conf").write_text(CONFIG.format(port=self.port, sites=sites, sessions=SESSIONS))

    def _command(self) -> list[str]:
        return [str(self._nginx), "-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"]
