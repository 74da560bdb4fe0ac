"""The decision alone: nothing here opens a socket."""

import pytest
from django.conf import settings

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.network import NetworkPolicy

LOCAL = ["127.0.0.1", "::1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "fd12::1"]
WRAPPED = ["::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::1"]
NEVER_BY_DEFAULT = ["169.254.1.1", "::ffff:169.254.1.1", "fe80::1%eth0", "0.0.0.0", "224.0.0.1"]


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_a_public_address_is_permitted(address):
    assert NetworkPolicy().permits(address)


@pytest.mark.parametrize(
    "address", [*LOCAL, *WRAPPED, *NEVER_BY_DEFAULT, "100.64.0.1", "fec0::1", "::", "a.name", ""]
)
def test_with_no_allowed_network_nothing_else_is(address):
    assert not NetworkPolicy.parse("").permits(address)


def test_an_embedded_server_reaches_its_own_network_but_nothing_link_local():
    policy = NetworkPolicy.parse(settings.OUTBOUND_ALLOW)
    assert list(filter(policy.permits, LOCAL + NEVER_BY_DEFAULT)) == LOCAL


def test_an_allowed_network_permits_its_addresses_in_any_spelling_and_no_others():
    policy = NetworkPolicy.parse(" 10.1.2.9/24,192.168.1.1  ")
    assert list(filter(policy.permits, LOCAL + WRAPPED)) == ["10.1.2.3", "192.168.1.1", *WRAPPED]


def test_a_wrong_network_is_refused_by_the_settings_name():
    with pytest.raises(Invalid, match=r"EVALPLATFORM_OUTBOUND_ALLOW.*intranet"):
        NetworkPolicy.parse("10.0.0.0/8, intranet")
