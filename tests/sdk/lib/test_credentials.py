import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform_sdk.lib.credentials import Credentials, origin_of, split_url
from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.scrub import EXCERPT_LENGTH, excerpt, scrub
from evalplatform_sdk.runtime.specs import HttpAgent


def test_keys_are_taken_out_of_an_address():
    url, credentials = split_url("https://me:p%40ss@host.invalid/v1?api-version=1&api_key=a%2Bb")
    assert url == "https://host.invalid/v1?api-version=1"
    assert credentials.query == {"api_key": "a+b"}
    assert credentials.headers == {"Authorization": "Basic bWU6cEBzcw=="}


def test_an_address_without_keys_is_left_as_typed():
    url = "https://host.invalid/a%2Fb?q=a%20b&flag"
    assert split_url(url) == (url, Credentials())


def test_an_origin_is_the_same_in_any_spelling():
    assert origin_of("HTTPS://me@Host.invalid/a") == origin_of("https://host.invalid:443/b?c")
    assert origin_of("https://host.invalid") != origin_of("http://host.invalid")


def test_credentials_print_without_their_values():
    credentials = Credentials(api_key="secret", headers={"A": "secret"}, query={"b": "secret"})
    assert "secret" not in f"{credentials} {credentials!r}"


@pytest.mark.parametrize(
    "fields",
    [
        {"url": "host.invalid/secret"},
        {"url": "ftp://host.invalid/secret"},
        {"url": "http://host.invalid:secret"},
        {"url": "http://me:secret/x@host.invalid"},
        {"headers": {"X-Key": "secret\nX-Other: b"}},
        {"headers": {"X Key": "secret"}},
    ],
)
def test_a_wrong_address_or_header_is_refused_without_being_repeated(fields):
    with pytest.raises(Invalid) as raised:
        HttpAgent.parse({"url": "http://host.invalid"} | fields)
    assert "secret" not in str(raised.value)


@given(st.text('XYZ019+/=&" é\\', min_size=4))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_a_key_is_hidden_in_every_spelling(key):
    for spelling in (key, quote(key), quote_plus(key), json.dumps(key)[1:-1]):
        assert scrub(f"<{spelling}>", [key]) == "<[hidden]>"


def test_cutting_an_error_short_leaves_no_half_key():
    text = "x" * (EXCERPT_LENGTH - 5) + "sk-0123456789"
    assert "sk-" not in excerpt(
        text, Credentials(headers={"Authorization": "Bearer sk-0123456789"})
    )


def test_a_short_header_value_is_not_mistaken_for_a_key():
    assert excerpt("Version 2", Credentials(headers={"X-Version": "2"})) == "Version 2"
