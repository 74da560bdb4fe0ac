import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.core.exceptions import ImproperlyConfigured
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from evalplatform.accounts.services.bearer import InvalidToken, authenticate
from evalplatform.accounts.services.identities import link_identity
from evalplatform.accounts.services.machines import map_client, unmap_client
from evalplatform.accounts.services.oidc import access_tokens, keys
from evalplatform.settings.issuers import parse_issuers
from evalplatform_sdk.lib.errors import Conflict, Invalid
from tests.support.oidc import AUDIENCE, FileIssuer, trust


@pytest.fixture
def mapped(admin, project, machine):
    def mapped(issuer, client_id="pipeline", user=machine):
        return map_client(
            actor=admin, project=project, user=user, issuer=issuer.url, client_id=client_id
        )

    return mapped


def refusal(token):
    with pytest.raises(InvalidToken) as refused:
        authenticate(token)
    return str(refused.value)


class TestWithARealServer:
    @pytest.fixture(autouse=True)
    def _pipeline_is_mapped(self, oidc_server, mapped):
        mapped(oidc_server)

    def test_a_mapped_client_acts_as_its_machine_account(self, oidc_server, machine, project):
        actor = authenticate(oidc_server.client_token())
        assert (actor, actor.project_roles.by_project) == (machine, {project.pk: "editor"})

    def test_an_unknown_client_gets_nothing(self, oidc_server):
        assert "no account" in refusal(oidc_server.client_token("unmapped"))

    def test_an_expired_token_is_refused(self, oidc_server, mapped, monkeypatch):
        mapped(oidc_server, "short-lived")
        monkeypatch.setattr(access_tokens, "CLOCK_SKEW_SECONDS", 0)
        token = oidc_server.client_token("short-lived")
        time.sleep(1.05)
        assert "expired" in refusal(token)

    def test_a_token_for_another_audience_is_refused(self, oidc_server):
        assert "audience" in refusal(oidc_server.client_token(audience="https://other.example.com"))

    def test_another_issuer_is_refused_though_its_keys_are_trusted(self, oidc_server, settings):
        other = {"issuer": "https://id.example.com", "jwks_url": f"{oidc_server.url}/jwks"}
        trust(settings, oidc_server.entry | other)
        assert "issuer (iss)" in refusal(oidc_server.client_token())

    @pytest.mark.parametrize(
        ("algorithm", "key", "cause"),
        [
            ("none", lambda: None, "algorithm"),
            ("HS256", lambda: "a shared secret of thirty-two bytes", "algorithm"),
            ("RS256", lambda: rsa.generate_private_key(65537, 2048), "signature"),
        ],
    )
    def test_true_claims_that_are_unsigned_or_wrongly_signed_are_refused(
        self, oidc_server, algorithm, key, cause
    ):
        real = jwt.decode_complete(oidc_server.client_token(), options={"verify_signature": False})
        token = jwt.encode(real["payload"], key(), algorithm, {"kid": real["header"]["kid"]})
        assert cause in refusal(token)

    def test_rotated_keys_are_picked_up_and_the_old_ones_dropped(self, oidc_server, machine):
        old = oidc_server.client_token()
        assert authenticate(old) == machine
        oidc_server.rotate_keys()
        assert authenticate(oidc_server.client_token()) == machine
        assert "signature" in refusal(old)

    def test_keys_are_fetched_under_the_outbound_rule(self, oidc_server, settings, caplog):
        settings.OUTBOUND_ALLOW = ""
        assert "keys could not be read" in refusal(oidc_server.client_token())
        assert "EVALPLATFORM_OUTBOUND_ALLOW" in caplog.text


def test_a_subject_is_one_user_at_one_issuer_only(issuer, settings, tmp_path, editor):
    other = FileIssuer(tmp_path, "https://other.example.com")
    trust(settings, issuer.entry, other.entry)
    link_identity(editor, issuer.url, "7")
    assert authenticate(issuer.token(sub="7", sid="session")) == editor
    assert "no account" in refusal(other.token(sub="7"))
    assert "signature" in refusal(other.token(sub="7", iss=issuer.url))


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"exp": None}, "exp"),
        ({"nbf": 4e9}, "not yet valid"),
        ({"aud": None}, "no audience"),
        ({"aud": AUDIENCE + ".example.org"}, "another service"),
        ({"aud": ["console"]}, "another service"),
        ({"sub": None}, "no account"),
    ],
)
def test_a_signed_token_still_needs_the_right_claims(issuer, editor, claims, cause):
    link_identity(editor, issuer.url, "7")
    assert authenticate(issuer.token(sub="7", aud=["other", AUDIENCE])) == editor
    assert cause in refusal(issuer.token(**{"sub": "7"} | claims))


def test_an_empty_audience_is_only_for_mapped_clients_of_an_issuer_that_allows_it(
    issuer, settings, mapped, machine, editor
):
    mapped(issuer)
    link_identity(editor, issuer.url, "7")
    hydra = issuer.token(sub="pipeline", client_id="pipeline", aud=[], scp=["offline"])
    assert "no audience" in refusal(hydra)
    trust(settings, issuer.entry | {"allow_empty_audience": True})
    assert authenticate(hydra) == machine
    assert "no audience" in refusal(issuer.token(sub="7", aud=[]))
    assert "no audience" in refusal(issuer.token(sub="other", client_id="other", aud=[]))
    assert "another service" in refusal(issuer.token(client_id="pipeline", aud=["other"]))


def test_a_token_that_a_client_holds_for_a_person_is_not_the_machines(issuer, mapped, viewer):
    mapped(issuer)
    token = issuer.token(sub="7", client_id="pipeline")
    assert "no account" in refusal(token)
    link_identity(viewer, issuer.url, "7")
    assert authenticate(token) == viewer


def test_a_client_maps_once_to_a_machine_until_it_is_unmapped(issuer, mapped, admin, editor):
    with pytest.raises(Invalid, match="machine account"):
        mapped(issuer, user=editor)
    client = mapped(issuer)
    with pytest.raises(Conflict):
        mapped(issuer)
    unmap_client(actor=admin, client=client)
    assert "no account" in refusal(issuer.token(client_id="pipeline"))


def test_a_deactivated_users_jwt_is_refused(issuer, editor):
    link_identity(editor, issuer.url, "7")
    editor.is_active = False
    editor.save()
    assert "deactivated" in refusal(issuer.token(sub="7"))


def test_unknown_key_ids_do_not_each_reach_the_issuer(issuer, editor, monkeypatch):
    monkeypatch.setattr(keys, "RETRY_SECONDS", 600)
    link_identity(editor, issuer.url, "7")
    issuer.key_id = "made up"
    assert "signature" in refusal(issuer.token(sub="7"))
    issuer.rotate_keys()
    assert "signature" in refusal(issuer.token(sub="7"))
    monkeypatch.setattr(keys, "RETRY_SECONDS", 0)
    assert authenticate(issuer.token(sub="7")) == editor


def test_an_exporter_is_told_to_send_again_while_the_issuer_is_down(issuer, client):
    headers = {"Authorization": f"Bearer {issuer.token(sub='7')}"}
    issuer.path.unlink()
    assert client.post("/v1/traces", {}, "application/json", headers=headers).status_code == 503


def test_the_last_keys_outlive_a_short_outage_but_not_a_long_one(issuer, editor, monkeypatch):
    link_identity(editor, issuer.url, "7")
    token = issuer.token(sub="7")
    authenticate(token)
    issuer.path.write_text("not JSON")
    monkeypatch.setattr(keys, "FRESH_SECONDS", 0)
    assert authenticate(token) == editor
    monkeypatch.setattr(keys, "STALE_SECONDS", 0)
    assert "keys could not be read" in refusal(token)


@pytest.mark.parametrize(
    ("token", "advice"),
    [("ory_at_abc.def", "strategies.access_token"), ("ory_st_abc", "tokenize_as"), ("", "neither")],
)
def test_an_opaque_token_is_refused_with_the_fix(token, advice):
    assert advice in refusal(token)


ODD = st.recursive(
    st.booleans() | st.floats() | st.text(st.characters(), max_size=4) | st.just("\0\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)
CLAIMS = st.sampled_from(["iss", "sub", "aud", "exp", "nbf", "iat", "client_id", "azp", "jti"])


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(claims=st.dictionaries(CLAIMS, ODD, max_size=2), text=st.text(st.characters()))
def test_any_text_or_claims_end_in_a_refusal_and_no_crash(db, issuer, claims, text):
    for token in (issuer.token(**claims), text, f"evp_{text}"):
        assert refusal(token)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "Give audience"),
        ({"audience": "a", "algorithms": ["HS256"]}, "algorithms"),
        ({"audience": "a", "jwks_url": "u", "jwks_file": "f"}, "not both"),
        ({"audiance": "a"}, "audiance"),
    ],
)
def test_a_wrong_issuer_setting_stops_the_start_and_names_its_cause(entry, cause):
    with pytest.raises(ImproperlyConfigured, match=cause):
        parse_issuers(json.dumps([{"issuer": "https://id.example.com"} | entry]))
