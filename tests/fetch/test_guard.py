"""The guard is given a stub resolver, and nothing here opens a connection."""

from ipaddress import ip_network

import pytest

from crawler.fetch.errors import FetchError
from crawler.fetch.guard import Guard

SPECIAL = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.169.254 172.16.0.1 192.168.1.1 192.0.0.9 198.18.0.1
224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1
::ffff:100.64.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1"""


def addresses(*found, **options):
    return Guard(resolver=lambda name: list(found), **options).addresses("feeds.example", 5)


@pytest.mark.parametrize("address", SPECIAL.split())
def test_a_special_address_is_refused_and_the_setting_is_named(address):
    with pytest.raises(FetchError, match="FEEDWRIGHT_ALLOW_NETWORKS"):
        addresses(address)


def test_only_the_public_addresses_of_a_name_are_used():
    assert addresses("10.0.0.1", "1.2.3.4", "2600::1", "64:ff9b::102:304") == [
        "1.2.3.4",
        "2600::1",
        "64:ff9b::102:304",
    ]


def test_allowed_networks_open_only_themselves():
    assert addresses("10.0.0.1", "10.1.0.1", allow=(ip_network("10.1.0.0/16"),)) == ["10.1.0.1"]


def test_webhooks_may_be_private_but_never_link_local():
    found = "169.254.169.254", "fe80::1", "::ffff:169.254.1.1", "fd00:ec2::254", "10.0.0.1", "::1"
    assert addresses(*found, internal=True) == ["10.0.0.1", "::1"]
