import pytest

from agents.models import LanguageModel
from evalplatform.web.fields import SecretField
from tests.support.factories import LanguageModelFactory
from tests.support.html_forms import Form, form_at
from tests.support.pages import words
from tests.support.scripted import ScriptedServer, error_reply

KEY = "sk-typed-once"


@pytest.fixture(autouse=True)
def _signed_in(client, admin):
    client.force_login(admin)


@pytest.fixture
def server():
    with ScriptedServer() as started:
        yield started


def add(client, server, **fields):
    typed = {"base_url": server.base_url, "name": "small", "api_key": KEY, "test": ""}
    return form_at(client, "/settings/models/new").send(typed | fields)


@pytest.mark.django_db(transaction=True)
def test_a_key_is_used_never_shown_kept_through_an_edit_and_erased_on_request(client, server):
    assert "The connection works" in words(add(client, server))
    page = client.get(f"/settings/models/{LanguageModel.objects.get().pk}")
    assert KEY not in page.text

    assert "$3.00 in, $15.00 out" in words(Form(page).send(input="3", output="15", test=""))
    form_at(client, page.wsgi_request.path).send(forget="on", test="")

    sent = [request.headers.get("Authorization") for request in server.requests]
    assert sent == [f"Bearer {KEY}", f"Bearer {KEY}", None]


@pytest.mark.django_db(transaction=True)
def test_a_failed_test_keeps_the_model_and_gives_the_providers_reason(client, server):
    server.handler = error_reply(401, "That key has expired")
    page = add(client, server)
    assert "Saved. The connection test failed" in words(page)
    assert "That key has expired" in words(page)
    assert Form(page)["name"] == "small"


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ({"base_url": "example.com"}, "http"),
        ({"input": "3"}, "Give both an input and an output price"),
        ({"rpm": "0"}, "Enter 1 or more."),
        ({"rpm": "9" * 30}, "or less."),
    ],
)
def test_a_wrong_model_keeps_all_that_was_typed_and_shows_no_key(client, server, wrong, advice):
    page = add(client, server, **wrong)
    assert advice in words(page)
    assert SecretField().clean(Form(page)["api_key"]) == KEY
    assert {name: Form(page)[name] for name in [*wrong, "name"]} == wrong | {"name": "small"}
    assert KEY not in page.text
    assert not LanguageModel.objects.exists()


def test_one_model_at_a_time_is_the_default_judge(client, project):
    LanguageModelFactory(project=project, is_default_judge=True)
    other = LanguageModelFactory(project=project)
    client.post(f"/settings/models/{other.pk}/default-judge")
    assert LanguageModel.objects.get(is_default_judge=True) == other


def test_the_monthly_budget_is_set_refused_and_lifted(client, project):
    def save(**caps):
        text = words(form_at(client, "/settings/budget").send(caps))
        project.refresh_from_db()
        return text, project.monthly_max_cost

    assert save(max_cost="25")[1] == 25
    text, cap = save(max_cost="-1")
    assert (cap, "is saved" in text) == (25, False)
    assert save(max_cost="")[1] is None


@pytest.mark.django_db(transaction=True)
def test_a_price_for_cache_writes_is_saved_and_kept_through_an_edit(client, server):
    add(client, server, input="3", output="15", cache_write="3.75")
    form_at(client, f"/settings/models/{LanguageModel.objects.get().pk}").send(test="")
    assert LanguageModel.objects.get().endpoint.prices.cache_write == 3.75
