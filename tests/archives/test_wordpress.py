"""Debian's WordPress, on MariaDB and PHP's own server. The tests are skipped unless it is installed:

apt-get install --no-install-recommends php-cgi php php-cli php-xml wordpress mariadb-server-core
"""

import getpass
import subprocess
from pathlib import Path

import pytest

from crawler.archives.walking import request_walk
from ops.servers import Server, find_program

WORDPRESS = Path("/usr/share/wordpress")
pytestmark = pytest.mark.skipif(not WORDPRESS.exists(), reason="Debian's wordpress is not installed")

# In place of Debian's wp-config.php, which reads only files in /etc. The blog may make no request of its own.
CONFIG = """<?php
define('ABSPATH', '{wordpress}/');
define('WP_CONTENT_DIR', '{folder}');
define('WP_HOME', '{url}');
define('WP_SITEURL', '{url}');
define('DB_HOST', '127.0.0.1:{database_port}');
define('DB_NAME', 'test');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DISABLE_WP_CRON', true);
$wp_filter['pre_http_request'][10][] = ['function' => fn() => new WP_Error('off'), 'accepted_args' => 0];
function wp_mail() {{}}
$table_prefix = 'wp_';
require ABSPATH . 'wp-settings.php';
"""
ROUTER = """<?php define('WP_USE_THEMES', true); require 'config.php';
wp(); require ABSPATH . WPINC . '/template-loader.php';"""
INSTALL = """define('WP_INSTALLING', true); require 'config.php';
require ABSPATH . 'wp-admin/includes/upgrade.php'; wp_install('Blog', 'ann', 'ann@example.com', false);"""
PUBLISH = """require 'config.php'; foreach (range({first}, {last}) as $n) wp_insert_post([
'post_title' => "Post $n", 'post_content' => "Text $n", 'post_status' => 'publish',
'post_date_gmt' => gmdate('Y-m-d H:i:s', time() - 60 * (500 - $n))]);"""


class MariaDB(Server):
    def _command(self):
        options = ["--no-defaults", f"--datadir={self.folder}/data", f"--user={getpass.getuser()}"]
        subprocess.run(["mariadb-install-db", *options], check=True, capture_output=True)
        where = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        return [str(find_program("mariadbd", "/usr/sbin")), *options, *where, "--skip-grant-tables"]


class Blog(Server):
    def __init__(self, database):
        super().__init__()
        self.url, self.posts = f"http://127.0.0.1:{self.port}", 0
        config = CONFIG.format(
            wordpress=WORDPRESS, folder=self.folder, url=self.url, database_port=database.port
        )
        (self.folder / "config.php").write_text(config)
        (self.folder / "index.php").write_text(ROUTER)
        self._run(INSTALL)
        # The sample post and page are dated now, which would hold Last-Modified still.
        self._run("require 'config.php'; wp_delete_post(1, true); wp_delete_post(2, true);")

    def _command(self):
        return ["php", "-S", f"127.0.0.1:{self.port}", "index.php"]

    def _run(self, code):
        done = subprocess.run(["php", "-r", code], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def publish(self, count):
        self._run(PUBLISH.format(first=self.posts + 1, last=self.posts + count))
        self.posts += count


@pytest.fixture(scope="module")
def blog():
    with MariaDB() as database, Blog(database) as blog:
        blog.publish(12)
        yield blog


@pytest.mark.parametrize("kind", ["rss2", "atom", "rdf"])
def test_a_burst_of_posts_is_all_news_and_backfill_reaches_the_first(crawler, blog, kind):
    crawler.add(f"{blog.url}/?feed={kind}")
    crawler.poll()
    before = blog.posts
    blog.publish(14)
    crawler.check()
    crawler.run_jobs()
    later = crawler.events()[10:]
    assert {(event["type"], event["backfill"]) for event in later} == {("entry.created", False)}
    assert sorted(event["entry"]["title"] for event in later) == [f"Post {before + n}" for n in range(1, 15)]

    request_walk(crawler.services.feeds, 1)
    crawler.run_jobs()
    feed = crawler.feed()
    assert (feed["backfill"]["state"], feed["failures"], len(crawler.entries())) == ("done", 0, blog.posts)
