import re
from pathlib import Path

import pytest
from django.urls import get_resolver

from evalplatform.web import navigation

TEMPLATES = sorted((Path(__file__).parents[3] / "templates").rglob("*.html"))
# A quoted path, or a segment added to an address. The search boxes' shortcut is "/" too.
LITERAL = re.compile(
    r"""(?<!data-key=)(?<=[\s=:])["']/[\w"'?{]|(?:href|action|hx-\w+)="[^"]*[}%]}/\w"""
)


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/">',
        '<a href="/sets?q=1">',
        '<a href="{{ here }}/export">',
        '{% post_button here|add:"/pause" "Pause" %}',
        "{% firstof back '/agents' %}",
    ],
)
def test_a_literal_address_is_noticed(link):
    assert LITERAL.search(link)


def test_no_template_holds_a_literal_address():
    assert TEMPLATES
    assert [str(path) for path in TEMPLATES if LITERAL.search(path.read_text())] == []


def test_every_route_that_a_template_names_exists():
    text = "".join(path.read_text() for path in TEMPLATES)
    named = set(re.findall(r"""{% url ["']([\w-]+)["']""", text))
    assert named - set(get_resolver().reverse_dict) == set()


@pytest.mark.parametrize(
    ("path", "route", "label"),
    [
        ("/", "home", "Home"),
        ("/executions/1/setup", "execution-setup", "Executions"),
        ("/results/1", "result", "Executions"),
        ("/revisions/1/chat", "revision-chat", "Agents"),
        ("/settings/tokens", "tokens", "Settings"),
    ],
)
def test_the_menu_marks_one_link_for_a_page(path, route, label):
    links = [link for group in navigation.MAIN.values() for link in group]
    assert [link.label for link in links if link.is_at(path, route)] == [label]


def test_a_run_loads_no_routes(embedded, model_server):
    suite = embedded.write_suite(model_server.url, [{"input": "yes", "expected": "yes"}])
    done = embedded.run("run", suite, check=0, PYTHONVERBOSE="1")
    assert "import 'evals.models'" in done.stderr
    assert "import 'evalplatform.urls'" not in done.stderr
