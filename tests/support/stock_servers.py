"""Debian's Apache, nginx, Varnish and Squid on their packaged configuration, but for ports and paths."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from ops.servers import Server, find_program


class StockServer(Server):
    program: str
    config: str

    def __init__(self):
        if not Path(self.config).exists():
            pytest.skip(f"there is no {self.config} from Debian's package")
        super().__init__()
        self.folder.chmod(0o777)  # Started as root, each server switches to an account of its own.
        self.site = self.folder / "site"
        self.site.mkdir(mode=0o755)

    def url(self, path=""):
        return f"http://127.0.0.1:{self.port}{path}"

    def _program(self):
        return str(find_program(self.program, "/usr/sbin"))

    def _rewrite(self, source, changes):
        """A copy of a packaged file in this server's folder, with each pattern replaced."""
        text = Path(source).read_text()
        for pattern, replacement in changes.items():
            text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
        copy = self.folder / Path(source).name
        copy.write_text(text)
        return str(copy)


class Apache(StockServer):
    program = "apache2"
    config = "/etc/apache2/apache2.conf"

    def _command(self):
        places = {"/var/www(/html|/)": str(self.site), r"\*:80": f"*:{self.port}"}
        site = self._rewrite("/etc/apache2/sites-available/000-default.conf", places)
        changes = {
            "^Include ports.conf": f"Listen 127.0.0.1:{self.port}",
            "^IncludeOptional sites-enabled.*": f"Include {site}",
        }
        account = "www-data" if os.geteuid() == 0 else f"#{os.geteuid()}"
        variables = [
            f"APACHE_RUN_USER={account}",
            f"APACHE_RUN_GROUP={account}",
            f"APACHE_PID_FILE={self.folder}/pid",
            *(f"APACHE_{kind}_DIR={self.folder}" for kind in ("RUN", "LOCK", "LOG")),
        ]
        config = self._rewrite(self.config, places | changes)
        # As it stops, Apache signals its whole process group, so it must have one of its own.
        self._account = {"start_new_session": True}
        return ["env", *variables, self._program(), "-d", "/etc/apache2", "-f", config, "-DFOREGROUND"]


class Nginx(StockServer):
    program = "nginx"
    config = "/etc/nginx/nginx.conf"

    def __init__(self, tls=None, before=None):
        """`tls` is the directives that the site needs for HTTPS. With `before`, it is that server's proxy."""
        super().__init__()
        self._tls, self._backend = tls, before

    def _command(self):
        listen = f"listen 127.0.0.1:{self.port}" + (f" ssl; {self._tls}" if self._tls else ";")
        changes = {r"^\s*listen 80.*": listen, r"^\s*listen \[.*": "", "/var/www/html": str(self.site)}
        if self._backend:
            changes[r"^\s*try_files.*"] = f"proxy_pass {self._backend.url()};"
        site = self._rewrite("/etc/nginx/sites-available/default", changes)
        changes = {"/etc/nginx/sites-enabled/\\*": site, "/var/log/nginx|/run(?=/nginx)": str(self.folder)}
        config = self._rewrite(self.config, changes)
        return [self._program(), "-c", config, "-e", "stderr", "-g", "daemon off;"]


class Varnish(StockServer):
    program = "varnishd"
    config = "/etc/varnish/default.vcl"

    def __init__(self, before):
        super().__init__()
        self._backend = before

    def forget(self):
        """As when its two minutes are up."""
        subprocess.run(["varnishadm", "-n", self.folder / "work", "ban", "obj.status != 0"], check=True)

    def _command(self):
        config = self._rewrite(self.config, {'"8080"': f'"{self._backend.port}"'})
        places = ["-a", f"127.0.0.1:{self.port}", "-T", "127.0.0.1:0", "-n", str(self.folder / "work")]
        return [self._program(), "-F", "-j", "none", "-f", config, "-s", "malloc,16m", *places]


class Squid(StockServer):
    program = "squid"
    config = "/etc/squid/squid.conf"
    stop_signal = signal.SIGKILL  # It would take half a minute over any other.

    def _command(self):
        own = [
            f"http_port 127.0.0.1:{self.port}",
            "pid_filename none",
            f"access_log stdio:{self.folder}/access.log",
            f"cache_log {self.folder}/cache.log",
            # These two keep it on loopback.
            "pinger_enable off",
            "dns_nameservers 127.0.0.1",
        ]
        changes = {"^http_port .*": "\n".join(own), "^coredump_dir .*": ""}
        return [self._program(), "-N", "-n", f"test{self.port}", "-f", self._rewrite(self.config, changes)]
